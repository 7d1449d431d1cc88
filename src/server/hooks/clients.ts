import { homedir } from 'node:os'
import { InterlockError } from '../../base/errors.js'
import { canonicalJson, isJsonObject, type Json, type JsonObject, writeJson } from '../../base/json.js'
import { suggest } from '../../base/suggest.js'
import { originalOf } from '../../containment/ticket.js'
import { type Attached, attachedByCursor, attachedByGemini, mentionedIn } from './attachments.js'
import { meantByCursor } from './cursor.js'
import { isFilledInByGemini } from './custom-commands.js'
import { type Prompt, readPrompt } from './prompts.js'
import { withoutSummary } from './summaries.js'

export interface ToolUse {
  /** A subagent's is its own, since it may go on after its parent's turn has ended. */
  session: string
  /** The same before and after one call. */
  id: string
  name: string
  input: JsonObject
  cwd: string
  mcp?: { server?: string; tool: string }
  /** Set where a command would not run in a POSIX shell. */
  shell?: 'powershell'
  /** Whether the client is asking about a part of a call that it has asked about. */
  isNested: boolean
}

export type HookEvent =
  | { kind: 'before'; use: ToolUse; canAsk: boolean }
  /** `verbatim` is given where a model wrote part of the output, and is the rest. */
  | { kind: 'after'; use: ToolUse; output: string; verbatim?: string; isError: boolean }
  | ({ kind: 'prompt'; session: string; cwd: string; attached?: Attached; transcript?: string } & Prompt)
  /** `source` says whether the conversation is new, resumed, cleared or compacted. Cursor does not say. */
  | { kind: 'start'; session: string; cwd: string; source?: string }
  | { kind: 'stop'; session: string }
  | { kind: 'other' }

/** One coding client's dialect. */
export interface Client {
  events: Record<string, Exclude<HookEvent['kind'], 'other'>>
  /** The reply that leaves the call to the client's own permissions. */
  silence: string
  /** In place of `silence`, for the events whose reply must say that the client may go on. */
  assents?: Partial<Record<HookEvent['kind'], string>>
  refuse(reason: string): string
  /** The reply to a prompt that shows the person a message. */
  tell?(message: string): string
  /** The reply that has the client make the call with this input instead. */
  rewrite(input: JsonObject): string
  /** Whether its shell stays in the folder where a command ended. */
  keepsFolder?: boolean
  /** The call that the client will really make, where that is not the one that it reports. */
  meant?(name: string, input: Json): [string, Json] | undefined
  attached?(prompt: string, cwd: string, event: JsonObject): Attached
  /** Whether the client has put text in the prompt that cannot be told from the person's. */
  isFilledIn?(prompt: string, cwd: string, event: JsonObject): boolean
  /** The client's own permission prompt, and the modes in which it surely reaches a person. */
  prompt?: { modes: readonly string[]; ask(reason: string, updatedInput?: JsonObject): string }
}

const permission =
  (permissionDecision: string) => (permissionDecisionReason?: string, updatedInput?: JsonObject) =>
    writeJson({
      hookSpecificOutput: {
        hookEventName: 'PreToolUse',
        permissionDecision,
        permissionDecisionReason,
        updatedInput,
      },
    })

const tell = (systemMessage: string) => writeJson({ systemMessage })

const claudeLike: Client = {
  events: {
    PreToolUse: 'before',
    PostToolUse: 'after',
    SessionStart: 'start',
    UserPromptSubmit: 'prompt',
    Stop: 'stop',
    SubagentStop: 'stop',
  },
  silence: '',
  refuse: permission('deny'),
  tell,
  rewrite: (input) => permission('allow')(undefined, input),
}

/** Codex takes such a line for its patch tool. Nothing may follow the here-document's first end. */
function patchInShell(name: string, input: Json): [string, Json] | undefined {
  const command = isJsonObject(input) ? input.command : ''
  const [first = '', ...lines] = String(command).trimEnd().split('\n')
  const end = /^apply_patch <<'(\w+)'$/.exec(first)?.[1]
  if (name !== 'Bash' || !end || lines.indexOf(end) !== lines.length - 1) return undefined
  return ['apply_patch', { command: lines.slice(0, -1).join('\n') }]
}

