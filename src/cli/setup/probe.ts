import { messageOf } from '../../base/errors.js'
import { Catalogue } from '../../catalogue/catalogue.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import type { Deployment } from '../../deployment/deployment.js'
import { ProblemsError } from '../../deployment/user-files.js'
import { hide, secretsOf } from './secrets.js'

const MAX_LINES = 12
/** Blank lines, stack frames, and Interlock's own note that it will try again. */
const NOISE = /^(?:$|\^$|at |Could not connect\.)/
const OMISSION = /^(?:Skipped (?:a|a second|the) tool |Left out (?:[A-Z]+ \/|\d+ operations))/

/** A mistake's message, without the line of the file that it points into, which may hold a secret. */
export function reasonOf(error: unknown): string {
  if (!(error instanceof ProblemsError)) return messageOf(error)
  return error.problems.map(({ message }) => `${message}.`).join(' ')
}

export interface Probe {
  /** Closed, with what the upstreams offered. */
  catalogue: Catalogue
  /** Why an upstream did not list its tools, and then the first lines of its standard error, with no secret in it. */
  failures: Map<string, string>
  /** By upstream: why each tool or operation that it has is not offered. */
  omissions: Map<string, string[]>
  secrets: string[]
}

/** Starts each upstream, lists its tools and ends it again. Throws when a variable is not set. */
export async function probe(deployment: Deployment): Promise<Probe> {
  const secrets = deployment.upstreamNames.flatMap((name) => {
    const spec = deployment.upstream(name)
    return spec ? secretsOf(spec) : []
  })
  const said = new Map<string, string[]>()
  const omissions = new Map<string, string[]>()
  const catalogue = new Catalogue(deployment, (line) => {
    const upstream = line.slice(0, line.indexOf(': '))
    const lines = said.get(upstream) ?? []
    const text = line.slice(upstream.length + 2).trim()
    if (OMISSION.test(text))
      omissions.set(upstream, [...(omissions.get(upstream) ?? []), hide(text, secrets)])
    if (lines.length < MAX_LINES && !NOISE.test(text) && !lines.includes(text))
      said.set(upstream, [...lines, text])
  })
  const failed = await catalogue.discover().finally(() => catalogue.close())
  const failures = failed.map(({ upstream, reason }): [string, string] => {
    const lines = [reason, ...(said.get(upstream) ?? []).map((line) => `| ${line}`)]
    return [upstream, hide(lines.join('\n'), secrets)]
  })
  return { catalogue, secrets, omissions, failures: new Map(failures) }
}

export function toolsOf({ definitions }: Catalogue, upstream: string): ToolDefinition[] {
  return [...definitions].flatMap(([name, tool]) => (name.startsWith(`${upstream}.`) ? [tool] : []))
}
