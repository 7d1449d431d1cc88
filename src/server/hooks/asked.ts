import type { Hold } from '../../authority/hold.js'
import type { VerifiedScope } from '../../authority/scope.js'
import { influenceOf } from '../../history/influence.js'
import type { Answer } from '../../monitor/ask.js'
import { claimOf, claimOfInput } from '../../monitor/call/claims.js'
import { recordInput } from '../../monitor/inputs/messages.js'
import type { Parts } from '../../monitor/parts.js'

/** History can move on while the prompt is open, which voids the hold and makes another. */
const MAX_HOLDS = 3

/** The approver who sits at this machine, if the policy leaves no doubt and one unsigned yes is enough. */
export function approverAtHand({ holds, ledger }: Parts, hold: Hold): string | undefined {
  if (hold.quorum > 1 || hold.independent) return undefined
  const isAlone = ledger.policy.approvers.size === 1
  return holds.approversOf(hold).find(({ name, key }) => !key && (isAlone || name === hold.principal))?.name
}

/** The client ran a held call after asking the person. Their yes is a vote, and the call takes the one path again. */
export async function recordYes(
  parts: Parts,
  scope: VerifiedScope,
  first: Hold,
  actAgain: () => Promise<Answer>,
): Promise<void> {
  const { store, holds, votes } = parts
  const claim = () => claimOfInput(parts, scope)
  let id = first.id
  for (let count = 0; count < MAX_HOLDS; count++) {
    await store.transact(() => {
      const hold = holds.get(id)
      const approver = hold.state === 'pending' && approverAtHand(parts, hold)
      if (approver)
        votes.cast(id, approver, 'approve', `Answered for ${first.id} at the client's permission prompt.`)
    }, claim)
    const answer = await actAgain()
    if (answer.verdict === 'permit') return
    if (answer.verdict === 'deny') break
    id = answer.hold
  }
  await recordUnpermitted(parts, scope, first.tool, first.receipt)
}

/** A refused call ran all the same, so what it may have brought in still counts. */
export async function recordUnpermitted(
  parts: Parts,
  scope: VerifiedScope,
  tool: string,
  receipt: number | undefined,
  moreMarks: string[] = [],
): Promise<void> {
  const { store, ledger } = parts
  const record = () => {
    const refused = receipt === undefined ? undefined : store.event(receipt)?.record
    const marks = [...(refused?.kind === 'call' ? refused.marks : []), ...moreMarks]
    recordInput(ledger, scope, tool, '', influenceOf(store.nextSeq(), true, marks))
  }
  await store.transact(record, () => claimOfInput(parts, scope))
}

/** The person said no, or was never asked. */
export function withdraw(parts: Parts, asked: Hold): Promise<void> {
  const close = () => {
    const hold = parts.holds.get(asked.id)
    if (hold.state === 'pending') parts.holds.close(hold, 'void')
  }
  return parts.store.transact(close, () => claimOf(parts, asked))
}
