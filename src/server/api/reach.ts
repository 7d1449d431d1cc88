import { z } from 'zod'
import { inventoryOf } from '../../analysis/reach/inventory.js'
import { remembered } from '../../analysis/remembered.js'
import { checkSpeaksForAll, operation } from './operation.js'

export const reachOperations = {
  'reach/inventory': operation({
    summary: 'List what each agent can reach under the policy in force, and the rules that cover it.',
    roles: ['operator', 'approver'],
    input: z.strictObject({}),
    run(_, { identity, read }) {
      checkSpeaksForAll(identity)
      return remembered(read, 'reach', async () => inventoryOf(read.ledger.policy, read.deployment))
    },
  }),
}
