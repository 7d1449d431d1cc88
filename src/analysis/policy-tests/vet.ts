import { ProblemsError } from '../../deployment/user-files.js'
import type { Vet } from '../../runtime/policy-source.js'
import { testFilesBeside } from './read.js'

/** A failing test beside the policy keeps it from taking effect. */
export const passesItsTests: Vet = async (policy, deployment, { pinned }) => {
  if (testFilesBeside(policy).length === 0) return
  const { runPolicyTests } = await import('./run.js')
  const { tests } = await runPolicyTests({ policy, pinned, deployment })
  const failures = tests.flatMap(({ name, failure }) =>
    failure ? [{ ...failure, message: `The policy fails its test "${name}". ${failure.message}` }] : [],
  )
  if (failures.length > 0) throw new ProblemsError(failures)
}
