import type { Cancellation } from '../base/cancellation.js'
import type { Json, JsonObject } from '../base/json.js'
import type { ToolDefinition } from '../contracts/contract.js'
import type { Bearer } from './oauth/bearer.js'

export interface Person {
  tenant: string
  principal: string
}

export type UpstreamSpec = { name: string; timeoutMs: number; bearer?: Bearer } & (
  | { kind: 'stdio'; command: string; args: string[]; env: Record<string, string>; cwd: string }
  | { kind: 'http'; url: string; headers: Record<string, string> }
)

export interface Progress {
  progress: number
  total?: number
  message?: string
}

/** The reason for a cancellation that may be no more than a broken connection. */
export const DISCONNECTED = 'The caller disconnected.'

/** The one who waits for a call. */
export interface Caller {
  cancellation: Cancellation
  /**
   * Fires when the caller disconnects before the reply. Before MCP 2026-07-28 that does not cancel a running
   * call, but a held call must not start after it.
   */
  gone?: Cancellation
  /** Calls with the same key are one call. */
  idempotencyKey?: string
  /** Present when the caller asked for progress. */
  onProgress?: (progress: Progress) => void
}

export type UpstreamOutcome =
  /** `text` is the result's JSON as it arrived, so that a large one is never written out again. */
  | { status: 'answered'; result: JsonObject; text: string }
  /** The upstream replied with a protocol error. */
  | { status: 'rejected'; error: { code: number; message: string; data?: Json } }
  /** The call certainly did not reach the upstream. */
  | { status: 'unsent'; reason: string }
  /** The call may have run: a time-out, a cancellation, a lost connection or an unreadable reply. */
  | { status: 'unknown'; reason: string }

export interface Upstream {
  listTools(): Promise<ToolDefinition[]>
  /** Never rejects, and never sends a call twice. */
  call(tool: string, args: JsonObject, caller: Caller, who?: Person): Promise<UpstreamOutcome>
  close(): Promise<void>
}

export interface UpstreamObserver {
  /**
   * The upstream's tools, at every connection and whenever it says that they changed. It is called before
   * any call is sent on a new connection.
   */
  onTools(tools: ToolDefinition[]): void
  /** Whether the tool may still be called; asked at the last moment before sending. */
  offers(tool: string): boolean
  /** One line for the operator: noise on the child's output, a lost connection. */
  log(line: string): void
}
