import type { Hold } from '../../authority/hold.js'
import type { VerifiedScope } from '../../authority/scope.js'
import { InterlockError } from '../../base/errors.js'
import type { Ask } from '../ask.js'
import type { Parts } from '../parts.js'

/** Another context's call carries that context's history, so this one may neither see nor run it. */
export function ownHold({ holds }: Parts, scope: VerifiedScope, id: string): Hold {
  const hold = holds.get(id, scope.tenant)
  if (hold.context !== scope.context) throw new InterlockError('not-found', `There is no hold "${id}".`)
  return hold
}

/** The held call as it was asked, so that a model need not write the same arguments again. */
export function heldCall(
  parts: Parts,
  scope: VerifiedScope,
  id: string,
): Pick<Ask, 'tool' | 'args' | 'resumes'> {
  const { ledger } = parts
  const hold = ownHold(parts, scope, id)
  const kept = ledger.history.evidence.callEvidence(hold.receipt)
  if (!kept) throw new InterlockError('refused', `The arguments of hold ${id} have been erased.`)
  const args = kept.secret ? parts.secrets.held.get(id) : kept.args
  if (!args) {
    throw new InterlockError(
      'refused',
      `The call in hold ${id} holds secrets, which Interlock has not kept. Repeat the call unchanged.`,
    )
  }
  return { tool: hold.tool, args, resumes: id }
}
