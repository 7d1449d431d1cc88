import { lockFileBeside, readLock } from '../catalogue/tool-lock.js'
import { loadPolicy } from '../runtime/policy-files.js'
import type { TrialSetting } from '../runtime/trial/trial.js'
import { deploymentOf } from './access.js'
import type { CommonOptions } from './options.js'

export interface PolicyOptions extends CommonOptions {
  policy?: string
}

/** The named policy alone, or else the deployment's, with its lock's schemas. No upstream is started. */
export async function policySettingFrom(options: PolicyOptions): Promise<TrialSetting & { file: string }> {
  const deployment = options.policy === undefined ? await deploymentOf(options) : undefined
  const file = deployment?.policyFile ?? (options.policy as string)
  const pinned = readLock(lockFileBeside(file))
  const policy = loadPolicy(file, { tools: pinned, upstreams: deployment?.upstreamNames })
  return { file, policy, pinned, deployment }
}
