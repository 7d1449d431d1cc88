import { toolsByLoggedName } from '../../analysis/replay/tool-names.js'
import { clientNameOf } from '../../catalogue/tool-names.js'
import { upstreamOf } from '../../contracts/resources.js'
import type { Read } from '../../monitor/door.js'
import { isEdgeTool } from '../../policy/edge.js'
import { RESUME_TOOL } from '../mcp/own-tools.js'

/** How agent frameworks put the gateway's name before its tools'. Another server's calls never reach the gateway. */
const SERVER_PREFIX = /^mcp__interlock__/

/** What a function of an application stands for. */
export interface Named {
  /** The policy's tools that it could be. */
  tools: readonly string[]
  /** Its name at the gateway, if the application has it from there. */
  listed?: string
  /** Whether the agent may use it. */
  isGranted?: boolean
}

/** Finds the policy's tools by the names under which applications declare them, as `replay` does. */
export class ToolNames {
  #names: Map<string, string[]> | undefined

  constructor(private readonly read: Read) {
    read.ledger.on('policy', () => {
      this.#names = undefined
    })
  }

  of(name: string, agent: string): Named {
    const { ledger, catalogue, deployment } = this.read
    this.#names ??= toolsByLoggedName([...ledger.policy.contracts.keys()].filter((tool) => !isEdgeTool(tool)))
    const listed = name.replace(SERVER_PREFIX, '')
    if (listed === RESUME_TOOL.name) return { tools: [], listed, isGranted: true }
    const all =
      this.#names.get(name) ?? this.#names.get(listed)?.filter((tool) => !catalogue.isLocal(tool)) ?? []
    const granted = all.filter((tool) => ledger.policy.agents.get(agent)?.tools.includes(tool))
    const tools = granted.length > 0 ? granted : all
    const local = tools.filter((tool) => catalogue.isLocal(tool))
    if (local.length > 0) return { tools: local, isGranted: granted.length > 0 }
    const isListed = (tool: string) =>
      clientNameOf(tool, deployment.settings.upstreams?.[upstreamOf(tool)]?.prefix) === listed
    const [tool] = tools.filter(isListed)
    return tool ? { tools: [tool], listed, isGranted: true } : { tools: [] }
  }
}
