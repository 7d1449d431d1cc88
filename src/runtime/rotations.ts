import type { Parts } from '../monitor/parts.js'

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
