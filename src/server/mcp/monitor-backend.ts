import type { VerifiedScope } from '../../authority/scope.js'
import { InterlockError } from '../../base/errors.js'
import type { JsonObject } from '../../base/json.js'
import { clientNameOf } from '../../catalogue/tool-names.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import { upstreamOf } from '../../contracts/resources.js'
import type { Door, Read } from '../../monitor/door.js'
import { FEATURES } from '../../upstreams/mcp/features.js'
import type { Caller } from '../../upstreams/upstream.js'
import type { McpAccess, McpBackend, ToolReply } from './backend.js'
import { Features } from './features.js'
import { HeldTasks } from './held-tasks.js'
import { ANSWER_TOOL_NAME, answerToolFor, giveAnswer, RESUME_TOOL } from './own-tools.js'
import { replyFor, textReply } from './replies.js'

/** The policy's tools by the names that clients see. Throws if two would have one name. */
function toolsByClientName({ ledger, deployment }: Read): Map<string, string> {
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
export function monitorBackend(door: Omit<Door, 'control'>): McpBackend {
  const { calls, inputs, dialogues, read } = door
  const { catalogue, ledger, deployment } = read
  const heldTasks = new HeldTasks(door)
  const mayBeAsked = Object.values(deployment.settings.upstreams ?? {}).some(
    ({ mayAsk }) => mayAsk.length > 0,
  )
  let tools = toolsByClientName(read)
  ledger.on('policy', () => {
    tools = toolsByClientName(read)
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
      ...[answerToolFor(read, scope)].filter((tool) => tool !== undefined),
    ]
  }

  const callTool = async (
    presented: VerifiedScope,
    name: string,
    args: JsonObject,
    caller: Caller,
    takesTask = false,
  ): Promise<ToolReply> => {
    try {
      if (name === ANSWER_TOOL_NAME) return textReply(await giveAnswer(inputs, presented, args), false)
      const announced = await inputs.scopeOfCall(presented, name, args)
      return await dialogues.atGateway(announced, name, args, async (scope) => {
        // An unknown name still takes the one path, so that the attempt is on record. No tool's name starts with "?".
        const call =
          name === RESUME_TOOL.name
            ? calls.heldCall(scope, String(args.hold))
            : { tool: tools.get(name) ?? `?${name}`, args }
        const answer = await calls.act(
          scope,
          Object.assign(call, { caller, waitMs: takesTask && scope === presented ? 0 : undefined }),
        )
        if (takesTask && scope === presented && answer.verdict === 'hold')
          return await heldTasks.open(scope, answer.hold, caller.idempotencyKey)
        return replyFor(answer)
      })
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
    node: read.store.fleet?.node,
    async authenticate(token = ''): Promise<McpAccess> {
      const holder = await dialogues.authenticate(token)
      const scope = await dialogues.scopeAtGateway(holder)
      return {
        key: scope.task,
        expiresAt: scope.expiresAt,
        checkStillGood: () => dialogues.check(holder),
        mayBeAsked,
        listTools: () => listTools(scope),
        inputSchemaOf: (name) => inputSchemaOf(scope, name),
        callTool: (name, args, caller) => callTool(scope, name, args, caller),
        features: () => new Features(door, scope),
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
