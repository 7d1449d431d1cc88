import { z } from 'zod'
import { type Hold, rulesOf } from '../../authority/hold.js'
import type { Parts } from '../../monitor/parts.js'
import { undoFlagged } from '../../monitor/undo.js'
import { receiptId, remark } from './fields.js'
import { isVisibleTo, operation } from './operation.js'

function summaryOf(hold: Hold, { ledger, holds }: Parts) {
  const { id, state, tenant, principal, agent, request, task, tool, receipt, matches, votes, quorum } = hold
  const rules = rulesOf(hold)
  return {
    ...{ id, state, tenant, principal, agent, request, task, tool, receipt, matches, votes, quorum },
    args: ledger.history.evidence.callEvidence(receipt)?.args,
    rule: rules[0],
    rules,
    says: rules.map((name) => ledger.policy.rules.find((rule) => rule.name === name)?.says ?? name),
    approvers: holds.approversOf(hold).map(({ name }) => name),
    createdAt: new Date(hold.createdAt).toISOString(),
    expiresAt: new Date(hold.expiresAt).toISOString(),
  }
}

export type HoldSummary = ReturnType<typeof summaryOf>

export const holdOperations = {
  'holds/list': operation({
    summary: 'List the holds that wait for a decision.',
    roles: ['operator', 'approver'],
    input: z.strictObject({}),
    run: (_, { identity, parts }) =>
      parts.holds
        .open()
        .filter((hold) => isVisibleTo(identity, hold) && parts.holds.get(hold.id).state === 'pending')
        .map((hold) => summaryOf(hold, parts)),
  }),

  'holds/decide': operation({
    summary: 'Approve or reject a hold.',
    roles: ['approver'],
    input: z.strictObject({
      hold: z.string(),
      verdict: z.enum(['approve', 'reject']),
      reason: remark.optional(),
    }),
    run: ({ hold, verdict, reason }, { identity, parts }) =>
      parts.store.transact(() => summaryOf(parts.votes.cast(hold, identity.name, verdict, reason), parts)),
  }),

  'flags/list': operation({
    summary: 'List the calls that are flagged to be undone.',
    roles: ['operator', 'approver'],
    input: z.strictObject({}),
    run: (_, { identity, parts: { flags, ledger } }) =>
      flags
        .open()
        .filter((flag) => isVisibleTo(identity, flag))
        .map((flag) => ({
          ...flag,
          args: ledger.history.evidence.callEvidence(flag.call)?.args,
          undo: ledger.policy.contracts.get(flag.tool)?.undo?.tool,
        })),
  }),

  'flags/undo': operation({
    summary: "Run a flagged call's undo, as the approver.",
    roles: ['approver'],
    input: z.strictObject({ call: receiptId }),
    run: ({ call }, { identity, monitor }) => undoFlagged(monitor, call, identity.name),
  }),
}
