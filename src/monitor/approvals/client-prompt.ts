// A hold that a coding client puts to its own person. The client runs the call on a yes, and says nothing on a no,
// so the call is history from the moment of asking. Both functions run inside a transaction.
import { type Hold, isOpen } from '../../authority/hold.js'
import type { Parts } from '../parts.js'

/** The approver who sits at this machine, if the policy leaves no doubt and one unsigned yes is enough. */
export function approverAtHand({ holds, votes, ledger }: Parts, hold: Hold): string | undefined {
  if (hold.quorum > 1 || hold.independent) return undefined
  const isAlone = ledger.policy.approvers.size === 1
  const isEnough = (name: string) => {
    const { vote, problem } = votes.ballot(hold, name, 'approve')
    return !problem && vote.rules === undefined
  }
  return holds
    .approversOf(hold)
    .find(({ name, key, group }) => !key && !group && (isAlone || name === hold.principal) && isEnough(name))
    ?.name
}

/** A call that ran had the person's yes, for the one hold that they were shown. Either way the hold is over. */
export function closeAskedHold(parts: Parts, id: string, hasRun: boolean): void {
  const { holds, votes } = parts
  const asked = holds.get(id)
  const approver = hasRun && asked.state === 'pending' && approverAtHand(parts, asked)
  const hold = approver
    ? votes.cast(id, approver, 'approve', "Answered at the client's permission prompt.", { via: 'prompt' })
    : asked
  if (hasRun && hold.state === 'approved') parts.endorsements.giveLeaveOf(hold)
  if (isOpen(hold)) holds.close(hold, hasRun && hold.state === 'approved' ? 'used' : 'void')
}
