import { z } from 'zod'
import type { VerifiedScope } from '../../authority/scope.js'
import { InterlockError } from '../../base/errors.js'
import type { Json, JsonObject } from '../../base/json.js'
import { beyondLauncher, type Work, workOf } from '../../deployment/launchers.js'
import { claimOf, claimOfInput } from '../../monitor/call/claims.js'
import type { Parts } from '../../monitor/parts.js'
import type { Person } from '../../monitor/tokens/rolling.js'
import { verifyPlan } from '../../monitor/tokens/signed-plans.js'
import { MAX_LIFE_MS } from '../../monitor/tokens/tasks.js'
import { budgetFormat, limitsFormat } from '../../policy/format/authority.js'
import { duration } from '../../policy/format/common.js'
import { DEFAULT_TENANT } from '../../policy/policy.js'
import { otherLiveNodes, registerKeys } from '../../runtime/fleet/keys.js'
import { recordRotations } from '../../runtime/rotations.js'
import { makeLink } from '../oauth/upstream-links.js'
import { plainName } from './fields.js'
import type { Identity } from './identity.js'
import { nameOf, operation, tenantFor } from './operation.js'

const narrowing = z.strictObject({
  agent: plainName,
  tools: z.array(z.string()).optional(),
  limits: limitsFormat.optional(),
  budget: budgetFormat.optional(),
  ttl: duration.refine((ms) => ms > 0, 'must be longer than no time').optional(),
})

/** `person` is whose work it is, where that is known beforehand. */
export async function issue(parts: Parts, grant: () => VerifiedScope, person?: Person) {
  const { store, tokens } = parts
  const scope = await store.transact(grant, person && (() => claimOf(parts, person)))
  const { task, request, expiresAt } = scope
  return { token: await tokens.sign(scope), task, request, expiresAt: new Date(expiresAt).toISOString() }
}

function checkReach(identity: Identity, work: Work): void {
  const refusal = identity.role === 'launcher' && beyondLauncher(identity, work)
  if (refusal) throw new InterlockError('refused', refusal)
}

function checkTask(identity: Identity, task: string, { tasks }: Parts): void {
  checkReach(identity, workOf(tasks.get(task, identity.tenant).scope))
}

