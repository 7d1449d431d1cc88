import { z } from 'zod'
import type { Receipt } from '../../receipts/receipt.js'
import { operation, tenantFor } from './operation.js'

const MAX_PAGE = 1000

export const receiptOperations = {
  'receipts/list': operation({
    summary: 'Read one page of the log.',
    roles: ['operator', 'approver', 'auditor'],
    input: z
      .strictObject({
        afterSeq: z.int(),
        beforeSeq: z.int(),
        sinceTime: z.int(),
        untilTime: z.int(),
        tenant: z.string(),
        principal: z.string(),
        agent: z.string(),
        request: z.string(),
        verdict: z.enum(['permit', 'deny', 'hold']),
        rule: z.string(),
        newestFirst: z.boolean(),
        limit: z.int().min(1).max(MAX_PAGE),
      })
      .partial(),
    run: ({ limit = MAX_PAGE, ...query }, { identity, read }) =>
      read.store
        .receipts({ ...query, limit, tenant: tenantFor(identity, query.tenant) })
        .map(({ text }) => JSON.parse(text) as Receipt),
  }),
}
