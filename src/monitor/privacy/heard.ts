import type { Actor } from '../../history/events.js'
import { recordInput } from '../messages.js'
import { claimOfInput } from '../nodes/claims.js'
import type { Parts } from '../parts.js'

/** Records what a tool said outside any result as untrusted input, without the secrets that recur in it. */
export async function recordHeard(parts: Parts, by: Actor, from: string, text: string): Promise<void> {
  await parts.store.transact(
    () => recordInput(parts.ledger, by, from, text),
    () => claimOfInput(parts, by),
  )
}
