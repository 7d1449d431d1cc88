import { InterlockError } from '../../base/errors.js'
import { labelsOf } from '../../contracts/marks.js'
import { marksOf } from '../../history/influence.js'
import type { Read, WorkRequest } from '../../monitor/door.js'
import { decisionAt, type EventSummary, explain, type Hop } from '../explain/explain.js'
import { forEachEvent } from '../pace.js'
import { remembered } from '../remembered.js'
import { pageOf } from '../search/pages.js'

export interface PathNode extends EventSummary {
  /** How the path reaches it. Absent for an event that is beside the path. */
  edge?: Hop['edge']
  /** The steps of rules that it stood for. */
  steps: string[]
  labels: string[]
  isCause: boolean
  /** How many of the request's events lie between the node before and this one. */
  folded: number
}

/** A request, with the part of its graph that bears on one call. The rest is only counted. */
export async function requestOverview(read: Read, request: WorkRequest, wanted: number | undefined) {
  const { id, principal, openedAt, tenant } = request
  const seq = wanted ?? (await lastRefused(read, id))
  if (seq !== undefined && decisionAt(read, seq, tenant).request !== id)
    throw new InterlockError('not-found', `Call ${seq} is not of this request.`)
  return {
    id,
    principal,
    openedAt,
    call:
      seq === undefined
        ? undefined
        : await remembered(read, `path ${seq} ${read.store.event(seq)?.outcome?.seq}`, () =>
            pathOf(read, seq),
          ),
  }
}

async function lastRefused(read: Read, request: string): Promise<number | undefined> {
  const last = async (verdict: 'deny' | 'hold') =>
    (await pageOf(read, { request, verdict, newestFirst: true }, { limit: 1, patienceMs: Infinity })).found[0]
      ?.receipt.seq ?? 0
  return Math.max(await last('deny'), await last('hold')) || undefined
}

async function pathOf(read: Read, wanted: number) {
  const explanation = await explain(read, wanted)
  const { seq, verdict, tool, args, rule, reason, hold, carried, path, matches } = explanation
  const { request, causes, partial, repeats } = explanation
  const eventSeqs: number[] = []
  await forEachEvent(read, request, seq, ({ record }) => eventSeqs.push(record.seq))
  const call = read.store.event(wanted)?.record
  const isRead = verdict === 'permit' && call?.kind === 'call' && call.does.includes('read')
  const matched = matches.flatMap(({ events }) => events)
  const bySeq = new Map<number, EventSummary>(
    [...(causes ?? []), ...matched, ...path].map((event) => [event.seq, event]),
  )
  const events = [...bySeq.values()].sort((first, second) => first.seq - second.seq)
  const nodes = events.map((event, index): PathNode => {
    const { record, outcome } = read.store.event(event.seq) ?? {}
    const after = events[index - 1]?.seq ?? 0
    return {
      ...event,
      steps: [...new Set(matched.filter((each) => each.seq === event.seq).map(({ step }) => step))],
      labels: record?.kind === 'call' ? labelsOf(marksOf(record, outcome)) : [],
      isCause: causes?.some((cause) => cause.seq === event.seq) ?? false,
      folded: eventSeqs.filter((each) => after < each && each < event.seq).length,
    }
  })
  return { seq, verdict, tool, args, rule, reason, hold, carried, nodes, causes, partial, repeats, isRead }
}
