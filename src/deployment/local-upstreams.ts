import { upstreamOf } from '../contracts/resources.js'
import type { Deployment } from './deployment.js'

/** A coding client and the sandbox's edge report these upstreams' results, and no model has a part in that. */
const REPORTED_BY_HOOKS = ['coding', 'edge']

/** The local upstreams whose tools are an application's own functions. */
export function functionUpstreams({ settings }: Deployment): string[] {
  return Object.entries(settings.upstreams ?? {})
    .filter(([name, { local }]) => local && !REPORTED_BY_HOOKS.includes(name))
    .map(([name]) => name)
}

/** Who says what a function returned: an application on the model route, or the agent, whose word adds no trust. */
export type Reporter = 'application' | 'agent'

export const reporterOf = ({ settings }: Deployment): Reporter =>
  Object.keys(settings.models ?? {}).length > 0 ? 'application' : 'agent'

export function isSelfReported(
  deployment: Deployment,
  tool: string,
  reporter = reporterOf(deployment),
): boolean {
  return reporter === 'agent' && functionUpstreams(deployment).includes(upstreamOf(tool))
}

/** Whether every model's users are strangers. */
export function servesOnlyStrangers({ settings }: Deployment): boolean {
  const models = Object.values(settings.models ?? {})
  return models.length > 0 && models.every(({ trigger }) => trigger === 'untrusted')
}
