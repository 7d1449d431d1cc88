import { type Hold, rulesOf, type Vote } from '../../authority/hold.js'
import { SHARED_RULE } from '../../authority/share.js'
import type { Signature } from '../../authority/statements.js'
import { InterlockError } from '../../base/errors.js'
import { type Place, parsePlace } from '../../contracts/places.js'
import { whyAddressIsNotEnough } from '../../policy/approvers.js'
import { placesToEndorse } from '../approvals/endorsable.js'
import { checkedSignature, enrol, shownIn } from '../approvals/signed-votes.js'
import { undoFlagged } from '../approvals/undo.js'
import type { Settlement } from '../call/attempts.js'
import type { Monitor } from '../monitor.js'
import type { Parts } from '../parts.js'

/** An endorsement stands for many approvals of this rule's holds, so it needs the authority to give one. */
export const ENDORSED_RULE = 'untrusted-steering'

export interface Ballot extends Pick<Vote, 'approver' | 'verdict' | 'reason' | 'shareMs'> {
  hold: string
  signed?: Signature
  /** For how long the vote also endorses the hold's untraced places. */
  endorseMs?: number
}

/** How a receipt names an approver. */
export const byApprover = (name: string) => `approver:${name}`

/** An endorsement lets later calls through unasked, so it takes all that approving this call takes. */
function placesEndorsedBy({ votes, attempts }: Parts, hold: Hold, { approver, verdict }: Ballot): Place[] {
  if (verdict !== 'approve' || !votes.wouldApprove(hold, approver))
    throw new InterlockError('refused', 'Only the vote that approves a hold can endorse its places.')
  // A vote on a steering hold shows that authority, even if it is lent.
  const { rules = rulesOf(hold) } = votes.ballot(hold, approver, verdict).vote
  if (!rules.includes(ENDORSED_RULE)) votes.checkAuthority(approver, [ENDORSED_RULE], 'endorse')
  const places = placesToEndorse(attempts.call(hold.receipt).record)
  if (places.length === 0)
    throw new InterlockError(
      'refused',
      `Hold ${hold.id} names no host, folder, repository or address that needs endorsing.`,
    )
  return places.flatMap((text) => parsePlace(text, { folder: '', home: '' }) ?? [])
}

function vote(parts: Parts, ballot: Ballot): { hold: Hold; endorsed: Place[] } {
  const { holds, votes, endorsements } = parts
  const { approver, verdict, reason, shareMs, endorseMs = 0 } = ballot
  const waiting = holds.get(ballot.hold, votes.approver(approver).tenant)
  const endorsed = endorseMs > 0 ? placesEndorsedBy(parts, waiting, ballot) : []
  if (shareMs && verdict !== 'approve') throw new InterlockError('refused', 'A rejection shares nothing.')
  const signed = checkedSignature(parts, waiting, ballot, ballot.signed)
  const hold = votes.cast(waiting.id, approver, verdict, reason, { signed, shareMs })
  for (const place of endorsed)
    endorsements.endorsePlace(hold, place, endorseMs, byApprover(approver), hold.id)
  if (verdict === 'reject') endorsements.endThoseOf(hold, byApprover(approver))
  return { hold, endorsed }
}

/** The part of `control` by which people decide. An `approver` is a name in the policy, and brings its tenant. */
export function approvalsOf(monitor: Monitor) {
  const { parts } = monitor
  const { store, holds, votes, shares, endorsements, attempts } = parts
  const tenantOf = (approver: string) => votes.approver(approver).tenant
  return {
    /** What a vote on the hold must sign. A hold is listed before its receipt is durable, so this waits for that. */
    statement: async (hold: string, approver: string) =>
      shownIn(parts, await store.transact(() => holds.get(hold, tenantOf(approver)))),

    vote: (ballot: Ballot) => store.transact(() => vote(parts, ballot)),

    /** An unsigned vote from an approver whom a route has verified. It decides a pending hold, and withdraws nothing. */
    voteVia: (
      { hold, approver, verdict }: Pick<Ballot, 'hold' | 'approver' | 'verdict'>,
      via: 'slack',
      grounds: object,
    ) =>
      store.transact(() => {
        const { state } = holds.get(hold, tenantOf(approver))
        const problem = whyAddressIsNotEnough(parts.ledger.policy.approvers, votes.approver(approver))
        if (problem) throw new InterlockError('refused', problem)
        if (state !== 'pending') throw new InterlockError('refused', `Hold ${hold} is ${state} already.`)
        return votes.cast(hold, approver, verdict, undefined, { via, grounds })
      }),

    /** Records a browser's key as one that signs for the approver. */
    enrol: (approver: string, browser: Parameters<typeof enrol>[2], lifetimeMs: number) =>
      store.transact(() => enrol(parts, approver, browser, lifetimeMs)),

    lend: (approver: string, to: string, periodMs: number) =>
      store.transact(() => votes.lend(approver, to, periodMs)),

    /** Ends a hold's share. With no approver, the operator ends it. */
    unshare: (hold: string, approver?: string) =>
      store.transact(() => {
        const shared = holds.get(hold, approver && tenantOf(approver))
        const isOwnShare = shared.votes.some((each) => each.approver === approver)
        if (approver && !isOwnShare) votes.checkAuthority(approver, [SHARED_RULE], 'end this share')
        shares.end(shared, approver ? byApprover(approver) : 'operator')
      }),

    /** A period of zero takes the endorsement back. */
    endorsePlace: (approver: string, principal: string, place: Place, periodMs: number) =>
      store.transact(() => {
        votes.checkAuthority(approver, [ENDORSED_RULE], 'endorse')
        const person = { tenant: tenantOf(approver), principal }
        return endorsements.endorsePlace(person, place, periodMs, byApprover(approver))
      }),

    endorseContent: (approver: string, space: string, name: string) =>
      store.transact(() => {
        votes.checkAuthority(approver, [ENDORSED_RULE], 'endorse')
        return endorsements.endorseContent(tenantOf(approver), space, name, byApprover(approver))
      }),

    /** Runs a flagged call's undo. */
    undo: (call: number, approver: string) => undoFlagged(monitor, call, approver),

    /** Says whether an effect with an unknown outcome happened. */
    reconcile: (call: number, settlement: Settlement, reason?: string) =>
      store.transact(() => attempts.reconcile(call, settlement, { reason })),
  }
}
