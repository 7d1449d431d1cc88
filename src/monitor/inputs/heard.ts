import type { Actor } from '../../history/events.js'
import { claimOfInput } from '../call/claims.js'
import type { Parts } from '../parts.js'
import { recordInput } from './messages.js'

/** Records what a tool said outside any result as untrusted input, without the secrets that recur in it. */
export async function recordHeard(parts: Parts, by: Actor, from: string, text: string): Promise<void> {
  await parts.store.transact(
    () => recordInput(parts.ledger, by, from, text),
    () => claimOfInput(parts, by),
  )
}
