import { LRUCache } from 'lru-cache'
import type { Read } from '../../monitor/door.js'
import type { Found } from '../../store/search/index.js'
import { type SearchQuery, search } from '../../store/search/search.js'

/** A count that is not done by then goes on at the next asking. */
const PATIENCE_MS = 500
const REMEMBERED_COUNTS = 10_000

export interface Countable {
  /** It differs each time that the leave is given. */
  id: string
  /** The receipt that gave it. */
  afterSeq: number
  isUse(found: Found): unknown
}

export interface Uses {
  count: number
  lastTime?: number
  /** Set while the count has not reached the end of the log. */
  isPartial?: true
}

type Tally = Uses & { reachedSeq: number }

const talliesByStore = new WeakMap<object, LRUCache<string, Tally>>()

/** Uses are counted from the log, so that no call pays for counting. Each asking reads only what is new. */
export async function usesOf(
  { store }: Read,
  among: SearchQuery,
  leave: readonly Countable[],
): Promise<Uses[]> {
  const known = talliesByStore.get(store) ?? new LRUCache<string, Tally>({ max: REMEMBERED_COUNTS })
  talliesByStore.set(store, known)
  if (leave.length === 0) return []
  const counted = leave.map(({ id, afterSeq, isUse }) => {
    const tally = known.get(id) ?? { count: 0, reachedSeq: afterSeq }
    known.set(id, tally)
    return { tally, isUse }
  })
  const deadline = performance.now() + PATIENCE_MS
  const endSeq = await store.searchIndex.settledSeq()
  const afterSeq = Math.min(...counted.map(({ tally }) => tally.reachedSeq))
  let isCutShort = false
  const reach = (seq: number) => {
    for (const { tally } of counted) tally.reachedSeq = Math.max(tally.reachedSeq, seq)
  }
  for await (const step of search(store.searchIndex, { ...among, afterSeq, beforeSeq: endSeq + 1 })) {
    for (const found of step.found) {
      for (const { tally, isUse } of counted) {
        if (found.receipt.seq <= tally.reachedSeq || !isUse(found)) continue
        tally.count++
        tally.lastTime = found.receipt.time
      }
    }
    reach(Math.min(step.reachedSeq, endSeq))
    isCutShort = performance.now() > deadline
    if (isCutShort) break
  }
  if (!isCutShort) reach(endSeq)
  return counted.map(({ tally: { count, lastTime, reachedSeq } }) => ({
    ...{ count, lastTime },
    isPartial: reachedSeq < endSeq || undefined,
  }))
}
