import { type Json, writeJson } from '../../base/json.js'
import type { Definitions } from '../../catalogue/tool-lock.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import { upstreamOf } from '../../contracts/resources.js'
import type { Deployment } from '../../deployment/deployment.js'
import { isEdgeTool } from '../../policy/edge.js'
import type { Policy } from '../../policy/program/compile.js'
import type { Caller, UpstreamOutcome } from '../../upstreams/upstream.js'

/** How a stand-in answers. With none of these, it answers "done". */
export interface Reply {
  /** Text is sent as it is, and any other value as JSON. */
  result?: Json
  error?: string
  /** The reply is lost, or has not come yet. */
  outcome?: 'unknown' | 'running'
}

export async function outcomeOf(
  { result = 'done', error, outcome }: Reply,
  { cancellation }: Caller,
): Promise<UpstreamOutcome> {
  if (outcome === 'unknown') return { status: 'unknown', reason: 'The reply was lost.' }
  if (outcome === 'running')
    return new Promise((resolve) => cancellation.onCancel((reason) => resolve({ status: 'unknown', reason })))
  const text = error ?? (typeof result === 'string' ? result : writeJson(result))
  const answer = { content: [{ type: 'text', text }], isError: error !== undefined }
  return { status: 'answered', result: answer, text: writeJson(answer) }
}

/** A tool that was never pinned takes any arguments. */
export function definitionsFor(policy: Policy, pinned: Definitions | undefined): Definitions {
  const open = (tool: string): ToolDefinition => ({
    name: tool.slice(upstreamOf(tool).length + 1),
    inputSchema: { type: 'object', additionalProperties: true },
  })
  return new Map([...policy.contracts.keys()].map((tool) => [tool, pinned?.get(tool) ?? open(tool)]))
}

/**
 * A deployment that keeps what bears on a decision: how long holds last, which tools are local or remote, and
 * where relative paths start. It has no real command, address or secret, and it always enforces.
 */
export function standInDeployment(policy: Policy, real: Deployment | undefined): object {
  const standIn = (name: string) => {
    const written = real?.settings.upstreams?.[name]
    if (written?.local) return { local: true }
    if (written?.url) return { url: 'http://stand-in.invalid' }
    const isLiteral = (text: string | undefined) => text !== undefined && !text.includes('${')
    const cwd =
      real?.path(written?.cwd && isLiteral(written.cwd) ? written.cwd : '.') ?? policy.sources.folder
    return { command: 'stand-in', args: written?.args.filter(isLiteral), cwd: cwd.replaceAll('$', '$$$$') }
  }
  const names = new Set([...policy.contracts.keys()].filter((tool) => !isEdgeTool(tool)).map(upstreamOf))
  return {
    holds: { wait: '0s', expires: real && `${real.settings.holds.expires / 1000}s` },
    upstreams: Object.fromEntries([...names].map((name) => [name, standIn(name)])),
  }
}
