import { z } from 'zod'
import { Shelf } from '../../monitor/bundles/shelf.js'
import { operation } from './operation.js'

export const fleetOperations = {
  'bundles/publish': operation({
    summary: 'Take in a signed policy bundle or list of stops.',
    roles: ['operator'],
    input: z.strictObject({ signed: z.string() }),
    async run({ signed }, { parts, reload }) {
      const published = await (await import('../../monitor/bundles/publish.js')).publish(parts, signed.trim())
      if (published.kind === 'policy') await reload()
      return { ...published, policy: parts.ledger.policy.version }
    },
  }),

  'bundles/list': operation({
    summary: 'List the policy bundles that have been published.',
    roles: ['operator'],
    input: z.strictObject({}),
    run: (_, { parts }) => new Shelf(parts.store).list(),
  }),

  'bundles/get': operation({
    summary: 'Read a published bundle, as it was signed.',
    roles: ['operator'],
    input: z.strictObject({ version: z.int() }),
    run: ({ version }, { parts }) => ({ signed: new Shelf(parts.store).signed(version) }),
  }),

  'fleet/nodes': operation({
    summary: 'List the nodes, each with its policy and how far that lags behind the newest bundle.',
    roles: ['operator', 'approver'],
    input: z.strictObject({}),
    run(_, { parts: { store, ledger } }) {
      const bundles = new Shelf(store).list()
      const now = ledger.now()
      const nodes = [
        { id: 'this node', url: undefined as string | undefined, policy: ledger.policy.version, seenAt: now },
      ]
      return nodes.map((node) => {
        const bundle = bundles.findLast(({ policy }) => policy === node.policy)?.version
        const missed = bundles.filter(({ version }) => version > (bundle ?? 0))
        return {
          ...node,
          bundle,
          behind: missed.length,
          lagMs: missed[0] ? now - missed[0].time : 0,
          silentMs: now - node.seenAt,
        }
      })
    },
  }),
}
