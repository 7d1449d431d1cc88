import { InvalidArgumentError } from 'commander'
import type { LogRow } from '../analysis/search/rows.js'
import { endingOf, summaryOf, timeText } from '../analysis/search/summary.js'
import { parseDuration } from '../base/duration.js'
import type { Receipt } from '../receipts/receipt.js'
import { type Line, styled, VERDICT_STYLES } from './output.js'

const KIND_COLUMNS = 8

/** A moment, as an option: a duration ago, or an ISO 8601 date or time. */
export function moment(text: string): number {
  const agoMs = parseDuration(text)
  const time =
    agoMs === undefined ? /^\d{4}-\d\d-\d\d(T|$)/.test(text) && Date.parse(text) : Date.now() - agoMs
  if (time === false || Number.isNaN(time))
    throw new InvalidArgumentError('Write how long ago, such as 12h, or a time such as 2030-01-07T09:00Z.')
  return time
}

export const stampOf = (seq: number, time: number) => `${String(seq).padStart(6)}  ${timeText(time)}  `

export function lineOf(receipt: Receipt, { targets, resources = [], ...row }: Partial<LogRow> = {}): Line {
  const status = endingOf(row)
  const isCall = receipt.kind === 'decision'
  const label = isCall
    ? styled(VERDICT_STYLES[receipt.verdict], receipt.verdict.padEnd(KIND_COLUMNS))
    : styled('dim', `${receipt.kind} `.padEnd(KIND_COLUMNS))
  const summary = summaryOf(receipt, targets?.length ? targets : resources)
  return [stampOf(receipt.seq, receipt.time), label, summary, isCall && status ? `  (${status})` : '']
}
