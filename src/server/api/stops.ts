import { z } from 'zod'
import { STOP_KINDS, type StopKind } from '../../authority/stops.js'
import { InterlockError } from '../../base/errors.js'
import { beyondLauncher, type Launcher, workOf } from '../../deployment/launchers.js'
import type { Read } from '../../monitor/door.js'
import { taskOfKey } from '../../monitor/door.js'
import { duration } from '../../policy/format/common.js'
import { plainName, remark } from './fields.js'
import { isVisibleTo, nameOf, operation, tenantFor } from './operation.js'

const named = z.strictObject({
  kind: z.enum(STOP_KINDS),
  name: z.string().min(1),
  tenant: plainName.optional(),
})

/** A token may be given whole, expired or not; its task is what is stopped. */
function taskNamedBy(name: string): string {
  const [, claims] = name.split('.')
  return (
    /"task":"(\w+)"/.exec(Buffer.from(claims ?? '', 'base64url').toString())?.[1] ?? taskOfKey(name) ?? name
  )
}

/** A launcher may end work that it could have started, and nothing wider. */
function checkLaunched(kind: StopKind, name: string, launcher: Launcher, { tasks }: Read): void {
  const request = kind === 'request' ? tasks.requests.get(name) : undefined
  if (kind === 'request' && request?.tenant !== launcher.tenant)
    throw new InterlockError('not-found', `There is no request "${name}".`)
  const task = kind === 'token' ? name : request?.task
  const problem = task
    ? beyondLauncher(launcher, workOf(tasks.get(task, launcher.tenant).scope))
    : 'A launcher can stop only a token or a request.'
  if (problem) throw new InterlockError('refused', problem)
}

export const stopOperations = {
  'stops/add': operation({
    summary:
      'Stop an agent, token, request, tool or effect. No call under it is dispatched after this answers.',
    roles: ['operator', 'approver', 'launcher'],
    input: named.extend({ reason: remark.default('no reason was given.'), for: duration.optional() }),
    async run({ kind, reason, ...given }, { identity, control, read }) {
      const tenant = tenantFor(identity, given.tenant)
      const name = kind === 'token' ? taskNamedBy(given.name) : given.name
      if (identity.role === 'launcher') checkLaunched(kind, name, identity, read)
      return control.stop({ kind, name, tenant, reason, forMs: given.for, by: nameOf(identity) })
    },
  }),

  'stops/remove': operation({
    summary: 'Lift a stop.',
    roles: ['operator', 'approver'],
    input: named,
    async run({ kind, ...given }, { identity, control }) {
      const tenant = tenantFor(identity, given.tenant)
      const name = kind === 'token' ? taskNamedBy(given.name) : given.name
      await control.unstop({ kind, name, tenant }, nameOf(identity))
      return { kind, name }
    },
  }),

  'stops/list': operation({
    summary: 'List the stops in force.',
    roles: ['operator', 'approver'],
    input: z.strictObject({}),
    run: (_, { identity, read }) => read.stops.list().filter((stop) => isVisibleTo(identity, stop)),
  }),
}
