import { z } from 'zod'
import { InterlockError } from '../../base/errors.js'
import { beyondLauncher } from '../../deployment/launchers.js'
import { duration } from '../../policy/format/common.js'
import { DEFAULT_TENANT } from '../../policy/policy.js'
import { plainName } from './fields.js'
import { nameOf, operation, tenantFor } from './operation.js'

export const appKeyOperations = {
  'keys/issue': operation({
    summary: 'Issue an application key for the model route. A stop on its task revokes it.',
    roles: ['operator', 'launcher'],
    input: z.strictObject({
      agent: plainName,
      principal: plainName,
      tenant: plainName.optional(),
      tools: z.array(z.string()).optional(),
      trigger: z.enum(['trusted', 'untrusted']).optional(),
      ttl: duration.refine((ms) => ms > 0, 'must be longer than no time').optional(),
    }),
    async run({ ttl, ...terms }, { identity, dialogues }) {
      const launcher = identity.role === 'launcher' ? identity : undefined
      const refusal = launcher && beyondLauncher(launcher, terms)
      if (refusal) throw new InterlockError('refused', refusal)
      const tenant = tenantFor(identity, terms.tenant) ?? DEFAULT_TENANT
      const issuer = { by: nameOf(identity), launcher: launcher?.name }
      const { token, task, expiresAt } = await dialogues.issueKey({ ...terms, ...issuer, tenant, ttlMs: ttl })
      return {
        token,
        task,
        expiresAt: expiresAt === undefined ? undefined : new Date(expiresAt).toISOString(),
      }
    },
  }),
}
