import { hash } from 'node:crypto'

import type { Json } from '../../base/json.js'
import type { Call } from '../../history/call.js'
import { Resumable } from '../../history/effort.js'
import { type Actor, principalKeyOf } from '../../history/events.js'
import { type Labelled, RECALL_WINDOW_MS, RECALLED_RESULTS, type Traces } from '../../history/recall.js'
import { fingerprinting } from '../../history/values/fingerprints.js'
import type { Parts } from '../parts.js'

// A labelled result that is not kept must still be recognised when another request sends it. So it leaves a
// trace: fingerprints, keyed so that the store alone gives no way to test a guess.

type Keeper = Pick<Parts, 'store' | 'digestSecret'>

const tracesIn = ({ store }: Keeper) => store.documents<Labelled[]>('traces')
const printsIn = ({ store }: Keeper) => store.documents<number[]>('trace-prints')

const keyed = ({ digestSecret }: Keeper, print: number) =>
  hash('sha256', `${digestSecret} print ${print}`, 'buffer').readUIntBE(0, 6)

/** Runs inside a transaction. */
export function keepTrace(
  keeper: Keeper,
  { record, marks }: Pick<Call, 'record' | 'marks'>,
  result: Json,
  now: number,
): void {
  const { seq: call, time, request, onlyInherits } = record
  const isRecent = (trace: Pick<Labelled, 'time'>) => now - trace.time <= RECALL_WINDOW_MS
  const earlier = tracesIn(keeper).get(principalKeyOf(record)) ?? []
  if (!isRecent(record) || earlier.some((trace) => trace.call === call)) return
  const prints = new Resumable(fingerprinting(result, 'read')).finish()
  printsIn(keeper).put(
    String(call),
    Array.from(prints, (print) => keyed(keeper, print)),
  )
  const all = [...earlier, { call, time, request, marks, onlyInherits }].sort(
    (first, second) => first.call - second.call,
  )
  const kept = new Set(all.filter(isRecent).slice(-RECALLED_RESULTS))
  for (const trace of all) if (!kept.has(trace)) printsIn(keeper).remove(String(trace.call))
  tracesIn(keeper).put(principalKeyOf(record), [...kept])
}

export function tracesOf(keeper: Keeper, person: Pick<Actor, 'tenant' | 'principal'>): Traces {
  return {
    list: tracesIn(keeper).get(principalKeyOf(person)) ?? [],
    printsOf: (call) => printsIn(keeper).get(String(call)) ?? [],
    keyed: (print) => keyed(keeper, print),
  }
}
