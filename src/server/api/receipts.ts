import { z } from 'zod'
import { pageOf } from '../../analysis/search/pages.js'
import { activityPage, exportedPage } from '../console/activity.js'
import { receiptId } from './fields.js'
import { operation, tenantFor } from './operation.js'

const MAX_PAGE = 1000

const place = z.string().trim().min(1).max(8192)
const search = z.strictObject({
  target: place.describe('An address, account, URL or path, or a domain or folder that holds it.'),
  resource: place.describe('A file, a folder, or a key such as memory:notes.'),
  ...{ tool: z.string(), tenant: z.string(), principal: z.string(), agent: z.string() },
  ...{ request: z.string(), rule: z.string(), verdict: z.enum(['permit', 'deny', 'hold']) },
  ...{ sinceTime: z.int(), untilTime: z.int() },
})
const pagedSearch = search.extend({ beforeSeq: receiptId }).partial()

export const receiptOperations = {
  'receipts/list': operation({
    summary: 'Read one page of the log, or of the receipts that match.',
    roles: ['operator', 'approver', 'auditor'],
    input: search
      .extend({
        afterSeq: z.int(),
        beforeSeq: z.int(),
        newestFirst: z.boolean(),
        limit: z.int().min(1).max(MAX_PAGE),
      })
      .partial(),
    async run({ limit = MAX_PAGE, ...query }, { identity, read }) {
      const tenant = tenantFor(identity, query.tenant)
      // A short page says that there is no more, so this search never gives up.
      const { found } = await pageOf(read, { ...query, tenant }, { limit, patienceMs: Infinity })
      return found.map(({ receipt }) => receipt)
    },
  }),

  'activity/list': operation({
    summary:
      'Search the log, newest first, with each call\'s targets and outcome. Give "older" as the next "beforeSeq".',
    roles: ['operator', 'approver', 'auditor'],
    input: pagedSearch,
    run: (query, { identity, read }) =>
      activityPage(read, { ...query, tenant: tenantFor(identity, query.tenant) }),
  }),

  'activity/export': operation({
    summary: 'Search as "activity/list" does, and give one page as CSV or as OCSF events.',
    roles: ['operator', 'approver', 'auditor'],
    input: pagedSearch.extend({ format: z.enum(['csv', 'ocsf']) }),
    run: ({ format, ...query }, { identity, read }) =>
      exportedPage(read, { ...query, tenant: tenantFor(identity, query.tenant) }, format),
  }),
}
