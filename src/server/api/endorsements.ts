import { homedir } from 'node:os'
import { isAbsolute } from 'node:path'
import { z } from 'zod'
import { summariseObserved } from '../../analysis/observed/observed.js'
import { InterlockError } from '../../base/errors.js'
import { suggest } from '../../base/suggest.js'
import { parsePlace } from '../../contracts/places.js'
import { duration } from '../../policy/format/common.js'
import { DEFAULT_TENANT } from '../../policy/policy.js'
import type { Policy } from '../../policy/program/compile.js'
import { plainName } from './fields.js'
import { localPrincipal } from './identity.js'
import { operation, tenantFor } from './operation.js'

const YEAR_MS = 365 * 86_400_000
const MAX_NAME_CHARS = 4096

export const endorsementOperations = {
  'endorsements/place': operation({
    summary:
      'Endorse a host, folder, repository or address for one principal and a period. `0s` takes it back.',
    roles: ['approver'],
    input: z.strictObject({
      place: z.string().max(MAX_NAME_CHARS),
      for: duration.refine(
        (ms) => ms <= YEAR_MS,
        'must be at most 365d; a lasting endorsement belongs in the policy',
      ),
      principal: plainName.optional(),
    }),
    run({ place: written, for: periodMs, principal = localPrincipal() }, { identity, control }) {
      const place = parsePlace(written, { folder: '', home: homedir() })
      if (!place)
        throw new InterlockError(
          'invalid',
          `"${written}" is not a host, an absolute folder, a repository or an address.`,
        )
      return control.endorsePlace(identity.name, principal, place, periodMs)
    },
  }),

  'endorsements/content': operation({
    summary:
      'Endorse one resource as it now is, so that reading it is not untrusted input. `end` takes that back.',
    roles: ['approver'],
    input: z.strictObject({ resource: z.string().max(MAX_NAME_CHARS), end: z.boolean().optional() }),
    run({ resource, end }, { identity, control, read }) {
      const keyed = isAbsolute(resource) ? `file:${resource}` : resource
      const colon = keyed.indexOf(':')
      const [space, name] = [keyed.slice(0, Math.max(colon, 0)), keyed.slice(colon + 1)]
      if (!space || !name.trim() || (space === 'file' && !isAbsolute(name)))
        throw new InterlockError(
          'invalid',
          `"${resource}" is neither a file's absolute path nor a key such as memory:name.`,
        )
      if (end) return control.endContentEndorsement(identity.name, space, name)
      const spaces = new Set(['file', ...readSpacesOf(read.ledger.policy)])
      if (!spaces.has(space))
        throw new InterlockError(
          'invalid',
          `No tool reads from the space "${space}". ${suggest(space, [...spaces])}`,
        )
      return control.endorseContent(identity.name, space, name)
    },
  }),

  'endorsements/list': operation({
    summary: 'List what people have endorsed outside the policy.',
    roles: ['operator', 'approver'],
    input: z.strictObject({ tenant: plainName.optional() }),
    run: ({ tenant }, { identity, read }) =>
      read.endorsements.list(tenantFor(identity, tenant) ?? DEFAULT_TENANT),
  }),

  'endorsements/observed': operation({
    summary:
      'Sum up what observed rules would have held or denied, and the endorsements that would remove most of it.',
    roles: ['operator', 'approver'],
    input: z.strictObject({ tenant: plainName.optional(), sinceTime: z.int().optional() }),
    run: ({ tenant, sinceTime }, { identity, read }) =>
      summariseObserved(read, { tenant: tenantFor(identity, tenant), sinceTime }),
  }),
}

function readSpacesOf({ contracts }: Policy): string[] {
  return [...contracts.values()]
    .flatMap(({ terms, cases }) => [terms, ...cases.map((each) => each.terms)])
    .flatMap(({ reads = [] }) => reads.map(({ space }) => space))
}
