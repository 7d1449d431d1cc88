import type { VerifiedScope } from '../../authority/scope.js'
import { InterlockError } from '../../base/errors.js'
import type { JsonObject } from '../../base/json.js'
import { clientNameOf } from '../../catalogue/tool-names.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import { upstreamOf } from '../../contracts/resources.js'
import { heldCall } from '../../monitor/call/resume.js'
import type { Monitor } from '../../monitor/monitor.js'
import type { Parts } from '../../monitor/parts.js'
import { FEATURES } from '../../upstreams/mcp/features.js'
import type { Caller } from '../../upstreams/upstream.js'
import type { McpAccess, McpBackend, ToolReply } from './backend.js'
import { Features } from './features.js'
import { HeldTasks } from './held-tasks.js'
import { ANSWER_TOOL_NAME, answerToolFor, giveAnswer, RESUME_TOOL } from './own-tools.js'
import { replyFor, textReply } from './replies.js'

/** The policy's tools by the names that clients see. Throws if two would have one name. */
function toolsByClientName({ ledger, deployment }: Parts): Map<string, string> {
  const tools = new Map<string, string>()
  for (const tool of ledger.policy.contracts.keys()) {
    const upstream = upstreamOf(tool)
    const written = deployment.settings.upstreams?.[upstream]
    if (FEATURES.has(tool.slice(upstream.length + 1))) continue
    const name = clientNameOf(tool, written?.prefix)
    const other = [RESUME_TOOL.name, ANSWER_TOOL_NAME].includes(name)
      ? "Interlock's own tool"
      : tools.get(name)
    if (other) {
      throw new InterlockError(
        'invalid',
        `Clients would see both ${other} and ${tool} as "${name}". Remove "prefix: false" from an upstream.`,
      )
    }
    tools.set(name, tool)
  }
  return tools
}

/** Translates between MCP and the monitor. It decides nothing. */
export function monitorBackend(monitor: Monitor): McpBackend {
  const { parts } = monitor
  const { catalogue, ledger, deployment } = parts
  const heldTasks = new HeldTasks(monitor)
  const mayBeAsked = Object.values(deployment.settings.upstreams ?? {}).some(
    ({ mayAsk }) => mayAsk.length > 0,
  )
  let tools = toolsByClientName(parts)
  ledger.on('policy', () => {
    tools = toolsByClientName(parts)
  })

  const listTools = (scope: VerifiedScope): ToolDefinition[] => {
    const names = new Map([...tools].map(([name, tool]) => [tool, name]))
    const upstreamTools = scope.tools.flatMap((tool) => {
      const [name, definition] = [names.get(tool), catalogue.definition(tool)]
      return name && definition ? [{ ...definition, name }] : []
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
    takesTask = false,
  ): Promise<ToolReply> => {
    try {
      if (name === ANSWER_TOOL_NAME) return textReply(await giveAnswer(parts, scope, args), false)
      // An unknown name still takes the one path, so that the attempt is on record. No tool's name starts with "?".
      const call =
        name === RESUME_TOOL.name
          ? heldCall(parts, scope, String(args.hold))
          : { tool: tools.get(name) ?? `?${name}`, args }
      const answer = await monitor.act(
        scope,
        Object.assign(call, { caller, waitMs: takesTask ? 0 : undefined }),
      )
      if (takesTask && answer.verdict === 'hold')
        return await heldTasks.open(scope, answer.hold, caller.idempotencyKey)
      return replyFor(answer)
    } catch (error) {
      if (error instanceof InterlockError) return textReply(error.message, true)
      throw error
    }
  }

  const inputSchemaOf = (scope: VerifiedScope, name: string) => {
    const tool = tools.get(name)
    return tool && scope.tools.includes(tool) ? catalogue.definition(tool)?.inputSchema : undefined
  }

  return {
    node: parts.store.sharing?.node,
    async authenticate(token = ''): Promise<McpAccess> {
      const scope = await monitor.authenticate(token)
      return {
        key: scope.task,
        expiresAt: scope.expiresAt,
        checkStillGood: () => monitor.checkStillGood(token, scope),
        mayBeAsked,
        listTools: () => listTools(scope),
        inputSchemaOf: (name) => inputSchemaOf(scope, name),
        callTool: (name, args, caller) => callTool(scope, name, args, caller),
        features: () => new Features(monitor, scope),
        tasks: () => ({
          call: (name, args, caller) => callTool(scope, name, args, caller, true),
          poll: (id) => heldTasks.poll(scope, id),
          cancel: (id) => heldTasks.cancel(scope, id),
          check: (id) => void heldTasks.find(scope, id),
        }),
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
    onNotice(listener) {
      catalogue.on('notice', listener)
      return () => catalogue.off('notice', listener)
    },
  }
}
