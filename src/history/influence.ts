import type { CallRecord, Influence, OutcomeRecord } from './events.js'

/** Both together, keeping the first's events. The first itself when the second adds nothing. */
export function joinInfluence(
  first: Influence | undefined,
  second: Influence | undefined,
): Influence | undefined {
  if (!first || !second) return first ?? second
  const addsTaint = first.untrusted === undefined && second.untrusted !== undefined
  if (!addsTaint && Object.keys(second.marks).every((mark) => Object.hasOwn(first.marks, mark))) return first
  return { untrusted: first.untrusted ?? second.untrusted, marks: { ...second.marks, ...first.marks } }
}

/** What one event passes on. Undefined when that is nothing. */
export function influenceOf(seq: number, untrusted: boolean, marks: Iterable<string>): Influence | undefined {
  const entries = Array.from(marks, (mark) => [mark, seq] as const)
  if (!untrusted && entries.length === 0) return undefined
  return { untrusted: untrusted ? seq : undefined, marks: Object.fromEntries(entries) }
}

/** A call's marks, as its result left them, with those that reached what it reads while it ran. */
export function marksOf(record: CallRecord, outcome: OutcomeRecord | undefined): readonly string[] {
  const marks = outcome?.marks ?? record.marks
  if (!outcome?.inherited) return marks
  return [...new Set([...marks, ...Object.keys(outcome.inherited.marks)])]
}
