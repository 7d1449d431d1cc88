import { checkPolicy, type PolicyInput } from './check.js'
import { type Problem, problemOfMistake, sortProblems } from './problem.js'
import { compileRules, type Policy } from './program/compile.js'

/** From text to a policy that can decide. `policy` is present when no problem is an error. */
export function compilePolicy(input: PolicyInput): { policy?: Policy; problems: Problem[] } {
  const checked = checkPolicy(input)
  if (!checked.policy) return { problems: checked.problems }
  const { policy, mistakes } = compileRules(checked.policy)
  if (mistakes.length === 0) return { policy, problems: checked.problems }
  const problems = mistakes.map((mistake) => problemOfMistake(policy.sources, mistake))
  return { problems: sortProblems([...checked.problems, ...problems]) }
}
