import { z } from 'zod'
import { receiptId, remark } from './fields.js'
import { isVisibleTo, nameOf, operation } from './operation.js'

export const outcomeOperations = {
  'outcomes/unknown': operation({
    summary: 'List the effects that may or may not have happened.',
    roles: ['operator', 'approver'],
    input: z.strictObject({}),
    run: (_, { identity, read: { attempts, ledger } }) =>
      attempts
        .unknown()
        .filter(({ record }) => isVisibleTo(identity, record))
        .map(({ record: { seq, time, tenant, principal, agent, request, tool } }) => ({
          ...{ call: seq, time: new Date(time).toISOString(), tenant, principal, agent, request, tool },
          args: ledger.history.evidence.callEvidence(seq)?.args,
        })),
  }),

  'outcomes/reconcile': operation({
    summary:
      'Say whether an effect with an unknown outcome happened. With "again", the same call may be made once more.',
    roles: ['operator', 'approver'],
    input: z.strictObject({
      call: receiptId,
      happened: z.boolean(),
      again: z.boolean().optional(),
      reason: remark.optional(),
    }),
    async run({ call, happened, again, reason }, { identity, control }) {
      const settlement = { happened, again, by: nameOf(identity), tenant: identity.tenant }
      return { call, tool: (await control.reconcile(call, settlement, reason)).tool, happened }
    },
  }),
}
