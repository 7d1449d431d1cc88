import { z } from 'zod'
import { fateOf, isDecidableBy, mayClear, whyStale } from '../../analysis/question/fate.js'
import { aimOf, outcomeRequest } from '../../analysis/question/question.js'
import { questionOf, shareOf } from '../../analysis/question/wording.js'
import { type Hold, rulesOf, rulesWaiting } from '../../authority/hold.js'
import { MAX_SHARE_MS } from '../../authority/share.js'
import type { Read } from '../../monitor/door.js'
import { duration } from '../../policy/format/common.js'
import { signatureFormat } from '../../verify/votes.js'
import { receiptId, remark } from './fields.js'
import type { Identity } from './identity.js'
import { isVisibleTo, operation } from './operation.js'

const INBOX_PAGE_SIZE = 50
const YEAR_MS = 365 * 86_400_000

const oneHold = z.strictObject({ hold: z.string() })

/** Where a hold stands, and for an approver, whether they can decide it. */
function statusOf(hold: Hold, read: Read, { role, name }: Identity) {
  const { id, state, tenant, principal, agent, request, task, tool, receipt, matches, votes, quorum } = hold
  const rules = rulesOf(hold)
  const stale = whyStale(read, hold)
  const problemWith = (verdict: 'approve' | 'reject') =>
    role === 'approver' ? read.votes.ballot(hold, name, verdict).problem : 'Only an approver can decide it.'
  return {
    ...{ id, state, tenant, principal, agent, request, task, tool, receipt, matches, votes, quorum },
    question: questionOf(read, hold),
    rule: rules[0],
    rules,
    says: rules.map((name) => read.ledger.policy.rules.find((rule) => rule.name === name)?.says ?? name),
    approvers: read.holds.approversOf(hold).map(({ name }) => name),
    nextApprover: read.holds.nextApprover(hold),
    escalated: hold.escalated ?? false,
    isStale: stale !== undefined,
    problem: stale ?? problemWith('approve'),
    mayReject: problemWith('reject') === undefined,
    sharedUntil: read.shares.stands(hold) ? new Date(hold.sharedUntil ?? 0).toISOString() : undefined,
    link: read.linkToHold?.(id),
    createdAt: new Date(hold.createdAt).toISOString(),
    expiresAt: new Date(hold.expiresAt).toISOString(),
  }
}

export type HoldStatus = ReturnType<typeof statusOf>

function summaryOf(hold: Hold, read: Read, identity: Identity) {
  const args = read.ledger.history.evidence.callEvidence(hold.receipt)?.args
  return { ...statusOf(hold, read, identity), args }
}

