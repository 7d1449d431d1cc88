import { z } from 'zod'
import type { VerifiedScope } from '../../authority/scope.js'
import { InterlockError } from '../../base/errors.js'
import type { Json, JsonObject } from '../../base/json.js'
import { beyondLauncher, type Work, workOf } from '../../deployment/launchers.js'
import type { Control, Read } from '../../monitor/door.js'
import { budgetFormat, limitsFormat } from '../../policy/format/authority.js'
import { duration } from '../../policy/format/common.js'
import { DEFAULT_TENANT } from '../../policy/policy.js'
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

async function issue(control: Control, granting: Promise<VerifiedScope>) {
  const scope = await granting
  const { task, request, expiresAt } = scope
  return { token: await control.sign(scope), task, request, expiresAt: new Date(expiresAt).toISOString() }
}

function checkReach(identity: Identity, work: Work): void {
  const refusal = identity.role === 'launcher' && beyondLauncher(identity, work)
  if (refusal) throw new InterlockError('refused', refusal)
}

function checkTask(identity: Identity, task: string, { tasks }: Read): void {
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
    async run({ ttl, isolated, answer, ...opening }, { identity, control }) {
      const tenant = tenantFor(identity, opening.tenant) ?? DEFAULT_TENANT
      checkReach(identity, opening)
      const isolation = isolated || answer ? { answer: answer as JsonObject | undefined } : undefined
      return issue(control, control.open({ ...opening, tenant, isolation, ttlMs: ttl, by: nameOf(identity) }))
    },
  }),

  'tasks/derive': operation({
    summary: "Derive a narrower token from the caller's own.",
    roles: ['agent'],
    input: narrowing.extend({ message: z.string().optional() }),
    run: ({ ttl, ...wanted }, { identity, control }) =>
      issue(control, control.derive(identity.scope, { ...wanted, ttlMs: ttl })),
  }),

  'tasks/refresh': operation({
    summary: 'Issue a new token for a task. Its history and budget carry on.',
    roles: ['operator', 'launcher'],
    input: narrowing.pick({ ttl: true }).extend({ task: z.string() }),
    run({ task, ttl }, { identity, control, read }) {
      checkTask(identity, task, read)
      return issue(control, control.refresh(task, { by: nameOf(identity), tenant: identity.tenant }, ttl))
    },
  }),

  'tasks/message': operation({
    summary: 'Record a message from the caller to another task of its request.',
    roles: ['agent'],
    input: z.strictObject({ to: z.string(), text: z.string() }),
    run: async ({ to, text }, { identity, inputs }) => ({
      receipt: await inputs.message(identity.scope, to, text),
    }),
  }),

  'tasks/answer': operation({
    summary: "Give an isolated task's one answer.",
    roles: ['agent'],
    input: z.strictObject({ answer: z.json() }),
    run: ({ answer }, { identity, inputs }) => inputs.answer(identity.scope, answer as Json),
  }),

  'tasks/collect': operation({
    summary: "Read an isolated task's answer.",
    roles: ['operator', 'launcher'],
    input: z.strictObject({ task: z.string() }),
    run({ task }, { identity, inputs, read }) {
      checkTask(identity, task, read)
      return inputs.collect(task, identity.tenant)
    },
  }),

  'rolling/token': operation({
    summary: "Fetch a short-lived token for the person's rolling request.",
    roles: ['desktop'],
    input: z.strictObject({ agent: plainName }),
    run: ({ agent }, { identity: { name, tenant }, control }) =>
      issue(control, control.rollingScope({ tenant, principal: name }, agent)),
  }),

  'rolling/new': operation({
    summary: "End a person's rolling request, so that the next call starts a clean one.",
    roles: ['operator'],
    input: z.strictObject({
      principal: plainName,
      tenant: plainName.default(DEFAULT_TENANT),
      goal: z.string().optional(),
    }),
    run: ({ goal, ...person }, { identity, control }) => control.renew(person, nameOf(identity), goal),
  }),

  'upstreams/sign-in': operation({
    summary: 'Make a one-time link with which a principal signs in to an upstream.',
    roles: ['operator', 'launcher'],
    input: z.strictObject({ upstream: plainName, principal: plainName, tenant: plainName.optional() }),
    run({ upstream, principal, tenant }, { identity, ...faces }) {
      const person = { principal, tenant: tenantFor(identity, tenant) ?? DEFAULT_TENANT }
      checkReach(identity, person)
      return makeLink(faces, upstream, person)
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
    async run({ role, revoke }, { identity, upkeep }) {
      const { key, retired, endsAt } = await upkeep.rotateKey(role, revoke, nameOf(identity))
      return { role, key, retired, endsAt: endsAt === undefined ? undefined : new Date(endsAt).toISOString() }
    },
  }),
}
