import type { Cancellation } from '../base/cancellation.js'
import type { Json, JsonObject } from '../base/json.js'
import type { ToolDefinition } from '../contracts/contract.js'
import type { ListKind } from './mcp/features.js'
import type { Bearer } from './oauth/bearer.js'

export interface Person {
  tenant: string
  principal: string
}

/** `choices` is elicitation whose every field is a yes or no, or one of a list. */
export type QuestionKind = 'choices' | 'elicitation' | 'sampling' | 'roots'

export interface McpOptions {
  /** The lists that are reported with the tools, to be pinned like them. */
  pin?: readonly ListKind[]
  mayAsk?: readonly QuestionKind[]
  shared?: boolean
}

export type UpstreamSpec = McpOptions & { name: string; timeoutMs: number; bearer?: Bearer } & (
    | { kind: 'stdio'; command: string; args: string[]; env: Record<string, string>; cwd: string }
    | { kind: 'http'; url: string; headers: Record<string, string> }
  )

export interface Progress {
  progress: number
  total?: number
  message?: string
}

/** Stands before a server's own words in the reason for a failure, which makes the reason untrusted input. */
export const SERVER_SAID = 'The server said:'

/** The reason for a cancellation that may be no more than a broken connection. */
export const DISCONNECTED = 'The caller disconnected.'

/** What an upstream can say to an MCP client during its call. */
export interface Dialogue {
  /** What the client has declared, if that is known. */
  readonly capabilities: JsonObject | undefined
  /** Undefined when the client wants no log messages. */
  readonly logLevel: string | undefined
  log(entry: JsonObject): void
  /** Resolves with an answer under each question's key. */
  ask(questions: JsonObject): Promise<JsonObject>
}

/** A change that a server announced. It holds no text but a URI that was subscribed to. */
export type Notice = ({ list: ListKind } | { uri: string }) & {
  /** The key of the principal on whose own connection it came. */
  owner?: string
}

/** The one who waits for a call. */
export interface Caller {
  cancellation: Cancellation
  /**
   * Fires when the caller disconnects before the reply. Before MCP 2026-07-28 that does not cancel a running
   * call, but a held call must not start after it.
   */
  gone?: Cancellation
  /** The W3C trace that the call is part of. */
  traceparent?: string
  /** Calls with the same key are one call. */
  idempotencyKey?: string
  /** Present when the caller asked for progress. */
  onProgress?: (progress: Progress) => void
  dialogue?: Dialogue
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
  /** Whether it is a process or a session, in which a caller can leave things. Null until that is known. */
  readonly keepsState?: boolean | null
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
  onNotice?(notice: Notice): void
  /** One line for the operator: noise on the child's output, a lost connection. */
  log(line: string): void
  /** Hides the secrets that calls have carried, before a line is cut to length for `log`. */
  hide?(text: string): string
}
