import type { VerifiedScope } from '../authority/scope.js'
import { InterlockError } from '../base/errors.js'
import type { Ask } from './ask.js'
import type { Parts } from './parts.js'

/** The held call as it was asked, so that a model need not write the same arguments again. */
export function heldCall(
  { holds, ledger }: Parts,
  scope: VerifiedScope,
  id: string,
): Pick<Ask, 'tool' | 'args' | 'resumes'> {
  const hold = holds.get(id, scope.tenant)
  // Another context's call carries that context's history, so this one may not run it.
  if (hold.context !== scope.context) throw new InterlockError('not-found', `There is no hold "${id}".`)
  const args = ledger.history.evidence.callEvidence(hold.receipt)?.args
  if (!args) throw new InterlockError('refused', `The arguments of hold ${id} have been erased.`)
  return { tool: hold.tool, args, resumes: id }
}
