import type { VerifiedScope } from '../../authority/scope.js'
import { InterlockError } from '../../base/errors.js'
import type { JsonObject } from '../../base/json.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import type { Monitor } from '../../monitor/monitor.js'
import { heldCall } from '../../monitor/resume.js'
import { clientNameOf } from '../../monitor/tool-names.js'
import type { Caller } from '../../upstreams/upstream.js'
import type { McpAccess, McpBackend, ToolReply } from './backend.js'
import { ANSWER_TOOL_NAME, answerToolFor, giveAnswer, RESUME_TOOL } from './own-tools.js'
import { replyFor, textReply } from './replies.js'

/** Translates between MCP and the monitor. It decides nothing. */
export function monitorBackend(monitor: Monitor): McpBackend {
  const { parts } = monitor
  const { catalogue, ledger } = parts
  const toolsByClientName = () =>
    new Map([...ledger.policy.contracts.keys()].map((tool) => [clientNameOf(tool), tool]))
  let tools = toolsByClientName()
  ledger.on('policy', () => {
    tools = toolsByClientName()
  })

  const listTools = (scope: VerifiedScope): ToolDefinition[] => {
    const upstreamTools = scope.tools.flatMap((tool) => {
      const definition = catalogue.definition(tool)
      return definition ? [{ ...definition, name: clientNameOf(tool) }] : []
    })
    return [
      ...upstreamTools,
      RESUME_TOOL,
      ...[answerToolFor(parts, scope)].filter((tool) => tool !== undefined),
    ]
  }

  const callTool = async (
    scope: VerifiedScope,
    name: string,
    args: JsonObject,
    caller: Caller,
  ): Promise<ToolReply> => {
    try {
      if (name === ANSWER_TOOL_NAME) return textReply(await giveAnswer(parts, scope, args), false)
      // An unknown name still takes the one path, so that the attempt is on record. No tool's name starts with "?".
      const call =
        name === RESUME_TOOL.name
          ? heldCall(parts, scope, String(args.hold))
          : { tool: tools.get(name) ?? `?${name}`, args }
      return replyFor(await monitor.act(scope, { ...call, caller }))
    } catch (error) {
      if (error instanceof InterlockError) return textReply(error.message, true)
      throw error
    }
  }

  return {
    async authenticate(token): Promise<McpAccess> {
      const scope = await monitor.authenticate(token)
      return {
        key: scope.task,
        expiresAt: scope.expiresAt,
        listTools: () => listTools(scope),
        callTool: (name, args, caller) => callTool(scope, name, args, caller),
      }
    },
    onToolsChanged(listener) {
      catalogue.on('change', listener)
      ledger.on('policy', listener)
      return () => {
        catalogue.off('change', listener)
        ledger.off('policy', listener)
      }
    },
  }
}