export const CLIENTS = {
  'claude-code': {
    ...claudeLike,
    events: { ...claudeLike.events, PostToolUseFailure: 'after' },
    attached: mentionedIn,
    keepsFolder: true,
    // In the modes `plan` and `auto`, a model may answer in the person's place.
    prompt: { modes: ['default', 'acceptEdits'], ask: permission('ask') },
  },
  codex: { ...claudeLike, meant: patchInShell },
  cursor: {
    events: {
      preToolUse: 'before',
      postToolUse: 'after',
      postToolUseFailure: 'after',
      sessionStart: 'start',
      beforeSubmitPrompt: 'prompt',
      stop: 'stop',
    },
    // With `failClosed`, a reply that is not JSON counts as a failure.
    silence: '{}',
    assents: { before: writeJson({ permission: 'allow' }), prompt: writeJson({ continue: true }) },
    refuse: (reason) => writeJson({ permission: 'deny', user_message: reason, agent_message: reason }),
    rewrite: (input) => writeJson({ permission: 'allow', updated_input: input }),
    meant: meantByCursor,
    keepsFolder: true,
    attached: attachedByCursor,
  },
  gemini: {
    events: {
      BeforeTool: 'before',
      AfterTool: 'after',
      SessionStart: 'start',
      BeforeAgent: 'prompt',
      AfterAgent: 'stop',
    },
    silence: '',
    refuse: (reason) => writeJson({ decision: 'deny', reason }),
    rewrite: (input) => writeJson({ hookSpecificOutput: { hookEventName: 'BeforeTool', tool_input: input } }),
    tell,
    attached: attachedByGemini,
    isFilledIn: isFilledInByGemini,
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

/** Cursor also runs the hooks in Claude Code's settings. Its events' names begin with a small letter. */
export const senderOf = (hook: ClientName, event: Json): ClientName =>
  hook === 'claude-code' && isJsonObject(event) && /^[a-z]/.test(firstText(event.hook_event_name) ?? '')
    ? 'cursor'
    : hook

/** The client as it must be answered for this kind of event. */
export const answering = (client: Client, { kind }: HookEvent): Client => ({
  ...client,
  silence: client.assents?.[kind] ?? client.silence,
})

export const firstText = (...values: (Json | undefined)[]) =>
  values.find((value): value is string => typeof value === 'string' && value !== '')

export function readEvent(client: Client, event: Json, isAttended: boolean): HookEvent {
  if (!isJsonObject(event) || typeof event.hook_event_name !== 'string')
    throw new InterlockError('invalid', 'The event has no "hook_event_name".')
  const name = event.hook_event_name
  const kind = Object.hasOwn(client.events, name) ? client.events[name] : undefined
  const subagent = firstText(event.agent_id)
  const session = `${firstText(event.conversation_id, event.session_id) ?? ''}\n${subagent ?? ''}`
  switch (kind) {
    case 'before': {
      const canAsk = client.prompt?.modes.includes(firstText(event.permission_mode) ?? 'default') ?? false
      return { kind, use: toolUseIn(client, event, session), canAsk: canAsk && isAttended }
    }
    case 'after': {
      // Cursor reports a refused call too, and that brought nothing in.
      if (event.failure_type === 'permission_denied') return { kind: 'other' }
      const response = event.tool_response ?? event.tool_output ?? event.error ?? event.error_message ?? ''
      const isError = name.endsWith('Failure') || (isJsonObject(response) && Boolean(response.error))
      const output = typeof response === 'string' ? response : writeJson(response)
      const use = toolUseIn(client, event, session)
      return { kind, use, output, verbatim: withoutSummary(use, response), isError }
    }
    case 'prompt': {
      const [text, cwd] = [firstText(event.prompt) ?? '', cwdOf(event) ?? '/']
      const attached = client.attached?.(text, cwd, event)
      const prompt = client.isFilledIn?.(text, cwd, event)
        ? { heard: text }
        : readPrompt(text, subagent !== undefined)
      return { kind, session, cwd, attached, transcript: firstText(event.transcript_path), ...prompt }
    }
    case 'start':
      return { kind, session, cwd: cwdOf(event) ?? '/', source: firstText(event.source) }
    case 'stop':
      return { kind, session }
    default:
      // Silence would permit a call that came under another client's name for the event.
      if (/^(?:pre|before)(?:tool(?:use)?|shell\w+|mcp\w+|readfile)$/i.test(name))
        throw new InterlockError('invalid', `This hook does not take the event "${name}". Install it again.`)
      return { kind: 'other' }
  }
}

/** Cursor often names only its workspace, as `/c:/…` on Windows. A window with no folder works in the home folder. */
function cwdOf({ cwd, workspace_roots: roots }: JsonObject): string | undefined {
  const given = firstText(cwd, Array.isArray(roots) ? (roots[0] ?? homedir()) : undefined)
  return process.platform === 'win32' ? given?.replace(/^\/(?=[a-z]:)/i, '') : given
}

function toolUseIn(client: Client, event: JsonObject, session: string): ToolUse {
  const { tool_name: reported, tool_input: given = null } = event
  const cwd = cwdOf(event)
  const [name, input] = (typeof reported === 'string' && client.meant?.(reported, given)) || [reported, given]
  if (typeof name !== 'string' || !isJsonObject(input) || !cwd)
    throw new InterlockError('invalid', 'The event needs "tool_name", "tool_input" and "cwd".')
  // On Windows, only Claude Code's Bash is Bash. Codex gives that name to PowerShell.
  const isBash = process.platform !== 'win32' || client === CLIENTS['claude-code']
  const parent = firstText(event.parent_tool_use_id)
  // A report has the command as it was rewritten to run in the sandbox.
  const asked = typeof input.command === 'string' ? { ...input, command: originalOf(input.command) } : input
  const id = `${name}\n${parent ?? firstText(event.tool_use_id) ?? canonicalJson(asked)}`
  return {
    session,
    id,
    name,
    input,
    cwd,
    mcp: mcpToolOf(name, event.mcp_context),
    shell: name === 'PowerShell' || !isBash ? 'powershell' : undefined,
    isNested: parent !== undefined,
  }
}

function mcpToolOf(name: string, context: Json | undefined): ToolUse['mcp'] {
  if (isJsonObject(context)) return { server: String(context.server_name), tool: String(context.tool_name) }
  if (name.startsWith('MCP:')) return { tool: name.slice('MCP:'.length) }
  const [prefix, server, ...tool] = name.split('__')
  return prefix === 'mcp' ? { server, tool: tool.join('__') } : undefined
}
