import { LRUCache } from 'lru-cache'
import type { Read } from '../monitor/door.js'

const MOST_REMEMBERED = 32

const byHistory = new WeakMap<object, LRUCache<string, Promise<object>>>()

/**
 * For what is slow to work out, is asked again by every open page, and changes only with the policy or an erasure.
 * An erasure replaces the ledger's history, and so forgets it.
 */
export async function remembered<Value extends object>(
  { ledger: { history, policy } }: Read,
  name: string,
  workOut: () => Promise<Value>,
  isFinal: (value: Value) => boolean = () => true,
): Promise<Value> {
  const key = `${policy.version} ${name}`
  const known = byHistory.get(history) ?? new LRUCache<string, Promise<object>>({ max: MOST_REMEMBERED })
  byHistory.set(history, known)
  const working = (known.get(key) as Promise<Value> | undefined) ?? workOut()
  known.set(key, working)
  try {
    if (!isFinal(await working)) known.delete(key)
    return working
  } catch (error) {
    known.delete(key)
    throw error
  }
}
