import type { Json, JsonObject } from '../../base/json.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import type { ListKind } from '../../upstreams/mcp/features.js'
import type { Caller, Notice } from '../../upstreams/upstream.js'

export type ToolReply =
  /** `text` is the same result as JSON, when that is already at hand. */
  { result: JsonObject; text?: string } | { error: { code: number; message: string; data?: Json } }

/** Resources, prompts and completion, as one token sees them. */
export interface FeatureAccess {
  offers(capability: ListKind | 'completions'): boolean
  /** Answers the MCP request of that name. */
  use(method: string, params: JsonObject, caller: Caller): Promise<ToolReply>
  /** Whether the token may hear of this change at all. */
  hears(upstream: string, notice: Notice): boolean
  /** Each way in which the client can have written an upstream's URI. */
  spellingsOf(upstream: string, uri: string): string[]
}

/** Held calls as MCP tasks. */
export interface TaskAccess {
  /** Calls the tool, and gives a task only if the call is held. */
  call(name: string, args: JsonObject, caller: Caller): Promise<ToolReply>
  poll(id: string): Promise<JsonObject>
  cancel(id: string): Promise<void>
  /** Throws unless the task is this token's to see. */
  check(id: string): void
}

/** What one verified token can see and do. */
export interface McpAccess {
  /** The same for every token of one task. A cancellation reaches only calls made under its own key. */
  key: string
  /** When the token expires, in epoch milliseconds. A stream of notifications ends then. */
  expiresAt: number
  /** Throws once it has been revoked, ended or stopped, or there is no telling. Its streams end then too. */
  checkStillGood(): void
  /** Whether any upstream may put questions to its callers. */
  mayBeAsked: boolean
  listTools(): ToolDefinition[]
  inputSchemaOf(name: string): JsonObject | undefined
  callTool(name: string, args: JsonObject, caller: Caller): Promise<ToolReply>
  features(): FeatureAccess
  tasks(): TaskAccess
}

/** All that the MCP endpoint needs from the rest of Interlock. */
export interface McpBackend {
  /** This node's id, when there may be others. */
  node?: string
  /** Rejects with an `unauthenticated` error for a missing, expired or forged token. */
  authenticate(token: string | undefined): Promise<McpAccess>
  /** Tells of a change to what is pinned or permitted. Returns the way to stop listening. */
  onToolsChanged(listener: () => void): () => void
  onNotice(listener: (upstream: string, notice: Notice) => void): () => void
}
