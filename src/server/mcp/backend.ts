import type { Json, JsonObject } from '../../base/json.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import type { Caller } from '../../upstreams/upstream.js'

export type ToolReply =
  /** `text` is the same result as JSON, when that is already at hand. */
  { result: JsonObject; text?: string } | { error: { code: number; message: string; data?: Json } }

/** What one verified token can see and do. */
export interface McpAccess {
  /** The same for every token of one task. A cancellation reaches only calls made under its own key. */
  key: string
  /** When the token expires, in epoch milliseconds. A stream of notifications ends then. */
  expiresAt: number
  listTools(): ToolDefinition[]
  callTool(name: string, args: JsonObject, caller: Caller): Promise<ToolReply>
}

/** All that the MCP endpoint needs from the rest of Interlock. */
export interface McpBackend {
  /** Rejects with an `unauthenticated` error for a missing, expired or forged token. */
  authenticate(token: string | undefined): Promise<McpAccess>
  /** Returns the way to stop listening. */
  onToolsChanged(listener: () => void): () => void
}
