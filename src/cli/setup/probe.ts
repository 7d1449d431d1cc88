import { messageOf } from '../../base/errors.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import { Catalogue } from '../../monitor/catalogue.js'
import type { Deployment } from '../../monitor/deployment.js'
import { ProblemsError } from '../../monitor/user-files.js'
import { hide, secretsOf } from './secrets.js'

/** A mistake's message, without the line of the file that it points into, which may hold a secret. */
export function reasonOf(error: unknown): string {
  if (!(error instanceof ProblemsError)) return messageOf(error)
  return error.problems.map(({ message }) => `${message}.`).join(' ')
}

export interface Probe {
  /** Closed, with what the upstreams offered. */
  catalogue: Catalogue
  /** Why an upstream did not list its tools, with no secret in it. */
  failures: Map<string, string>
  secrets: string[]
}

/** Starts each upstream, lists its tools and ends it again. Throws when a variable is not set. */
export async function probe(deployment: Deployment): Promise<Probe> {
  const secrets = deployment.upstreamNames.flatMap((name) => {
    const spec = deployment.upstream(name)
    return spec ? secretsOf(spec) : []
  })
  const catalogue = new Catalogue(deployment, () => {})
  const failed = await catalogue.discover().finally(() => catalogue.close())
  return {
    catalogue,
    secrets,
    failures: new Map(failed.map(({ upstream, reason }) => [upstream, hide(reason, secrets)])),
  }
}

export function toolsOf({ definitions }: Catalogue, upstream: string): ToolDefinition[] {
  return [...definitions].flatMap(([name, tool]) => (name.startsWith(`${upstream}.`) ? [tool] : []))
}
