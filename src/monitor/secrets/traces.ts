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
/** Base64 of six bytes for each. 0.1.0 kept a list of numbers. */
const printsIn = ({ store }: Keeper) => store.documents<string | number[]>('trace-prints')

const PRINT_BYTES = 6

function packed(prints: readonly number[]): string {
  const bytes = Buffer.alloc(prints.length * PRINT_BYTES)
  for (const [at, print] of prints.entries()) bytes.writeUIntBE(print, at * PRINT_BYTES, PRINT_BYTES)
  return bytes.toString('base64')
}

function unpacked(kept: string | number[]): number[] {
  if (Array.isArray(kept)) return kept
  const bytes = Buffer.from(kept, 'base64')
  return Array.from({ length: bytes.length / PRINT_BYTES }, (_, at) =>
    bytes.readUIntBE(at * PRINT_BYTES, PRINT_BYTES),
  )
}

const keyed = ({ digestSecret }: Keeper, print: number) =>
  hash('sha256', `${digestSecret} print ${print}`, 'buffer').readUIntBE(0, PRINT_BYTES)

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
  printsIn(keeper).put(String(call), packed(Array.from(prints, (print) => keyed(keeper, print))))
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
    printsOf: (call) => unpacked(printsIn(keeper).get(String(call)) ?? []),
    keyed: (print) => keyed(keeper, print),
  }
}
