import type { VerifiedScope } from '../../authority/scope.js'
import { InterlockError } from '../../base/errors.js'
import type { Json } from '../../base/json.js'
import { influenceOf } from '../../history/influence.js'
import { claimOf, claimOfInput } from '../call/claims.js'
import { recordHeard } from '../inputs/heard.js'
import { recordInput, recordWords } from '../inputs/messages.js'
import type { Parts } from '../parts.js'

export type Inputs = ReturnType<typeof inputsOf>

export function inputsOf(parts: Parts) {
  const { store, ledger, conversation, tokens } = parts
  const transact = <Result>(scope: VerifiedScope, work: () => Result) =>
    store.transact(work, () => claimOfInput(parts, scope))
  return {
    /** The principal's own words, which give values an origin. An agent's token is never enough for that. */
    async words(scope: VerifiedScope, text: string): Promise<void> {
      if (tokens.wasPresented(scope))
        throw new InterlockError('refused', "An agent's token cannot state the principal's words.")
      await transact(scope, () => recordWords(ledger, scope, text, true))
    },

    /** Text that reached the agent outside any result. It is untrusted input. */
    heard: (scope: VerifiedScope, from: string, text: string) => recordHeard(parts, scope, from, text),

    /** A client ran a call with no permit. The labels of its refusal count, and so do `moreMarks`. */
    async unpermitted(scope: VerifiedScope, tool: string, refusal?: number, moreMarks: string[] = []) {
      await transact(scope, () => {
        const refused = refusal === undefined ? undefined : store.event(refusal)?.record
        const marks = [...(refused?.kind === 'call' ? refused.marks : []), ...moreMarks]
        recordInput(ledger, scope, tool, '', influenceOf(store.nextSeq(), true, marks))
      })
    },

    /** A result showed these secrets, though its call was not known to read any. */
    sawSecrets: (scope: VerifiedScope, from: string, values: readonly string[]) =>
      transact(scope, () => {
        parts.secrets.learn(scope.request, values)
        if (!ledger.history.request(scope.request).context(scope.context).marks.has('secret'))
          recordInput(ledger, scope, from, '', influenceOf(store.nextSeq(), false, ['secret']))
      }),

    /** The taint and labels of other requests of the same person reach this one. */
    async takeIn(scope: VerifiedScope, requests: readonly string[]): Promise<void> {
      if (requests.length > 0) await transact(scope, () => parts.conversations.takeIn(requests, scope))
    },

    /** A conversation is about to call the gateway, with a token that names only the person's rolling request. */
    announce: (scope: VerifiedScope, id: string, tool: string, args: Json) =>
      parts.announcements.add(scope, id, tool, args),

    /** The scope in which a call to the gateway is judged: that of the conversation which announced it, if one did. */
    async scopeOfCall(scope: VerifiedScope, tool: string, args: Json): Promise<VerifiedScope> {
      const waiting = parts.announcements.waitingFor(scope)
      if (waiting.length === 0 || scope.request !== parts.rolling.requestOf(scope)) return scope
      const claimed = !parts.stops.covering({ scope }) && parts.announcements.claim(scope, tool, args)
      if (claimed && !parts.rolling.hasEnded(claimed)) return claimed
      // The client may have changed the call after its hook saw it.
      await transact(scope, () => parts.conversations.takeIn(waiting, scope))
      return scope
    },

    /** A call that was not judged in its conversation was judged in the rolling request, which then reaches it. */
    async settleAnnounced(scope: VerifiedScope, id: string): Promise<void> {
      const rolling = !parts.announcements.settle(scope, id) && parts.rolling.requestOf(scope)
      if (rolling) await transact(scope, () => parts.conversations.takeIn([rolling], scope))
    },

    /** A message to another task of the request. Resolves with its receipt. */
    message: (scope: VerifiedScope, toTask: string, text: string) =>
      transact(scope, () => conversation.send(scope, toTask, text)),

    /** An isolated task's one answer. */
    answer: (scope: VerifiedScope, answer: Json) => transact(scope, () => conversation.answer(scope, answer)),

    /** An isolated task's answer, for its launcher. */
    async collect(task: string, tenant?: string) {
      const { scope } = parts.tasks.get(task, tenant)
      return store.transact(
        () => conversation.answerOf(task, tenant),
        () => claimOf(parts, scope),
      )
    },
  }
}