export const holdOperations = {
  'holds/list': operation({
    summary: 'List the holds that wait for a decision.',
    roles: ['operator', 'approver', 'auditor'],
    input: z.strictObject({}),
    run: (_, { identity, read }) =>
      read.holds.pending(identity.tenant).map((hold) => summaryOf(hold, read, identity)),
  }),

  'holds/inbox': operation({
    summary:
      'Read one page of the holds that wait, without their arguments: those that the caller can decide first, by deadline.',
    roles: ['operator', 'approver', 'auditor'],
    input: z.strictObject({ skip: z.int().min(0).default(0) }),
    run({ skip }, { identity, read }) {
      const pending = read.holds
        .pending(identity.tenant)
        .sort((first, second) => first.expiresAt - second.expiresAt)
      const own = pending.filter(
        (hold) => identity.role === 'approver' && isDecidableBy(read, hold, identity.name),
      )
      const all = [...new Set([...own, ...pending])]
      const holds = all
        .slice(skip, skip + INBOX_PAGE_SIZE)
        .map((hold) => ({ ...statusOf(hold, read, identity), aim: aimOf(read, hold) }))
      return { holds, later: Math.max(0, all.length - skip - holds.length) }
    },
  }),

  'holds/standing': operation({
    summary: 'Say where one hold stands, decided or not.',
    roles: ['operator', 'approver', 'auditor'],
    input: oneHold,
    async run({ hold: id }, { identity, read }) {
      const hold = read.holds.get(id, identity.tenant)
      const endorsed = read.endorsements.placesOf(hold).filter((each) => each.hold === id)
      const status = statusOf(hold, read, identity)
      return {
        ...status,
        waitsFor: rulesWaiting(hold),
        wouldApprove: !status.problem && read.votes.wouldApprove(hold, identity.name),
        endorsed: endorsed.map(({ place, expiresAt }) => ({ place: place.text, expiresAt })),
        fate: await fateOf(read, hold),
      }
    },
  }),

  'holds/outcome': operation({
    summary: 'Show the outcome that a held call would complete.',
    roles: ['operator', 'approver', 'auditor'],
    input: oneHold,
    run: ({ hold }, { identity, read }) => outcomeRequest(read, read.holds.get(hold, identity.tenant)),
  }),

  'holds/decide': operation({
    summary:
      'Approve or reject a hold by a signed vote. With "endorse", also endorse its untraced places for that long; with "share", share what was read so far with its recipients.',
    roles: ['approver'],
    input: oneHold.extend({
      verdict: z.enum(['approve', 'reject']),
      reason: remark.optional(),
      signed: signatureFormat.optional(),
      endorse: duration.refine((ms) => ms <= YEAR_MS, 'must be at most 365d').optional(),
      share: duration
        .refine((ms) => ms > 0 && ms <= MAX_SHARE_MS, 'must be more than 0s and at most 1d')
        .optional(),
    }),
    async run({ endorse: endorseMs, share: shareMs, ...ballot }, { identity, control, read }) {
      const { hold, endorsed } = await control.vote({
        ...ballot,
        approver: identity.name,
        endorseMs,
        shareMs,
      })
      const shared = shareMs ? shareOf(hold, read) : undefined
      return { ...summaryOf(hold, read, identity), endorsed: endorsed.map(({ text }) => text), shared }
    },
  }),

  'holds/shares': operation({
    summary: 'List the shares that stand.',
    roles: ['operator', 'approver', 'auditor'],
    input: z.strictObject({}),
    run: (_, { identity, read }) =>
      read.shares
        .list()
        .filter((hold) => isVisibleTo(identity, hold))
        .map((hold) => ({ ...statusOf(hold, read, identity), shared: shareOf(hold, read) })),
  }),

  'holds/unshare': operation({
    summary: "End a hold's share at once.",
    roles: ['operator', 'approver'],
    input: oneHold,
    async run({ hold }, { identity, control }) {
      await control.unshare(hold, identity.role === 'approver' ? identity.name : undefined)
      return { hold }
    },
  }),

  'holds/delegate': operation({
    summary:
      'Lend the approver\'s authority to another for a period. A period of zero takes it back, and with "from" ends another\'s loan.',
    roles: ['approver'],
    input: z
      .strictObject({ to: z.string(), for: duration, from: z.string().optional() })
      .refine((loan) => loan.from === undefined || loan.for === 0, '"from" goes only with a period of 0s'),
    async run({ to, for: periodMs, from }, { identity: { name }, control }) {
      const loan = await (from === undefined
        ? control.lend(name, to, periodMs)
        : control.endLoan(name, from, to))
      return { ...loan, expiresAt: new Date(loan.expiresAt).toISOString() }
    },
  }),

  'flags/list': operation({
    summary: 'List the calls that are flagged to be undone.',
    roles: ['operator', 'approver', 'auditor'],
    input: z.strictObject({}),
    run: (_, { identity, read }) =>
      read.flags
        .open()
        .filter((flag) => isVisibleTo(identity, flag))
        .map((flag) => ({
          ...flag,
          mayClear: identity.role === 'approver' && mayClear(read, flag, identity.name),
          args: read.ledger.history.evidence.callEvidence(flag.call)?.args,
          undo: read.ledger.policy.contracts.get(flag.tool)?.undo?.tool,
        })),
  }),

  'flags/clear': operation({
    summary: 'Take a call off that list, as undone by hand or as kept.',
    roles: ['approver'],
    input: z.strictObject({ call: receiptId, as: z.enum(['undone', 'kept']) }),
    async run(clearing, { identity, control }) {
      await control.clearFlag(identity.name, clearing.call, clearing.as)
      return clearing
    },
  }),

  'flags/undo': operation({
    summary: "Run a flagged call's undo, as the approver.",
    roles: ['approver'],
    input: z.strictObject({ call: receiptId }),
    run: ({ call }, { identity, control }) => control.undo(call, identity.name),
  }),
}
