import type { Actor, Influence, MessageRecord } from '../history/events.js'
import { influenceOf } from '../history/influence.js'
import { whoOf } from '../receipts/receipt.js'
import type { Ledger } from './ledger.js'

export function actorOf({ tenant, principal, request, task, agent, context }: Actor): Actor {
  return { tenant, principal, request, task, agent, context }
}

function recordMessage(
  ledger: Ledger,
  to: Actor,
  text: string,
  message: Pick<MessageRecord, 'from' | 'trusted' | 'sender' | 'brings'>,
): number {
  const stamp = ledger.record({ kind: 'message', ...whoOf(to), from: message.from }, { text })
  ledger.history.addMessage({ kind: 'message', ...stamp, ...actorOf(to), ...message })
  return stamp.seq
}

/** What starts or steers a request. The text of an untrusted trigger vouches for nothing. */
export function recordWords(ledger: Ledger, to: Actor, text: string, trusted: boolean): number {
  const brings = influenceOf(ledger.store.nextSeq(), !trusted, [])
  return recordMessage(ledger, to, text, { from: trusted ? 'principal' : 'trigger', trusted, brings })
}

/** A message or a delegation. It brings all that its sender has taken in; a clean one, only the labels. */
export function recordAgentMessage(
  ledger: Ledger,
  sender: Actor,
  to: Actor,
  text: string,
  isClean = false,
): number {
  const taken = ledger.history.request(sender.request).context(sender.context).influence
  const brings = isClean && taken ? { marks: taken.marks } : taken
  const { task, context } = sender
  return recordMessage(ledger, to, text, {
    from: sender.agent,
    trusted: false,
    sender: { task, context },
    brings,
  })
}

/** Anything else that reached an agent, such as text from an upstream outside any result. It adds no trust. */
export function recordInput(
  ledger: Ledger,
  to: Actor,
  from: string,
  text: string,
  brings?: Influence,
): number {
  return recordMessage(ledger, to, text, {
    from,
    trusted: false,
    brings: brings ?? influenceOf(ledger.store.nextSeq(), true, []),
  })
}
