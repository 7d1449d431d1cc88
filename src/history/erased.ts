import { audienceOf, labelOf } from '../contracts/marks.js'
import type { CallRecord, OutcomeRecord } from './events.js'

/** Stands for a steering value that is gone. */
export const ERASED = '(erased)'

/** The call with its step facts alone: of the values that steered it, only the targets stay. */
export function withoutWords(record: CallRecord): CallRecord {
  const targets = new Set(record.targets.map(({ value }) => value))
  const steering = record.steering.map((each) =>
    targets.has(each.value) ? each : { ...each, value: ERASED },
  )
  return { ...record, steering }
}

/** The outcome without the addresses that it took from the result. Their labels stay, with no further audience. */
export function withoutOwners(outcome: OutcomeRecord): OutcomeRecord {
  const marks = outcome.marks?.map((mark) => (audienceOf(mark)?.includes('@') ? labelOf(mark) : mark))
  return { ...outcome, marks: marks && [...new Set(marks)], links: undefined }
}
