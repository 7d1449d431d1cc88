import { z } from 'zod'
import { placesToEndorse } from '../../analysis/observed/places.js'
import { outcomeRequest } from '../../analysis/question/question.js'
import { questionOf, shareOf } from '../../analysis/question/wording.js'
import { type Hold, rulesOf } from '../../authority/hold.js'
import { MAX_SHARE_MS } from '../../authority/share.js'
import { InterlockError } from '../../base/errors.js'
import { type Place, parsePlace } from '../../contracts/places.js'
import { checkedSignature } from '../../monitor/approvals/signed-votes.js'
import { undoFlagged } from '../../monitor/approvals/undo.js'
import type { Parts } from '../../monitor/parts.js'
import { duration } from '../../policy/format/common.js'
import { signatureFormat } from '../../verify/votes.js'
import { checkMayEndorse } from './endorsements.js'
import { receiptId, remark } from './fields.js'
import type { Identity } from './identity.js'
import { isVisibleTo, nameOf, operation } from './operation.js'

const INBOX_PAGE_SIZE = 50
const YEAR_MS = 365 * 86_400_000

const oneHold = z.strictObject({ hold: z.string() })

/** Where a hold stands, and for an approver, whether they can decide it. */
function standingOf(hold: Hold, parts: Parts, { role, name }: Identity) {
  const { id, state, tenant, principal, agent, request, task, tool, receipt, matches, votes, quorum } = hold
  const rules = rulesOf(hold)
  const problemWith = (verdict: 'approve' | 'reject') =>
    role === 'approver' ? parts.votes.ballot(hold, name, verdict).problem : 'Only an approver can decide it.'
  return {
    ...{ id, state, tenant, principal, agent, request, task, tool, receipt, matches, votes, quorum },
    question: questionOf(parts, hold),
    rule: rules[0],
    rules,
    says: rules.map((name) => parts.ledger.policy.rules.find((rule) => rule.name === name)?.says ?? name),
    approvers: parts.holds.approversOf(hold).map(({ name }) => name),
    escalated: hold.escalated ?? false,
    problem: problemWith('approve'),
    mayReject: problemWith('reject') === undefined,
    sharedUntil: parts.shares.stands(hold) ? new Date(hold.sharedUntil ?? 0).toISOString() : undefined,
    link: parts.linkToHold?.(id),
    createdAt: new Date(hold.createdAt).toISOString(),
    expiresAt: new Date(hold.expiresAt).toISOString(),
  }
}

export type HoldStanding = ReturnType<typeof standingOf>

function summaryOf(hold: Hold, parts: Parts, identity: Identity) {
  const args = parts.ledger.history.evidence.callEvidence(hold.receipt)?.args
  return { ...standingOf(hold, parts, identity), args }
}

/** An endorsement lets later calls through unasked, so it takes all that approving this one takes. */
function placesEndorsedBy(hold: Hold, verdict: string, approver: string, parts: Parts): Place[] {
  if (verdict !== 'approve' || hold.votes.length + 1 < hold.quorum)
    throw new InterlockError('refused', 'Only the vote that approves a hold can endorse its places.')
  // A vote on a steering hold shows that authority, even if it is lent.
  if (!rulesOf(hold).includes('untrusted-steering')) checkMayEndorse(approver, parts)
  const places = placesToEndorse(parts.attempts.call(hold.receipt).record)
  if (places.length === 0)
    throw new InterlockError(
      'refused',
      `Hold ${hold.id} names no host, folder, repository or address that needs endorsing.`,
    )
  return places.flatMap((text) => parsePlace(text, { folder: '', home: '' }) ?? [])
}

export const holdOperations = {
  'holds/list': operation({
    summary: 'List the holds that wait for a decision.',
    roles: ['operator', 'approver', 'auditor'],
    input: z.strictObject({}),
    run: (_, { identity, parts }) =>
      parts.holds.pending(identity.tenant).map((hold) => summaryOf(hold, parts, identity)),
  }),

  'holds/inbox': operation({
    summary: 'Read one page of the holds that wait, without their arguments, nearest deadline first.',
    roles: ['operator', 'approver', 'auditor'],
    input: z.strictObject({ skip: z.int().min(0).default(0) }),
    run({ skip }, { identity, parts }) {
      const all = parts.holds
        .pending(identity.tenant)
        .sort((first, second) => first.expiresAt - second.expiresAt)
      const holds = all.slice(skip, skip + INBOX_PAGE_SIZE).map((hold) => standingOf(hold, parts, identity))
      return { holds, later: Math.max(0, all.length - skip - holds.length) }
    },
  }),

  'holds/standing': operation({
    summary: 'Say where one hold stands, decided or not.',
    roles: ['operator', 'approver', 'auditor'],
    input: oneHold,
    run: ({ hold }, { identity, parts }) =>
      standingOf(parts.holds.get(hold, identity.tenant), parts, identity),
  }),

  'holds/outcome': operation({
    summary: 'Show the outcome that a held call would complete.',
    roles: ['operator', 'approver', 'auditor'],
    input: oneHold,
    run: ({ hold }, { identity, parts }) => outcomeRequest(parts, parts.holds.get(hold, identity.tenant)),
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
    run: ({ hold: id, verdict, reason, endorse, share: shareMs, signed }, { identity, parts }) =>
      parts.store.transact(() => {
        const waiting = parts.holds.get(id, identity.tenant)
        const places = endorse ? placesEndorsedBy(waiting, verdict, identity.name, parts) : []
        if (shareMs && verdict !== 'approve')
          throw new InterlockError('refused', 'A rejection shares nothing.')
        const checked = checkedSignature(
          parts,
          waiting,
          { approver: identity.name, verdict, shareMs },
          signed,
        )
        const hold = parts.votes.cast(id, identity.name, verdict, reason, { signed: checked, shareMs })
        for (const place of places)
          parts.endorsements.endorsePlace(hold, place, endorse ?? 0, nameOf(identity))
        const shared = shareMs ? shareOf(hold, parts) : undefined
        return { ...summaryOf(hold, parts, identity), endorsed: places.map(({ text }) => text), shared }
      }),
  }),

  'holds/shares': operation({
    summary: 'List the shares that stand.',
    roles: ['operator', 'approver', 'auditor'],
    input: z.strictObject({}),
    run: (_, { identity, parts }) =>
      parts.shares
        .list()
        .filter((hold) => isVisibleTo(identity, hold))
        .map((hold) => ({ ...standingOf(hold, parts, identity), shared: shareOf(hold, parts) })),
  }),

  'holds/unshare': operation({
    summary: "End a hold's share at once.",
    roles: ['operator', 'approver'],
    input: oneHold,
    run: ({ hold }, { identity, parts }) =>
      parts.store.transact(() => {
        parts.shares.end(parts.holds.get(hold, identity.tenant), nameOf(identity))
        return { hold }
      }),
  }),

  'holds/delegate': operation({
    summary: "Lend the approver's authority to another for a period. A period of zero takes it back.",
    roles: ['approver'],
    input: z.strictObject({ to: z.string(), for: duration }),
    async run({ to, for: periodMs }, { identity, parts }) {
      const loan = await parts.store.transact(() => parts.votes.lend(identity.name, to, periodMs))
      return { ...loan, expiresAt: new Date(loan.expiresAt).toISOString() }
    },
  }),

  'flags/list': operation({
    summary: 'List the calls that are flagged to be undone.',
    roles: ['operator', 'approver', 'auditor'],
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
