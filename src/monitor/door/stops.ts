import type { Stop } from '../../authority/stops.js'
import { InterlockError } from '../../base/errors.js'
import { suggest } from '../../base/suggest.js'
import { VERBS } from '../../contracts/contract.js'
import { abilitiesOf } from '../../policy/matching.js'
import type { Parts } from '../parts.js'
import { unconfirmedNodes } from '../tokens/confirmations.js'

type Named = Pick<Stop, 'kind' | 'name' | 'tenant'>

/**
 * The tenant that the stop is for. A request or a token has its own, and no other tenant may see the stop.
 * Throws for a mistyped name, which would stop nothing and look as if it had.
 */
function tenantOfStop({ ledger, tasks }: Parts, { kind, name, tenant }: Named): string | undefined {
  if (kind === 'token') return tasks.get(name, tenant).scope.tenant
  if (kind === 'request') {
    const owner = tasks.requests.get(name)?.tenant
    if (owner !== undefined && (tenant ?? owner) === owner) return owner
    throw new InterlockError('not-found', `There is no request "${name}".`)
  }
  const { agents, contracts } = ledger.policy
  const verbs = () => [...VERBS, ...[...contracts.values()].flatMap((each) => [...abilitiesOf(each).does])]
  const known = new Set(kind === 'agent' ? agents.keys() : kind === 'tool' ? contracts.keys() : verbs())
  if (known.has(name)) return tenant
  throw new InterlockError('invalid', `The policy has no ${kind} "${name}". ${suggest(name, known)}`)
}

/** The part of `control` that stops work. Each method waits a little for the other nodes to follow. */
export function stopsOf(parts: Parts) {
  const { store, stops, ledger } = parts
  return {
    async stop({ forMs, ...wanted }: Named & Pick<Stop, 'reason' | 'by'> & { forMs?: number }) {
      const stop = await store.transact(() => {
        const expiresAt = forMs === undefined ? undefined : ledger.now() + forMs
        return stops.add({ ...wanted, tenant: tenantOfStop(parts, wanted), expiresAt })
      })
      return { ...stop, unconfirmed: store.fleet && (await unconfirmedNodes(store.fleet, stop.receipt)) }
    },

    /** With no tenant, it lifts the stop in every tenant. */
    async unstop({ kind, name, tenant }: Named, by: string): Promise<void> {
      const receipt = await store.transact(() => {
        const seq = store.nextSeq()
        const lifted = stops
          .list()
          .filter(
            (stop) => stop.kind === kind && stop.name === name && (tenant ?? stop.tenant) === stop.tenant,
          )
        const bindsAll = (stop: Stop) => stop.kind === kind && stop.name === name && stop.tenant === undefined
        if (lifted.length === 0 && stops.list().some(bindsAll))
          throw new InterlockError(
            'refused',
            `The ${kind} "${name}" is stopped for every tenant, so only the operator can release it.`,
          )
        if (lifted.length === 0)
          throw new InterlockError('not-found', `The ${kind} "${name}" is not stopped.`)
        for (const stop of lifted) stops.remove(stop, by)
        return seq
      })
      if (store.fleet) await unconfirmedNodes(store.fleet, receipt)
    },
  }
}
