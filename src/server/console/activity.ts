import type { Read } from '../../monitor/door.js'
import type { Receipt } from '../../receipts/receipt.js'
import { seqBefore } from '../../store/spans.js'
import type { ReceiptQuery } from '../../store/store.js'

const PAGE_SIZE = 100
/** Outcomes get no row, and parallel calls leave long runs of them. */
const READ_PER_PAGE = 4 * PAGE_SIZE
/** A filter with no index reads this much of the log at a time, so that it never keeps a decision waiting long. */
const SEARCHED_PER_PAGE = 20_000

export type ActivityQuery = Pick<
  ReceiptQuery,
  'tenant' | 'principal' | 'agent' | 'request' | 'verdict' | 'rule' | 'beforeSeq'
>

/** One page of the log, newest first. `older` is where the next starts. A call's outcome stands in its row. */
export function activityPage({ store }: Read, query: ActivityQuery) {
  const isIndexed = query.request ?? query.rule ?? (query.verdict && query.verdict !== 'permit')
  const afterSeq = isIndexed ? 0 : seqBefore(store, query.beforeSeq ?? store.nextSeq(), SEARCHED_PER_PAGE)
  const found = store.receipts({ ...query, afterSeq, newestFirst: true, limit: READ_PER_PAGE })
  const rows = found
    .map(({ text }) => JSON.parse(text) as Receipt)
    .filter((receipt) => receipt.kind !== 'outcome')
    .slice(0, PAGE_SIZE)
    .map((receipt) => {
      const { record, outcome } = store.event(receipt.seq) ?? {}
      const targets = record?.kind === 'call' ? record.targets.map(({ value }) => value) : []
      return { receipt, targets, status: outcome?.status }
    })
  if (rows.length === PAGE_SIZE) return { rows, older: rows.at(-1)?.receipt.seq }
  if (found.length === READ_PER_PAGE) return { rows, older: found.at(-1)?.seq }
  return { rows, older: afterSeq > 0 ? afterSeq + 1 : undefined }
}

export type ActivityRow = ReturnType<typeof activityPage>['rows'][number]
