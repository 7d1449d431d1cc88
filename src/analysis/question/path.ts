import { InterlockError } from '../../base/errors.js'
import { labelsOf } from '../../contracts/marks.js'
import { marksOf } from '../../history/influence.js'
import type { Read, WorkRequest } from '../../monitor/door.js'
import { summaryOf } from '../explain/events.js'
import { decisionAt, type EventSummary, explain, type Hop } from '../explain/explain.js'

export interface PathNode extends EventSummary {
  /** How the path reaches it. Absent for an event that is beside the path. */
  edge?: Hop['edge']
  /** The steps of rules that it stood for. */
  steps: string[]
  labels: string[]
  /** The untrusted passages in it that held a value of the call. */
  passages: string[]
  /** How many of the request's events lie between the node before and this one. */
  folded: number
}

/** A request, with the part of its graph that bears on one call. The rest is only counted. */
export function requestOverview(read: Read, request: WorkRequest, wanted: number | undefined) {
  const { id, principal, openedAt, tenant } = request
  const seqs = [...read.store.eventsOf(id)].map(({ record }) => record.seq)
  const seq = wanted ?? lastRefused(read, id)
  if (seq !== undefined && decisionAt(read, seq, tenant).request !== id)
    throw new InterlockError('not-found', `Call ${seq} is not of this request.`)
  return {
    id,
    principal,
    openedAt,
    events: seqs.length,
    call: seq === undefined ? undefined : pathOf(read, seq, seqs),
  }
}

function lastRefused({ store }: Read, request: string): number | undefined {
  const last = (['deny', 'hold'] as const)
    .flatMap((verdict) => store.receipts({ request, verdict, newestFirst: true, limit: 1 }))
    .map(({ seq }) => seq)
  return last.length > 0 ? Math.max(...last) : undefined
}

function pathOf(read: Read, wanted: number, eventSeqs: readonly number[]) {
  const { seq, verdict, tool, args, rule, reason, hold, carried, path, matches, steering } = explain(
    read,
    wanted,
  )
  const matched = matches.flatMap(({ events }) => events)
  const sighted = steering.flatMap(({ event, passage }) => {
    const { record } = (event !== undefined && passage && read.store.event(event)) || {}
    return record ? [summaryOf(read, record)] : []
  })
  const bySeq = new Map<number, EventSummary>(
    [...sighted, ...matched, ...path].map((event) => [event.seq, event]),
  )
  const events = [...bySeq.values()].sort((first, second) => first.seq - second.seq)
  const nodes = events.map((event, index): PathNode => {
    const { record, outcome } = read.store.event(event.seq) ?? {}
    const after = events[index - 1]?.seq ?? 0
    return {
      ...event,
      steps: [...new Set(matched.filter((each) => each.seq === event.seq).map(({ step }) => step))],
      labels: record?.kind === 'call' ? labelsOf(marksOf(record, outcome)) : [],
      passages: [...new Set(steering.flatMap((each) => (each.event === event.seq && each.passage) || []))],
      folded: eventSeqs.filter((each) => after < each && each < event.seq).length,
    }
  })
  return { seq, verdict, tool, args, rule, reason, hold, carried, nodes }
}
