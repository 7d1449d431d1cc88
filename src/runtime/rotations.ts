import { InterlockError } from '../base/errors.js'
import type { Parts } from '../monitor/parts.js'
import { MAX_LIFE_MS } from '../monitor/tokens/tasks.js'
import { otherLiveNodes, registerKeys } from './fleet/keys.js'

/**
 * Writes a receipt for each key that has changed since the log last said. A key is a file, which no transaction
 * covers, so every start runs this too: a crash between the two loses nothing. Runs inside a transaction.
 */
export function recordRotations({ keys, ledger, store }: Parts, by: string): void {
  const settings = store.documents<string>('setting')
  for (const role of ['token', 'decider'] as const) {
    const key = keys[role].current.id
    const retired = settings.get(`${role}-signer`)
    if (retired === key) continue
    const endsAt = keys[role].keys.find(({ id }) => id === retired)?.endsAt
    // A revoked key ends at zero, which holds whatever the clock says later.
    if (retired)
      ledger.record({
        kind: 'rotation',
        role,
        key,
        retired,
        by,
        endsAt: endsAt === 0 ? ledger.now() : endsAt,
      })
    settings.put(`${role}-signer`, key)
  }
}

/** Signs with a new key from now on. With `revoke`, tokens that the old key signed end at once. */
export async function rotateKey(parts: Parts, role: 'token' | 'decider', revoke: boolean, by: string) {
  const { keys, ledger, store } = parts
  if (store.fleet && !revoke && (await otherLiveNodes(store.fleet)).length > 0)
    throw new InterlockError(
      'refused',
      'The other nodes would lack the new key. Stop them, rotate, and give them the keys.',
    )
  const retired = keys[role].current.id
  const endsAt = role === 'decider' ? undefined : ledger.now() + (revoke ? 0 : MAX_LIFE_MS)
  // The key comes first, so that a leaked one can be revoked while the store is out of reach.
  const key = keys[role].rotate(revoke ? 0 : endsAt).id
  await store.transact(() => {
    if (store.fleet) registerKeys(parts)
    recordRotations(parts, by)
  })
  return { key, retired, endsAt }
}
