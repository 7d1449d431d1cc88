import { createRequire } from 'node:module'
import { formatDuration } from '../../base/duration.js'
import { messageOf } from '../../base/errors.js'
import { InFlight } from '../../base/in-flight.js'
import { type Json, type JsonObject, writeJson } from '../../base/json.js'
import { META, MODERN_VERSION, RPC_ERROR } from '../../base/mcp.js'
import { LARGE_CHARS } from '../../base/pieces.js'
import type { Caller, McpOptions, UpstreamOutcome } from '../upstream.js'
import { type Incoming, progressOf, readLargeReply, readMessage, replyIdAtEdges } from './messages.js'
import { askCaller, capabilitiesFor } from './questions.js'
import {
  type Delivery,
  type Failure,
  REPLY_TOO_LARGE,
  type Transport,
  type TransportEvents,
} from './transport.js'

export const CLIENT_INFO = {
  name: 'interlock',
  version: String(createRequire(import.meta.url)('../../../package.json').version),
}
const modernMeta = (capabilities: JsonObject, logLevel?: string) =>
  writeJson({
    [META.protocolVersion]: MODERN_VERSION,
    [META.clientInfo]: CLIENT_INFO,
    [META.clientCapabilities]: capabilities,
    [META.logLevel]: logLevel,
  }).slice(1, -1)
const PLAIN_META = modernMeta({})
/** A server's requests that may wait for callers at one time. */
const MAX_OPEN_QUESTIONS = 256
const OPENING_METHODS = new Set(['server/discover', 'initialize'])

export interface RequestOptions {
  /** Absent for a subscription. */
  timeoutMs?: number
  caller?: Caller
  headers?: Record<string, string> | undefined
}

export interface RpcListener {
  /** `caller` is the one whose call it belongs to, if that is certain. */
  onNotification(method: string, params: JsonObject, caller: Caller | undefined): void
  /** The connection should take no new requests. */
  onLost(reason: string): void
  log(line: string): void
}

interface Pending {
  id: number
  method: string
  delivery: Delivery
  caller: Caller | undefined
  timer: NodeJS.Timeout | undefined
  stopListening: (() => void) | undefined
  resolve(outcome: UpstreamOutcome | Promise<UpstreamOutcome>): void
}

/** JSON-RPC over one transport: ids, time-outs, cancellation, progress, and whose reply is whose. */
export class RpcClient {
  /** Set once nothing more can be sent. */
  closedReason: string | undefined
  messagesHeard = 0
  readonly #pending = new InFlight<number, Pending>()
  #lastId = 0
  #openQuestions = 0
  #transport: Transport | undefined

  private constructor(
    private readonly listener: RpcListener,
    private readonly options: McpOptions,
  ) {}

  static async over(
    open: (events: TransportEvents) => Promise<Transport>,
    listener: RpcListener,
    options: McpOptions,
  ): Promise<RpcClient> {
    const rpc = new RpcClient(listener, options)
    rpc.#transport = await open(rpc.#events)
    return rpc
  }

  get transport(): Transport {
    return this.#transport as Transport
  }

  /** The capabilities of a legacy session, which outlasts any one caller. */
  get offered(): JsonObject {
    return capabilitiesFor(this.options.mayAsk)
  }

