import { LRUCache } from 'lru-cache'
import type { Read } from '../monitor/door.js'

const MOST_REMEMBERED = 32

const byHistory = new WeakMap<object, LRUCache<string, object>>()

/**
 * For what is slow to work out, is asked again by every open page, and changes only with the policy or an erasure.
 * An erasure replaces the ledger's history, and so forgets it.
 */
export function remembered<Value extends object>(
  { ledger: { history, policy } }: Read,
  name: string,
  workOut: () => Value,
  isFinal: (value: Value) => boolean = () => true,
): Value {
  const key = `${policy.version} ${name}`
  const known = byHistory.get(history) ?? new LRUCache<string, object>({ max: MOST_REMEMBERED })
  byHistory.set(history, known)
  const value = (known.get(key) as Value | undefined) ?? workOut()
  if (isFinal(value)) known.set(key, value)
  return value
}
