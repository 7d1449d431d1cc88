import { ProblemsError } from '../deployment/user-files.js'
import { compilePolicy } from '../policy/load.js'
import type { Policy } from '../policy/program/compile.js'
import { packNames } from '../runtime/policy-files.js'
import type { TrialSetting } from '../runtime/trial/trial.js'

export const mainTextOf = ({ sources }: Policy) => sources.files[sources.main] as string

/** The policy as it would be with these texts in place of its files. Throws with every mistake. */
export function recompile(setting: TrialSetting, texts: Record<string, string>): Policy {
  const { files, ...origin } = setting.policy.sources
  const all = new Map(Object.entries({ ...files, ...texts }))
  const { policy, problems } = compilePolicy({
    ...{ ...origin, tools: setting.pinned, upstreams: setting.deployment?.upstreamNames },
    packs: packNames(),
    withEdge: true,
    read: (name) => all.get(name),
  })
  if (!policy) throw new ProblemsError(problems)
  return policy
}
