import { InterlockError } from '../../base/errors.js'
import { canonicalJson, isJsonObject, type Json, type JsonObject, writeJson } from '../../base/json.js'
import { suggest } from '../../base/suggest.js'

export interface ToolUse {
  session: string
  /** The same before and after one call. */
  id: string
  name: string
  input: JsonObject
  cwd: string
  mcp?: { server?: string; tool: string }
}

export type HookEvent =
  | { kind: 'before'; use: ToolUse; canAsk: boolean }
  | { kind: 'after'; use: ToolUse; output: string; isError: boolean }
  | { kind: 'prompt'; session: string; words?: string }
  | { kind: 'stop'; session: string }
  | { kind: 'other' }

/** One coding client's dialect. */
export interface Client {
  events: Record<string, Exclude<HookEvent['kind'], 'other'>>
  /** The reply that leaves the call to the client's own permissions. */
  silence: string
  refuse(reason: string): string
  /** The client's own permission prompt, and the modes in which it surely reaches a person. */
  prompt?: { modes: readonly string[]; ask(reason: string): string }
}

const permission = (permissionDecision: string) => (permissionDecisionReason: string) =>
  writeJson({
    hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision, permissionDecisionReason },
  })

const codex: Client = {
  events: { PreToolUse: 'before', PostToolUse: 'after', UserPromptSubmit: 'prompt', Stop: 'stop' },
  silence: '',
  refuse: permission('deny'),
}

export const CLIENTS = {
  'claude-code': {
    ...codex,
    events: { ...codex.events, PostToolUseFailure: 'after' },
    prompt: { modes: ['default', 'acceptEdits', 'plan'], ask: permission('ask') },
  },
  codex,
  cursor: {
    events: {
      preToolUse: 'before',
      postToolUse: 'after',
      postToolUseFailure: 'after',
      beforeSubmitPrompt: 'prompt',
      stop: 'stop',
    },
    // With `failClosed`, a reply that is not JSON counts as a failure.
    silence: '{}',
    refuse: (reason) => writeJson({ permission: 'deny', user_message: reason, agent_message: reason }),
  },
  gemini: {
    events: { BeforeTool: 'before', AfterTool: 'after', BeforeAgent: 'prompt', AfterAgent: 'stop' },
    silence: '',
    refuse: (reason) => writeJson({ decision: 'deny', reason }),
  },
} satisfies Record<string, Client>

export type ClientName = keyof typeof CLIENTS

export function clientNamed(name: string): ClientName {
  if (Object.hasOwn(CLIENTS, name)) return name as ClientName
  throw new InterlockError(
    'invalid',
    `There is no coding client "${name}". ${suggest(name, Object.keys(CLIENTS))}`,
  )
}

export const firstText = (...values: (Json | undefined)[]) =>
  values.find((value): value is string => typeof value === 'string' && value !== '')

/** Claude Code passes on a background task's report as a prompt, though nobody typed it. */
const RELAYED = /<(?:task-notification|teammate-message|channel)\b/

export function readEvent(client: Client, event: Json): HookEvent {
  if (!isJsonObject(event) || typeof event.hook_event_name !== 'string')
    throw new InterlockError('invalid', 'The event has no "hook_event_name".')
  const name = event.hook_event_name
  const kind = Object.hasOwn(client.events, name) ? client.events[name] : undefined
  const session = firstText(event.conversation_id, event.session_id) ?? ''
  switch (kind) {
    case 'before': {
      const canAsk = client.prompt?.modes.includes(firstText(event.permission_mode) ?? 'default') ?? false
      return { kind, use: toolUseIn(event, session), canAsk }
    }
    case 'after': {
      const response = event.tool_response ?? event.tool_output ?? event.error ?? event.error_message ?? ''
      const isError = name.endsWith('Failure') || (isJsonObject(response) && Boolean(response.error))
      const output = typeof response === 'string' ? response : writeJson(response)
      return { kind, use: toolUseIn(event, session), output, isError }
    }
    case 'prompt': {
      const words = firstText(event.prompt)
      return { kind, session, words: event.agent_id || RELAYED.test(words ?? '') ? undefined : words }
    }
    case 'stop':
      return { kind, session }
    default:
      // Silence would permit a call that came under another client's name for the event.
      if (/^(?:pre|before)(?:tool(?:use)?|shell\w+|mcp\w+|readfile)$/i.test(name))
        throw new InterlockError('invalid', `This hook does not take the event "${name}". Install it again.`)
      return { kind: 'other' }
  }
}

function toolUseIn(event: JsonObject, session: string): ToolUse {
  const { tool_name: name, tool_input: input, workspace_roots: roots } = event
  const cwd = firstText(event.cwd, Array.isArray(roots) ? roots[0] : undefined)
  if (typeof name !== 'string' || !isJsonObject(input) || !cwd)
    throw new InterlockError('invalid', 'The event needs "tool_name", "tool_input" and "cwd".')
  const id = firstText(event.tool_use_id) ?? canonicalJson(input)
  return { session, id: `${name}\n${id}`, name, input, cwd, mcp: mcpToolOf(name, event.mcp_context) }
}

function mcpToolOf(name: string, context: Json | undefined): ToolUse['mcp'] {
  if (isJsonObject(context)) return { server: String(context.server_name), tool: String(context.tool_name) }
  if (name.startsWith('MCP:')) return { tool: name.slice('MCP:'.length) }
  const [prefix, server, ...tool] = name.split('__')
  return prefix === 'mcp' ? { server, tool: tool.join('__') } : undefined
}