export const tokenOperations = {
  'tasks/open': operation({
    summary: 'Open a task, in a new request or the named one, and issue its token.',
    roles: ['operator', 'launcher'],
    input: narrowing.extend({
      principal: plainName,
      tenant: plainName.optional(),
      request: z.string().optional(),
      goal: z.string().optional(),
      trigger: z.enum(['trusted', 'untrusted']).optional(),
      isolated: z.boolean().optional(),
      answer: z.record(z.string(), z.json()).optional(),
      plan: z.string().optional(),
    }),
    async run({ ttl, isolated, answer, plan, ...opening }, { identity, parts }) {
      const tenant = tenantFor(identity, opening.tenant) ?? DEFAULT_TENANT
      checkReach(identity, opening)
      if (plan !== undefined && opening.tools)
        throw new InterlockError('invalid', 'A plan names its own tools.')
      const planned = plan === undefined ? undefined : await verifyPlan(plan, { ...opening, tenant }, parts)
      const isolation = isolated || answer ? { answer: answer as JsonObject | undefined } : undefined
      return issue(
        parts,
        () =>
          parts.tasks.open({ ...opening, ...planned, tenant, isolation, ttlMs: ttl, by: nameOf(identity) }),
        { tenant, principal: opening.principal },
      )
    },
  }),

  'tasks/derive': operation({
    summary: "Derive a narrower token from the caller's own.",
    roles: ['agent'],
    input: narrowing.extend({ message: z.string().optional() }),
    run: ({ ttl, ...wanted }, { identity, parts }) =>
      issue(parts, () => parts.tasks.derive(identity.scope, { ...wanted, ttlMs: ttl }), identity.scope),
  }),

  'tasks/refresh': operation({
    summary: 'Issue a new token for a task. Its history and budget carry on.',
    roles: ['operator', 'launcher'],
    input: narrowing.pick({ ttl: true }).extend({ task: z.string() }),
    run: ({ task, ttl }, { identity, parts }) =>
      issue(
        parts,
        () => {
          checkTask(identity, task, parts)
          return parts.tasks.refresh(task, { by: nameOf(identity), tenant: identity.tenant }, ttl)
        },
        parts.store.sharing && parts.tasks.get(task, identity.tenant).scope,
      ),
  }),

  'tasks/message': operation({
    summary: 'Record a message from the caller to another task of its request.',
    roles: ['agent'],
    input: z.strictObject({ to: z.string(), text: z.string() }),
    run: ({ to, text }, { identity, parts }) =>
      parts.store.transact(
        () => ({ receipt: parts.conversation.send(identity.scope, to, text) }),
        () => claimOfInput(parts, identity.scope),
      ),
  }),

  'tasks/answer': operation({
    summary: "Give an isolated task's one answer.",
    roles: ['agent'],
    input: z.strictObject({ answer: z.json() }),
    run: ({ answer }, { identity, parts }) =>
      parts.store.transact(
        () => parts.conversation.answer(identity.scope, answer as Json),
        () => claimOfInput(parts, identity.scope),
      ),
  }),

  'tasks/collect': operation({
    summary: "Read an isolated task's answer.",
    roles: ['operator', 'launcher'],
    input: z.strictObject({ task: z.string() }),
    run({ task }, { identity, parts }) {
      const { scope } = parts.tasks.get(task, identity.tenant)
      checkTask(identity, task, parts)
      return parts.store.transact(
        () => parts.conversation.answerOf(task, identity.tenant),
        () => claimOf(parts, scope),
      )
    },
  }),

  'rolling/token': operation({
    summary: "Fetch a short-lived token for the person's rolling request.",
    roles: ['desktop'],
    input: z.strictObject({ agent: plainName }),
    run: ({ agent }, { identity: { name, tenant }, parts }) =>
      issue(parts, () => parts.rolling.scopeFor({ tenant, principal: name }, agent), {
        tenant,
        principal: name,
      }),
  }),

  'rolling/new': operation({
    summary: "End a person's rolling request, so that the next call starts a clean one.",
    roles: ['operator'],
    input: z.strictObject({
      principal: plainName,
      tenant: plainName.default(DEFAULT_TENANT),
      goal: z.string().optional(),
    }),
    run: ({ goal, ...person }, { identity, parts }) =>
      parts.store.transact(
        () => parts.rolling.renew(person, nameOf(identity), goal),
        () => claimOf(parts, person),
      ),
  }),

  'upstreams/sign-in': operation({
    summary: 'Make a one-time link with which a principal signs in to an upstream.',
    roles: ['operator', 'launcher'],
    input: z.strictObject({ upstream: plainName, principal: plainName, tenant: plainName.optional() }),
    run({ upstream, principal, tenant }, { identity, parts }) {
      const person = { principal, tenant: tenantFor(identity, tenant) ?? DEFAULT_TENANT }
      checkReach(identity, person)
      return parts.store.transact(() => makeLink(parts, upstream, person))
    },
  }),

  'keys/rotate': operation({
    summary: 'Sign tokens or receipts with a new key from now on.',
    roles: ['operator'],
    input: z
      .strictObject({ role: z.enum(['token', 'decider']), revoke: z.boolean().default(false) })
      .refine(({ role, revoke }) => role === 'token' || !revoke, {
        error: "The decider's keys cannot be revoked: the receipts that they signed must stay verifiable.",
      }),
    async run({ role, revoke }, { identity, parts }) {
      const { keys, ledger, store } = parts
      if (store.sharing && !revoke && (await otherLiveNodes(store.sharing)).length > 0)
        throw new InterlockError(
          'refused',
          'The other nodes would lack the new key. Stop them, rotate, and give them the keys.',
        )
      const retired = keys[role].current.id
      const endsAt = role === 'decider' ? undefined : ledger.now() + (revoke ? 0 : MAX_LIFE_MS)
      // The key comes first, so that a leaked one can be revoked while the store is out of reach.
      const key = keys[role].rotate(revoke ? 0 : endsAt).id
      await store.transact(() => {
        if (store.sharing) registerKeys(parts)
        recordRotations(parts, nameOf(identity))
      })
      return { role, key, retired, endsAt: endsAt === undefined ? undefined : new Date(endsAt).toISOString() }
    },
  }),
}
