import { hash } from 'node:crypto'

import type { Json } from '../../base/json.js'
import type { Call } from '../../history/call.js'
import { type Actor, principalKeyOf } from '../../history/events.js'
import { RECALL_WINDOW_MS, RECALLED_RESULTS } from '../../history/recall.js'
import { fingerprintsOf } from '../../history/values/fingerprints.js'
import type { Parts } from '../parts.js'

// A labelled result that is not kept must still be recognised when another request sends it. So it leaves a
// trace: fingerprints, keyed so that the store alone gives no way to test a guess.

interface Trace {
  call: number
  time: number
  request: string
  marks: readonly string[]
}

type Keeper = Pick<Parts, 'store' | 'digestSecret'>

const MAX_INDEXED_PRINTS = 200_000

const tracesIn = ({ store }: Keeper) => store.documents<Trace[]>('traces')
const printsIn = ({ store }: Keeper) => store.documents<number[]>('trace-prints')

const keyedPrintsOf = ({ digestSecret }: Keeper, value: Json) =>
  fingerprintsOf(value).map((print) =>
    hash('sha256', `${digestSecret} print ${print}`, 'buffer').readUIntBE(0, 6),
  )

/** Runs inside a transaction. */
export function keepTrace(keeper: Keeper, { record, marks }: Call, result: Json, now: number): void {
  const { seq: call, time, request } = record
  const isRecent = (trace: Pick<Trace, 'time'>) => now - trace.time <= RECALL_WINDOW_MS
  const earlier = tracesIn(keeper).get(principalKeyOf(record)) ?? []
  if (!isRecent(record) || earlier.some((trace) => trace.call === call)) return
  printsIn(keeper).put(String(call), keyedPrintsOf(keeper, result))
  const all = [...earlier, { call, time, request, marks }].sort((first, second) => first.call - second.call)
  const kept = new Set(all.filter(isRecent).slice(-RECALLED_RESULTS))
  for (const trace of all) if (!kept.has(trace)) printsIn(keeper).remove(String(trace.call))
  tracesIn(keeper).put(principalKeyOf(record), [...kept])
}

/** A stored list is never changed, so its index lasts as long as it does. */
const indexes = new WeakMap<Trace[], Map<number, Trace[]>>()

function indexOf(keeper: Keeper, traces: Trace[]): Map<number, Trace[]> {
  const known = indexes.get(traces)
  if (known) return known
  const index = new Map<number, Trace[]>()
  let count = 0
  for (const trace of traces.toReversed()) {
    if (count > MAX_INDEXED_PRINTS) break
    for (const print of printsIn(keeper).get(String(trace.call)) ?? []) {
      if (!index.get(print)?.push(trace)) index.set(print, [trace])
      count++
    }
  }
  indexes.set(traces, index)
  return index
}

/** The marks of other requests' traced results that recur in the arguments, each with its call. */
export function tracedIn(keeper: Keeper, actor: Actor, args: Json, now: number) {
  const traces = tracesIn(keeper).get(principalKeyOf(actor))
  if (!traces) return undefined
  const index = indexOf(keeper, traces)
  const marks = keyedPrintsOf(keeper, args).flatMap((print) => {
    const found = index.get(print) ?? []
    const [newest] = found
    // What this request read itself is judged by its own history.
    if (!newest || found.some(({ request }) => request === actor.request)) return []
    return now - newest.time > RECALL_WINDOW_MS
      ? []
      : newest.marks.map((mark) => [mark, newest.call] as const)
  })
  return marks.length > 0 ? Object.fromEntries(marks) : undefined
}