  /** Any MCP request. `params` holds no `_meta`: that is written here. */
  request(method: string, params: JsonObject, options: RequestOptions): Promise<UpstreamOutcome> {
    const { timeoutMs, caller, headers } = options
    const refusal = this.closedReason ?? caller?.cancellation.reason
    if (refusal !== undefined) return Promise.resolve({ status: 'unsent', reason: refusal })
    const id = ++this.#lastId
    const paramsText = this.#withMeta(writeJson(params), id, caller)
    const text = `{"jsonrpc":"2.0","id":${id},"method":"${method}","params":${paramsText}}`
    return new Promise((resolve) => {
      this.#pending.set(id, {
        id,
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
    for (const { id } of this.#pending.values()) this.#giveUp(id, reason)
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
      for (const { id } of this.#pending.values()) this.#giveUp(id, reason)
      this.listener.onLost(reason)
    },
    log: (line) => this.listener.log(line),
  }

  #modernMetaFor(caller: Caller | undefined): string {
    const { mayAsk } = this.options
    const dialogue = caller?.dialogue
    if (!dialogue || (!mayAsk?.length && dialogue.logLevel === undefined)) return PLAIN_META
    return modernMeta(capabilitiesFor(mayAsk, dialogue.capabilities), dialogue.logLevel)
  }

  #withMeta(paramsText: string, id: number, caller: Caller | undefined): string {
    let meta = this.transport.version === MODERN_VERSION ? this.#modernMetaFor(caller) : ''
    if (caller?.onProgress) meta += `${meta && ','}"progressToken":${id}`
    if (meta === '') return paramsText
    return `${paramsText.slice(0, -1)}${paramsText === '{}' ? '' : ','}"_meta":{${meta}}}`
  }

  #receive(text: string, requestId: number | undefined): void {
    // What comes on one request's stream cannot speak for another request.
    const isOwn = (id: Json | undefined) => requestId === undefined || id === requestId
    const largeId = text.length > LARGE_CHARS ? replyIdAtEdges(text, text) : undefined
    if (largeId !== undefined && isOwn(largeId)) {
      this.messagesHeard++
      this.#take(largeId, readLargeReply(text, largeId))?.delivery.finish()
      return
    }
    const message = readMessage(text)
    if (message.kind !== 'unreadable') this.messagesHeard++
    if (message.kind === 'reply') {
      if (isOwn(message.id)) this.#take(message.id, message.outcome)?.delivery.finish()
    } else if (message.kind === 'request') void this.#answer(message, this.#callerOf(requestId))
    else if (message.kind === 'unreadable') {
      const id = requestId ?? replyIdAtEdges(text, text)
      if (id === undefined) this.listener.log(`Skipped output that is not MCP: ${text}`)
      else this.#fail(id, { status: 'unknown', reason: `The reply is unreadable. ${message.cause}` })
    } else if (message.method === 'notifications/progress') {
      const { progressToken } = message.params
      const progress = progressOf(message.params)
      if (progress && isOwn(progressToken)) this.#find(progressToken)?.caller?.onProgress?.(progress)
    } else if (message.method === 'notifications/cancelled') {
      const id = message.params.requestId
      if (this.#find(id)?.method !== 'subscriptions/listen') return
      this.#fail(id, { status: 'unknown', reason: 'The server ended the subscription.' })
    } else this.listener.onNotification(message.method, message.params, this.#callerOf(requestId))
  }

  /** Over stdio nothing says which call a message belongs to, so it must be the only one of a private process. */
  #callerOf(requestId: number | undefined): Caller | undefined {
    if (requestId !== undefined) return this.#pending.get(requestId)?.caller
    if (this.options.shared || !this.transport.keepsState) return undefined
    let only: Caller | undefined
    for (const { caller, method } of this.#pending.values()) {
      if (!caller || method === 'subscriptions/listen') continue
      if (only) return undefined
      only = caller
    }
    return only
  }

  async #answer({ id, method, params }: Incoming & { kind: 'request' }, caller: Caller | undefined) {
    const send = (reply: object) => this.transport.send({ text: writeJson({ jsonrpc: '2.0', id, ...reply }) })
    if (method === 'ping') return send({ result: {} })
    try {
      if (++this.#openQuestions > MAX_OPEN_QUESTIONS) throw new Error('Too many requests are open.')
      const { _meta, ...asked } = params
      const answers = await askCaller({ input: { method, params: asked } }, caller, this.options.mayAsk)
      return send({ result: answers.input })
    } catch (error) {
      return send({ error: { code: RPC_ERROR.methodNotFound, message: messageOf(error) } })
    } finally {
      this.#openQuestions--
    }
  }

  #find(id: Json | undefined): Pending | undefined {
    return typeof id === 'number' ? this.#pending.get(id) : undefined
  }

  #take(id: Json | undefined, outcome: UpstreamOutcome | Promise<UpstreamOutcome>): Pending | undefined {
    const pending = this.#find(id)
    if (!pending) return undefined
    this.#pending.delete(pending.id)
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
    const pending = this.#find(id)
    if (!pending) return
    const { mayHaveArrived } = pending.delivery
    this.#fail(id, { status: mayHaveArrived ? 'unknown' : 'unsent', reason })
    const isCancelledByClosing = this.transport.hasReplyStreams && this.transport.version === MODERN_VERSION
    if (mayHaveArrived && !isCancelledByClosing && !OPENING_METHODS.has(pending.method)) {
      // The reason stays here: it may be an agent's text, which no rule has seen.
      void this.notify('notifications/cancelled', { requestId: pending.id })
    }
  }
}
