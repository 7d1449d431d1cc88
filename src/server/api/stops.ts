import { z } from 'zod'
import { STOP_KINDS, type StopKind } from '../../authority/stops.js'
import { InterlockError } from '../../base/errors.js'
import { suggest } from '../../base/suggest.js'
import { VERBS } from '../../contracts/contract.js'
import { beyondLauncher, type Launcher, workOf } from '../../deployment/launchers.js'
import type { Parts } from '../../monitor/parts.js'
import { duration } from '../../policy/format/common.js'
import { abilitiesOf } from '../../policy/matching.js'
import { unconfirmedNodes } from '../../runtime/fleet/confirmations.js'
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
  return /"task":"(\w+)"/.exec(Buffer.from(claims ?? '', 'base64url').toString())?.[1] ?? name
}

/** A mistyped name would stop nothing, and look as if it had. */
function checkExists(
  kind: StopKind,
  name: string,
  tenant: string | undefined,
  { ledger, tasks }: Parts,
): void {
  const { agents, contracts } = ledger.policy
  if (kind === 'token') tasks.get(name, tenant)
  else if (kind === 'request') {
    const owner = tasks.requests.get(name)?.tenant
    if (owner === undefined || (tenant ?? owner) !== owner)
      throw new InterlockError('not-found', `There is no request "${name}".`)
  } else {
    const verbs = () => [
      ...VERBS,
      ...[...contracts.values()].flatMap((contract) => [...abilitiesOf(contract).does]),
    ]
    const known = new Set(kind === 'agent' ? agents.keys() : kind === 'tool' ? contracts.keys() : verbs())
    if (!known.has(name))
      throw new InterlockError('invalid', `The policy has no ${kind} "${name}". ${suggest(name, known)}`)
  }
}

/** A launcher may end work that it could have started, and nothing wider. */
function checkLaunched(kind: StopKind, name: string, launcher: Launcher, { tasks }: Parts): void {
  const task = kind === 'request' ? tasks.requests.get(name)?.task : kind === 'token' ? name : undefined
  const problem = task
    ? beyondLauncher(launcher, workOf(tasks.get(task).scope))
    : 'A launcher can stop only a token or a request.'
  if (problem) throw new InterlockError('refused', problem)
}

export const stopOperations = {
  'stops/add': operation({
    summary:
      'Stop an agent, token, request, tool or effect. No call under it is dispatched after this answers.',
    roles: ['operator', 'approver', 'launcher'],
    input: named.extend({ reason: remark.default('no reason was given.'), for: duration.optional() }),
    async run({ kind, reason, ...given }, { identity, parts }) {
      const tenant = tenantFor(identity, given.tenant)
      const name = kind === 'token' ? taskNamedBy(given.name) : given.name
      const stop = await parts.store.transact(() => {
        checkExists(kind, name, tenant, parts)
        if (identity.role === 'launcher') checkLaunched(kind, name, identity, parts)
        const expiresAt = given.for === undefined ? undefined : parts.ledger.now() + given.for
        return parts.stops.add({ kind, name, tenant, reason, expiresAt, by: nameOf(identity) })
      })
      const { sharing } = parts.store
      return { ...stop, unconfirmed: sharing && (await unconfirmedNodes(sharing, stop.receipt)) }
    },
  }),

  'stops/remove': operation({
    summary: 'Lift a stop.',
    roles: ['operator', 'approver'],
    input: named,
    async run({ kind, ...given }, { identity, parts }) {
      const tenant = tenantFor(identity, given.tenant)
      const name = kind === 'token' ? taskNamedBy(given.name) : given.name
      const receipt = await parts.store.transact(() => {
        const seq = parts.store.nextSeq()
        const lifted = parts.stops
          .list()
          .filter(
            (stop) => stop.kind === kind && stop.name === name && (tenant ?? stop.tenant) === stop.tenant,
          )
        if (lifted.length === 0)
          throw new InterlockError('not-found', `The ${kind} "${name}" is not stopped.`)
        for (const stop of lifted) parts.stops.remove(stop, nameOf(identity))
        return seq
      })
      if (parts.store.sharing) await unconfirmedNodes(parts.store.sharing, receipt)
      return { kind, name }
    },
  }),

  'stops/list': operation({
    summary: 'List the stops in force.',
    roles: ['operator', 'approver'],
    input: z.strictObject({}),
    run: (_, { identity, parts }) => parts.stops.list().filter((stop) => isVisibleTo(identity, stop)),
  }),
}
