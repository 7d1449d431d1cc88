import { createRequire } from 'node:module'
import { formatDuration } from '../base/duration.js'
import { messageOf } from '../base/errors.js'
import { type Json, type JsonObject, writeJson } from '../base/json.js'
import { META, MODERN_VERSION, RPC_ERROR } from '../base/mcp.js'
import { progressOf, readMessage, replyIdAtEdges } from './messages.js'
import {
  type Delivery,
  type Failure,
  REPLY_TOO_LARGE,
  type Transport,
  type TransportEvents,
} from './transport.js'
import type { Caller, UpstreamOutcome } from './upstream.js'

export const CLIENT_INFO = {
  name: 'interlock',
  version: String(createRequire(import.meta.url)('../../package.json').version),
}
const MODERN_META_MEMBERS = writeJson({
  [META.protocolVersion]: MODERN_VERSION,
  [META.clientInfo]: CLIENT_INFO,
  [META.clientCapabilities]: {},
}).slice(1, -1)
const OPENING_METHODS = new Set(['server/discover', 'initialize'])

export interface RequestOptions {
  /** Absent for a subscription. */
  timeoutMs?: number
  caller?: Caller
  headers?: Record<string, string> | undefined
}

export interface RpcListener {
  onNotification(method: string): void
  /** The connection should take no new requests. */
  onLost(reason: string): void
  log(line: string): void
}

interface Pending {
  method: string
  delivery: Delivery
  caller: Caller | undefined
  timer: NodeJS.Timeout | undefined
  stopListening: (() => void) | undefined
  resolve(outcome: UpstreamOutcome): void
}

/** JSON-RPC over one transport: ids, time-outs, cancellation, progress, and whose reply is whose. */
export class RpcClient {
  /** Set once nothing more can be sent. */
  closedReason: string | undefined
  readonly #pending = new Map<Json | undefined, Pending>()
  #lastId = 0
  #transport: Transport | undefined

  private constructor(private readonly listener: RpcListener) {}

  static async over(
    open: (events: TransportEvents) => Promise<Transport>,
    listener: RpcListener,
  ): Promise<RpcClient> {
    const rpc = new RpcClient(listener)
    rpc.#transport = await open(rpc.#events)
    return rpc
  }

  get transport(): Transport {
    return this.#transport as Transport
  }

  /** Any MCP request. `params` holds no `_meta`: that is written here. */
  request(method: string, params: JsonObject, options: RequestOptions): Promise<UpstreamOutcome> {
    const { timeoutMs, caller, headers } = options
    const refusal = this.closedReason ?? caller?.cancellation.reason
    if (refusal !== undefined) return Promise.resolve({ status: 'unsent', reason: refusal })
    const id = ++this.#lastId
    const paramsText = this.#withMeta(writeJson(params), caller?.onProgress && id)
    const text = `{"jsonrpc":"2.0","id":${id},"method":"${method}","params":${paramsText}}`
    return new Promise((resolve) => {
      this.#pending.set(id, {
        method,
        caller,
        resolve,
        delivery: this.transport.send({ id, method, params, text, headers }),
        timer: timeoutMs === undefined ? undefined : setTimeout(this.#timeOut, timeoutMs, id, timeoutMs),
        stopListening: caller?.cancellation.onCancel((reason) => this.#giveUp(id, reason)),
      })
    })
  }

  notify(method: string, params?: JsonObject): Promise<void> {
    const text = writeJson({ jsonrpc: '2.0', method, params })
    return new Promise((resolve) => this.transport.send({ method, text }, resolve))
  }

