import { z } from 'zod'
import { approvalCounts } from '../../analysis/approval-counts.js'
import { standingLeave } from '../../analysis/leave/leave.js'
import { isDecidableBy, mayClear } from '../../analysis/question/fate.js'
import { requestOverview } from '../../analysis/question/path.js'
import { InterlockError } from '../../base/errors.js'
import { DEFAULT_TENANT } from '../../policy/policy.js'
import { changedTools, policyFiles, policyVersions } from '../console/definitions.js'
import { Sessions } from '../console/sessions.js'
import { plainName, receiptId } from './fields.js'
import { checkSpeaksForAll, isVisibleTo, nameOf, operation, speaksForAll, tenantFor } from './operation.js'

const nothing = z.strictObject({})

export const consoleOperations = {
  'console/link': operation({
    summary: 'Make a one-time link that signs the approver in to the console.',
    roles: ['approver'],
    input: z.strictObject({ hold: z.string().optional() }),
    run({ hold }, { identity, read, notes }) {
      const page = hold === undefined ? '' : `holds/${read.holds.get(hold, identity.tenant).id}`
      return new Sessions({ read, notes }).link(identity.name, page)
    },
  }),

  'console/status': operation({
    summary: 'Say who is signed in, and how much waits for them.',
    roles: ['approver'],
    input: nothing,
    run(_, { identity, read }) {
      const { holds, flags, attempts, catalogue, deployment } = read
      const visible = (items: { tenant: string }[]) =>
        items.filter((item) => isVisibleTo(identity, item)).length
      return {
        ...{ name: identity.name, tenant: identity.tenant, speaksForAll: speaksForAll(identity) },
        mode: deployment.settings.mode,
        waiting: {
          decisions:
            holds.pending(identity.tenant).filter((hold) => isDecidableBy(read, hold, identity.name)).length +
            visible(flags.open().filter((flag) => mayClear(read, flag, identity.name))),
          outcomes: visible(attempts.unknown().map(({ record }) => record)),
          tools: speaksForAll(identity) ? catalogue.changes.length : 0,
        },
      }
    },
  }),

  'leave/list': operation({
    summary: 'List all leave that stands, each with its uses and the operation that ends it.',
    roles: ['operator', 'approver', 'auditor'],
    input: z.strictObject({ tenant: plainName.optional(), skip: z.int().min(0).default(0) }),
    run: ({ tenant, skip }, { identity, read }) =>
      standingLeave(read, tenantFor(identity, tenant) ?? DEFAULT_TENANT, skip),
  }),

  'requests/show': operation({
    summary:
      'Show a request, and the path that led to one of its calls: by default the last that was refused.',
    roles: ['operator', 'approver'],
    input: z.strictObject({ request: z.string(), call: receiptId.optional() }),
    run({ request, call }, { identity, read }) {
      const found = read.tasks.requests.get(request)
      if (!found || !isVisibleTo(identity, found))
        throw new InterlockError('not-found', `There is no request "${request}".`)
      return requestOverview(read, found, call)
    },
  }),

  'agents/list': operation({
    summary: "List the policy's agents.",
    roles: ['operator', 'approver'],
    input: nothing,
    run: (_, { read }) => [...read.ledger.policy.agents.values()].map(({ name, tools }) => ({ name, tools })),
  }),

  'approvals/counts': operation({
    summary: 'Count how the latest holds ended, by rule, and draft templates for what is always approved.',
    roles: ['operator', 'approver'],
    input: nothing,
    run: (_, { identity, read }) => approvalCounts(read, identity.tenant),
  }),

  'tools/changes': operation({
    summary: 'List the tools that differ from the lock file.',
    roles: ['operator', 'approver'],
    input: nothing,
    run(_, { identity, read }) {
      checkSpeaksForAll(identity)
      return changedTools(read)
    },
  }),

  'tools/accept': operation({
    summary: 'Pin the definition that "tools/changes" showed under this digest.',
    roles: ['operator', 'approver'],
    input: z.strictObject({ tool: z.string(), digest: z.string() }),
    async run({ tool, digest }, { identity, upkeep }) {
      checkSpeaksForAll(identity)
      await upkeep.acceptTools({ [tool]: digest }, nameOf(identity))
      return { tool }
    },
  }),

  'policies/list': operation({
    summary: 'List the latest policy versions, newest first.',
    roles: ['operator', 'approver'],
    input: nothing,
    run(_, { identity, read }) {
      checkSpeaksForAll(identity)
      return policyVersions(read)
    },
  }),

  'policies/show': operation({
    summary: "Show a policy version's files, and what changed since another.",
    roles: ['operator', 'approver'],
    input: z.strictObject({ receipt: receiptId, since: receiptId.optional() }),
    run({ receipt, since }, { identity, read }) {
      checkSpeaksForAll(identity)
      return policyFiles(read, receipt, since)
    },
  }),
}
