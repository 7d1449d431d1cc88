import { type Json, writeJson } from '../../base/json.js'
import type { Actor, Influence } from '../../history/events.js'
import { influenceOf } from '../../history/influence.js'
import { type MessageReceipt, whoOf } from '../../receipts/receipt.js'
import type { Ledger } from '../ledger.js'

// Every message is recorded here, and none without its secrets being hidden.

export function actorOf({ tenant, principal, request, task, agent, context }: Actor): Actor {
  return { tenant, principal, request, task, agent, context }
}

/** The receipt and its evidence say enough for a replay to work out `brings` again. */
function recordMessage(
  ledger: Ledger,
  to: Actor,
  message: Pick<MessageReceipt, 'from' | 'trusted' | 'sender' | 'clean'>,
  evidence: { text: string; brings?: Influence },
  brings: Influence | undefined,
): number {
  const stamp = ledger.record({ kind: 'message', ...whoOf(to), context: to.context, ...message }, evidence)
  const { from, trusted = false } = message
  const sender = message.sender && { task: message.sender.task, context: message.sender.context }
  ledger.history.addMessage({ kind: 'message', ...stamp, ...actorOf(to), from, trusted, sender, brings })
  return stamp.seq
}

/** What starts or steers a request. The text of an untrusted trigger vouches for nothing. */
export function recordWords(ledger: Ledger, to: Actor, text: string, trusted: boolean): number {
  if (!trusted) return recordInput(ledger, to, 'trigger', text)
  const kept = ledger.secrets.hideInWords(to.request, text)
  const seq = recordMessage(ledger, to, { from: 'principal', trusted }, { text: kept }, undefined)
  ledger.history.evidence.keepWords(seq, kept)
  return seq
}

/** A message or a delegation. It brings all that its sender has taken in; a clean one, only the labels. */
export function recordAgentMessage(
  ledger: Ledger,
  { request, task, context, agent }: Actor,
  to: Actor,
  said: string | { answer: Json },
  isClean = false,
): number {
  const taken = ledger.history.request(request).context(context).influence
  const brings = isClean && taken ? { marks: taken.marks } : taken
  const message = { from: agent, sender: { request, task, context }, clean: isClean || undefined }
  const mask = ledger.secrets.maskFor(request)
  // An answer is read back, so it must stay JSON.
  const text = typeof said === 'string' ? mask.text(said) : writeJson(mask.json(said.answer))
  return recordMessage(ledger, to, message, { text }, brings)
}

/** Anything else that reached an agent, such as text from an upstream outside any result. It adds no trust. */
export function recordInput(
  ledger: Ledger,
  to: Actor,
  from: string,
  text: string,
  brings?: Influence,
): number {
  const brought = brings ?? influenceOf(ledger.store.nextSeq(), true, [])
  return recordMessage(
    ledger,
    to,
    { from },
    { text: ledger.secrets.maskFor(to.request).text(text), brings },
    brought,
  )
}
