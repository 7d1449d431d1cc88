import type { Scope, VerifiedScope } from '../../authority/scope.js'
import { InterlockError } from '../../base/errors.js'
import { verifyPlan } from '../../deployment/signed-plans.js'
import { claimOf, claimOfChore } from '../call/claims.js'
import type { Parts } from '../parts.js'
import type { ConversationTerms } from '../tokens/conversations.js'
import type { Person } from '../tokens/rolling.js'
import type { Delegation, Opening } from '../tokens/tasks.js'

/** The part of `control` that issues and ends scopes. */
export function tokensOf(parts: Parts) {
  const { store, tasks, tokens, rolling, revocations } = parts
  const transact = <Result>(person: Person, work: () => Result) =>
    store.transact(work, () => claimOf(parts, person))
  return {
    /** Opens a task. `plan` is a signed plan, which names the task's tools. */
    async open({ plan, ...opening }: Omit<Opening, 'plan'> & { plan?: string }): Promise<VerifiedScope> {
      if (plan !== undefined && opening.tools)
        throw new InterlockError('invalid', 'A plan names its own tools.')
      const planned =
        plan === undefined ? undefined : await verifyPlan(plan, opening, parts.deployment, parts.ledger.now())
      return transact(opening, () => tasks.open({ ...opening, ...planned }))
    },

    derive: (parent: VerifiedScope, delegation: Delegation) =>
      transact(parent, () => tasks.derive(parent, delegation)),

    refresh: async (task: string, launcher: { by: string; tenant?: string }, ttlMs?: number) =>
      transact(tasks.get(task, launcher.tenant).scope, () => tasks.refresh(task, launcher, ttlMs)),

    /** A scope in the person's rolling request. */
    rollingScope: (person: Person, agent: string, by?: string, tools?: readonly string[]) =>
      transact(person, () => rolling.scopeFor(person, agent, by, tools)),

    /** A scope in the request of the conversation with this key, which is opened if the key is new. */
    conversationScope: (person: Person, agent: string, key: string, terms: ConversationTerms) =>
      transact(person, () => parts.conversations.scopeFor(person, agent, key, terms)),

    /** Ends the person's rolling request. */
    renew: (person: Person, by: string, goal?: string) =>
      transact(person, () => rolling.renew(person, by, goal)),

    /** Ends the tokens that a task has had. With no scope, it waits until earlier revocations are durable. */
    revoke: (scope: Scope | undefined, by: string) =>
      store.transact(
        () => scope && revocations.add(scope, by),
        scope ? undefined : () => claimOfChore(parts, 'revocations'),
      ),

    sign: (scope: VerifiedScope) => tokens.sign(scope),
  }
}
