import { printable } from '../../base/printable.js'
import type { DecisionReceipt } from '../../receipts/receipt.js'
import type { LogRow } from './rows.js'
import { endingOf, summaryOf } from './summary.js'

/** Where a spreadsheet would start a formula. Some locales also split a line at semicolons, quoted or not. */
const FORMULA = /(^|;)(?=[ "]*[=+\-@＝＋－＠])/g

type Cell = string | number | undefined

const field = (name: keyof DecisionReceipt) => (row: LogRow) => (row.receipt as DecisionReceipt)[name] as Cell

const COLUMNS: Record<string, (row: LogRow) => Cell> = {
  receipt: ({ receipt }) => receipt.seq,
  time: ({ receipt }) => new Date(receipt.time).toISOString(),
  ...Object.fromEntries(
    (
      [
        'kind',
        'tenant',
        'principal',
        'agent',
        'request',
        'tool',
        'verdict',
        'rule',
        'hold',
        'repeats',
      ] as const
    ).map((name) => [name, field(name)]),
  ),
  targets: ({ targets }) => targets.join(', '),
  resources: ({ resources }) => resources.join(', '),
  amount: ({ amount }) => amount,
  status: endingOf,
  summary: ({ receipt }) => summaryOf(receipt),
}

function cellText(cell: Cell): string {
  if (typeof cell !== 'string' || cell === '') return String(cell ?? '')
  return `"${printable(cell).replace(FORMULA, "$1'").replaceAll('"', '""')}"`
}

export const CSV_HEAD = `${Object.keys(COLUMNS).join()}\r\n`

/** One RFC 4180 record. Control characters are spelled out, so it is also one line, and safe in a terminal. */
export const csvOf = (row: LogRow) =>
  `${Object.values(COLUMNS)
    .map((cellOf) => cellText(cellOf(row)))
    .join()}\r\n`
