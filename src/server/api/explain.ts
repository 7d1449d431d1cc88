import { z } from 'zod'
import { decisionAt, explain } from '../../analysis/explain/explain.js'
import { readersOf } from '../../analysis/explain/readers.js'
import { InterlockError } from '../../base/errors.js'
import { receiptId } from './fields.js'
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

  'receipts/readers': operation({
    summary: 'List the other requests that read what this call read. Give "older" as the next "beforeSeq".',
    roles: ['operator', 'approver', 'auditor'],
    input: z.strictObject({ call: receiptId, beforeSeq: receiptId.optional() }),
    run({ call, beforeSeq }, { identity, read }) {
      const record = read.store.event(decisionAt(read, call, identity.tenant).seq)?.record
      if (record?.kind === 'call') return readersOf(read, record, beforeSeq)
      throw new InterlockError('invalid', `Call ${call} read nothing.`)
    },
  }),
}
