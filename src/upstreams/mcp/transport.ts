import type { JsonObject } from '../../base/json.js'
import type { UpstreamOutcome } from '../upstream.js'

export const MAX_REPLY_BYTES = 64 * 1024 * 1024
export const REPLY_TOO_LARGE = `The reply is larger than the limit of ${MAX_REPLY_BYTES / 1024 / 1024} MiB.`
/** Above the limit on calls, so that each has room for its cancellation. */
export const MAX_OPEN_MESSAGES = 4096
export const TOO_MANY_MESSAGES = `More than ${MAX_OPEN_MESSAGES} messages are waiting for the upstream.`

export type Failure = Extract<UpstreamOutcome, { reason: string }>

export interface Outgoing {
  text: string
  method?: string
  /** Present on a request. */
  id?: number
  params?: JsonObject
  headers?: Record<string, string> | undefined
}

export interface Delivery {
  /** False as long as no byte of the message has left this process. */
  readonly mayHaveArrived: boolean
  /** Withdraws the message if it has not left, and closes its reply stream if it has one. */
  abandon(): void
  /** The reply has come. */
  finish(): void
}

export interface StreamListener {
  onOpen(): void
  onEnd(): void
}

/** Moves messages and knows nothing of their meaning. No event fires before `send` has returned. */
export interface Transport {
  /** `onDone` fires when later messages can no longer overtake this one. */
  send(message: Outgoing, onDone?: () => void): Delivery
  /** Opens the channel on which a legacy server speaks unasked, where that is a channel of its own. */
  openServerStream?(listener: StreamListener): void
  /** The revision that later messages are in; undefined for `initialize`. */
  version: string | undefined
  /** Whether a modern server takes `abandon` as a cancellation. */
  readonly hasReplyStreams: boolean
  /** Whether the server is a process of ours, or has given a session. */
  readonly keepsState: boolean
  close(): Promise<void>
}

export interface TransportEvents {
  /** `requestId` is set when the message came on that request's own stream. */
  onMessage(text: string, requestId?: number): void
  /** No reply will come. It means nothing for a request that has had one. */
  onFailure(requestId: number, failure: Failure): void
  /** A message past the limit was dropped from a shared channel. */
  onOversized(head: string, tail: string): void
  /** New requests need a new connection, but those under way may still be answered. */
  onStale(reason: string): void
  /** Nothing more will arrive. */
  onClosed(reason: string): void
  log(line: string): void
}
