import { InterlockError } from '../base/errors.js'
import { type AccessOptions, deploymentOf } from './access.js'

export const AS_OPTION = [
  '--as <approver>',
  'the approver whose credential to use (default: the only one)',
] as const

/** The options with an approver: the one named, or else the policy's only one. */
export async function asApprover<Options extends AccessOptions>(
  options: Options,
): Promise<Options & { as: string }> {
  if (options.as !== undefined) return { ...options, as: options.as }
  const { loadPolicy } = await import('../runtime/policy-files.js')
  const names = [...loadPolicy((await deploymentOf(options)).policyFile).approvers.keys()]
  const [only] = names
  if (only !== undefined && names.length === 1) return { ...options, as: only }
  const choice = names.length > 0 ? `Name one with --as: ${names.join(', ')}.` : 'The policy has none.'
  throw new InterlockError('invalid', `Only an approver can do this. ${choice}`)
}
