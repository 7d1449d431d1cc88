import { audienceOf, labelOf } from '../contracts/marks.js'
import type { CallRecord, Influence, OutcomeRecord, StoredEvent } from './events.js'
import { marksOf } from './influence.js'

/** Stands for a steering value that is gone. */
export const ERASED = '(erased)'

/** The call with its step facts alone: of the values that steered it, only the targets stay. */
function withoutWords(record: CallRecord): CallRecord {
  const targets = new Set(record.targets.map(({ value }) => value))
  const steering = record.steering.map((each) =>
    targets.has(each.value) ? each : { ...each, value: ERASED },
  )
  return { ...record, steering }
}

/** A label stays, and loses a further audience that is an address. */
const withoutOwner = (mark: string) => (audienceOf(mark)?.includes('@') ? labelOf(mark) : mark)

export const withoutOwners = (marks: readonly string[]) => [...new Set(marks.map(withoutOwner))]

/** With `broughtBy`, only the marks that this event brought lose their owners. */
export function influenceWithoutOwners(influence: Influence, broughtBy?: number): Influence {
  const marks = Object.entries(influence.marks)
    .map(([mark, seq]) => [seq === (broughtBy ?? seq) ? withoutOwner(mark) : mark, seq] as const)
    .sort(([, first], [, second]) => second - first)
  return { ...influence, marks: Object.fromEntries(marks) }
}

const ifAny = <Value>(value: Value | undefined, change: (value: Value) => Value) => value && change(value)

/** The event without words, and without the addresses that its marks have from results. */
export function asErased({ record, outcome }: StoredEvent): StoredEvent {
  if (record.kind === 'message')
    return { record: { ...record, brings: ifAny(record.brings, influenceWithoutOwners) } }
  return {
    record: {
      ...withoutWords(record),
      marks: withoutOwners(record.marks),
      exposes: withoutOwners(record.exposes),
      passes: ifAny(record.passes, withoutOwners),
      inherited: ifAny(record.inherited, influenceWithoutOwners),
    },
    outcome: ifAny<OutcomeRecord>(outcome, (each) => ({
      ...each,
      marks: ifAny(each.marks, withoutOwners),
      inherited: ifAny(each.inherited, influenceWithoutOwners),
      links: undefined,
    })),
  }
}

/** Whether a saved summary of its request may hold an address because of it. */
export function namesOwners({ record, outcome }: StoredEvent): boolean {
  const marks = record.kind === 'call' ? marksOf(record, outcome) : Object.keys(record.brings?.marks ?? {})
  return outcome?.links !== undefined || marks.some((mark) => mark !== withoutOwner(mark))
}
