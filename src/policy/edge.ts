import type { Agent } from './policy.js'

/** The pack for what leaves a sandbox. No policy names it: it comes with the pack `coding`, or with `sandbox.hosts`. */
export const EDGE_PACK = 'pack:edge'
/** No deployment may give an upstream this name. */
export const EDGE_UPSTREAM = 'interlock'

export const isEdgeTool = (tool: string) => tool.startsWith(`${EDGE_UPSTREAM}.`)

/** Any agent may be put in a sandbox. These tools give it nothing, since only the edge can run them. */
export function withEdgeTools(agents: Map<string, Agent>, contracts: ReadonlyMap<string, unknown>) {
  const tools = [...contracts.keys()].filter(isEdgeTool)
  return new Map(
    [...agents].map(([name, agent]) => [name, { ...agent, tools: [...new Set([...agent.tools, ...tools])] }]),
  )
}
