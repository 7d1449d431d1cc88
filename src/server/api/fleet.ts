import { z } from 'zod'
import type { FleetNode } from '../../store/fleet.js'
import { operation } from './operation.js'

type Listed = Pick<FleetNode, 'id' | 'policy' | 'silentMs' | 'isAlive'> & { place?: string }

export const fleetOperations = {
  'bundles/publish': operation({
    summary: 'Take in a signed policy bundle or list of stops.',
    roles: ['operator'],
    input: z.strictObject({ signed: z.string() }),
    async run({ signed }, { read, upkeep }) {
      const published = await upkeep.publish(signed.trim())
      return { ...published, policy: read.ledger.policy.version }
    },
  }),

  'bundles/list': operation({
    summary: 'List the policy bundles that have been published.',
    roles: ['operator'],
    input: z.strictObject({}),
    run: (_, { upkeep }) => upkeep.bundles.list(),
  }),

  'bundles/get': operation({
    summary: 'Read a published bundle, as it was signed.',
    roles: ['operator'],
    input: z.strictObject({ version: z.int() }),
    run: ({ version }, { upkeep }) => ({ signed: upkeep.bundles.signed(version) }),
  }),

  'fleet/nodes': operation({
    summary: 'List the nodes, each with its policy and how far that lags behind the newest bundle.',
    roles: ['operator', 'approver'],
    input: z.strictObject({}),
    async run(_, { read: { store, ledger }, upkeep }) {
      const nodes: Listed[] = (await store.fleet?.nodes()) ?? [
        { id: 'this node', policy: ledger.policy.version, silentMs: 0, isAlive: true },
      ]
      const bundles = upkeep.bundles.list()
      const now = ledger.now()
      return nodes.map(({ id, place, policy, silentMs, isAlive }) => {
        const bundle = bundles.findLast((each) => each.policy === policy)?.version
        const missed = bundles.filter(({ version }) => version > (bundle ?? 0))
        const lagMs = missed[0] ? now - missed[0].time : 0
        return { id, place, policy, bundle, behind: missed.length, lagMs, silentMs, isAlive }
      })
    },
  }),
}
