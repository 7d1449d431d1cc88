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
