import type { Vet } from '../../monitor/policy-source.js'
import { ProblemsError } from '../../monitor/user-files.js'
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
