import { z } from 'zod'
import { decisionAt, explain } from '../../analysis/explain/explain.js'
import { operation } from './operation.js'

export const explainOperations = {
  'receipts/explain': operation({
    summary: "Explain a decision, given a receipt's number or a hold's id.",
    roles: ['operator', 'approver', 'auditor'],
    input: z.strictObject({ id: z.union([z.int().positive(), z.string().min(1).max(200)]) }),
    run: ({ id }, { identity: { tenant }, read }) => {
      const seq = /^\d{1,15}$/.test(String(id)) ? Number(id) : read.holds.get(String(id), tenant).receipt
      return explain(read, decisionAt(read, seq, tenant).seq)
    },
  }),
}
