import { InterlockError } from '../../base/errors.js'
import { rulesBehind } from '../approvals/undo.js'
import type { Parts } from '../parts.js'
import { byApprover, ENDORSED_RULE } from './approvals.js'

/** The part of `control` by which an approver ends what still stands. */
export function endingsOf(parts: Parts) {
  const { store, votes, endorsements, flags } = parts
  return {
    endContentEndorsement: (approver: string, space: string, name: string) =>
      store.transact(() => {
        votes.checkAuthority(approver, [ENDORSED_RULE], 'end an endorsement')
        return endorsements.endContent(votes.approver(approver).tenant, space, name, byApprover(approver))
      }),

    /** Either party can end a loan, and so can anyone with all of the lender's authority: the lender may be away. */
    endLoan: (approver: string, from: string, to: string) =>
      store.transact(() => {
        const isKnown = votes.approver(approver).tenant === parts.ledger.policy.approvers.get(from)?.tenant
        if (!isKnown || !votes.loansTo(to).some((loan) => loan.approver === from))
          throw new InterlockError('not-found', `"${from}" has lent nothing to "${to}".`)
        if (approver !== to) votes.checkAuthority(approver, votes.approver(from).may, 'end this loan')
        return votes.lend(from, to, 0, byApprover(approver))
      }),

    /** Takes the authority that undoing the call would. */
    clearFlag: (approver: string, call: number, as: 'undone' | 'kept') =>
      store.transact(() => {
        const flag = flags.openIn(votes.approver(approver).tenant, call)
        votes.checkAuthority(approver, rulesBehind(parts, flag), `clear call ${call}`)
        flags.clear(flag, as, byApprover(approver))
      }),
  }
}