  async close(reason: string): Promise<void> {
    for (const id of this.#pending.keys()) this.#giveUp(id, reason)
    this.closedReason ??= reason
    await this.transport.close()
  }

  readonly #events: TransportEvents = {
    onMessage: (text, requestId) => {
      try {
        this.#receive(text, requestId)
      } catch (error) {
        this.listener.log(`A message from the server could not be handled: ${messageOf(error)}`)
      }
    },
    onFailure: (id, failure) => this.#fail(id, failure),
    onOversized: (head, tail) => {
      this.listener.log(`Skipped a message. ${REPLY_TOO_LARGE}`)
      this.#fail(replyIdAtEdges(head, tail), { status: 'unknown', reason: REPLY_TOO_LARGE })
    },
    onStale: (reason) => this.listener.onLost(reason),
    onClosed: (reason) => {
      this.closedReason ??= reason
      for (const id of this.#pending.keys()) this.#giveUp(id, reason)
      this.listener.onLost(reason)
    },
    log: (line) => this.listener.log(line),
  }

  #withMeta(paramsText: string, progressToken: number | undefined): string {
    let meta = this.transport.version === MODERN_VERSION ? MODERN_META_MEMBERS : ''
    if (progressToken !== undefined) meta += `${meta && ','}"progressToken":${progressToken}`
    if (meta === '') return paramsText
    return `${paramsText.slice(0, -1)}${paramsText === '{}' ? '' : ','}"_meta":{${meta}}}`
  }

  #receive(text: string, requestId: number | undefined): void {
    const message = readMessage(text)
    // What comes on one request's stream cannot speak for another request.
    const isOwn = (id: Json | undefined) => requestId === undefined || id === requestId
    if (message.kind === 'reply') {
      if (isOwn(message.id)) this.#take(message.id, message.outcome)?.delivery.finish()
    } else if (message.kind === 'request') this.#answer(message.id, message.method)
    else if (message.kind === 'unreadable') {
      const id = requestId ?? replyIdAtEdges(text, text)
      if (id === undefined) this.listener.log(`Skipped output that is not MCP: ${text}`)
      else this.#fail(id, { status: 'unknown', reason: `The reply is unreadable. ${message.cause}` })
    } else if (message.method === 'notifications/progress') {
      const { progressToken } = message.params
      const progress = progressOf(message.params)
      if (progress && isOwn(progressToken)) this.#pending.get(progressToken)?.caller?.onProgress?.(progress)
    } else if (message.method === 'notifications/cancelled') {
      const id = message.params.requestId
      if (this.#pending.get(id)?.method !== 'subscriptions/listen') return
      this.#fail(id, { status: 'unknown', reason: 'The server ended the subscription.' })
    } else this.listener.onNotification(message.method)
  }

  #answer(id: Json, method: string): void {
    const error = { code: RPC_ERROR.methodNotFound, message: 'Method not found' }
    this.transport.send({
      text: writeJson({ jsonrpc: '2.0', id, ...(method === 'ping' ? { result: {} } : { error }) }),
    })
  }

  #take(id: Json | undefined, outcome: UpstreamOutcome): Pending | undefined {
    const pending = this.#pending.get(id)
    if (!pending) return undefined
    this.#pending.delete(id)
    clearTimeout(pending.timer)
    pending.stopListening?.()
    pending.resolve(outcome)
    return pending
  }

  #fail(id: Json | undefined, failure: Failure): void {
    this.#take(id, failure)?.delivery.abandon()
  }

  readonly #timeOut = (id: number, timeoutMs: number): void =>
    this.#giveUp(id, `The server did not answer within ${formatDuration(timeoutMs)}.`)

  #giveUp(id: Json | undefined, reason: string): void {
    const pending = this.#pending.get(id)
    if (!pending) return
    const { mayHaveArrived } = pending.delivery
    this.#fail(id, { status: mayHaveArrived ? 'unknown' : 'unsent', reason })
    const isCancelledByClosing = this.transport.hasReplyStreams && this.transport.version === MODERN_VERSION
    if (mayHaveArrived && !isCancelledByClosing && !OPENING_METHODS.has(pending.method)) {
      // The reason stays here: it may be an agent's text, which no rule has seen.
      void this.notify('notifications/cancelled', { requestId: id as number })
    }
  }
}
