// Takes out the keyed digests by which a conversation is recognised. Its history, if it is sent again, is then
// history that Interlock never saw.
import type { Parts } from '../parts.js'
import { HeardItems, type Lead } from './heard.js'
import { conversationsIn, progressIn } from './progress.js'
import { Proposals } from './proposals.js'

type Led = { conversation: string } | { heads: [conversation: string, ...rest: unknown[]][] }

/** For an erasure. Runs inside a transaction. */
export function forgetConversation(parts: Parts, conversation: string, request: string): void {
  const { store } = parts
  const { heard, open = [], spread, hasStranger } = progressIn(store).get(conversation) ?? {}
  for (const call of open) new Proposals(parts).withdraw(conversation, call)
  for (const lead of new HeardItems(store, conversation, heard).removeAll()) unlink(parts, lead, conversation)
  // A conversation that has a name can go on, and these only make it stricter.
  if (spread || hasStranger) progressIn(store).put(conversation, { spread, hasStranger })
  else progressIn(store).remove(conversation)
  conversationsIn(store).remove(request)
}

function unlink({ store }: Parts, [kind, id]: Lead, conversation: string): void {
  const documents = store.documents<Led>(kind)
  const led = documents.get(id)
  if (!led) return
  const heads = 'heads' in led ? led.heads.filter(([other]) => other !== conversation) : []
  if (heads.length > 0) documents.put(id, { ...led, heads })
  else if ('heads' in led || led.conversation === conversation) documents.remove(id)
}
