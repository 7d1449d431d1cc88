import { Pool } from 'undici'
import { encodeHeaderValue, MODERN_VERSION } from '../../base/mcp.js'
import { SERVER_SAID, type UpstreamSpec } from '../upstream.js'
import { HttpExchange } from './http-exchange.js'
import { readMessage } from './messages.js'
import {
  type Delivery,
  type Failure,
  MAX_OPEN_MESSAGES,
  type Outgoing,
  type StreamListener,
  TOO_MANY_MESSAGES,
  type Transport,
  type TransportEvents,
} from './transport.js'

/** For messages that get no reply, which no caller is timing. */
const ONE_WAY_TIMEOUT_MS = 10_000
const FAREWELL_TIMEOUT_MS = 1000
/** Statuses that turn a request away before it is run. Any other leaves that open. */
const REFUSALS = new Set([307, 308, 401, 403, 404, 405, 406, 413, 415, 429])
const NO_REPLY: Failure = { status: 'unknown', reason: 'The response ended without a reply to the request.' }

export class HttpTransport implements Transport {
  version: string | undefined
  readonly hasReplyStreams = true
  readonly #pool: Pool
  readonly #path: string
  readonly #configuredHeaders: Record<string, string>
  readonly #bearer: UpstreamSpec['bearer']
  #sessionId: string | undefined
  #openPosts = 0

  constructor(
    spec: Extract<UpstreamSpec, { kind: 'http' }>,
    private readonly events: TransportEvents,
  ) {
    const url = new URL(spec.url)
    this.#pool = new Pool(url.origin, { headersTimeout: 0, bodyTimeout: 0 })
    this.#path = url.pathname + url.search
    this.#bearer = spec.bearer
    const headers = Object.entries(spec.headers)
    this.#configuredHeaders = Object.fromEntries(headers.map(([name, value]) => [name.toLowerCase(), value]))
  }

  get keepsState(): boolean {
    return this.#sessionId !== undefined
  }

  send(message: Outgoing, onDone?: () => void): Delivery {
    const { id } = message
    const token = this.#bearer?.token
    const exchange = new HttpExchange({
      onResponse: (headers) => {
        if (message.method === 'initialize') this.#sessionId = headers['mcp-session-id']?.toString()
      },
      onMessage: (text) => {
        if (id !== undefined) this.events.onMessage(text, id)
      },
      onEnd: (end) => {
        this.#openPosts--
        onDone?.()
        if ('status' in end && end.status === 401) this.#bearer?.onRefused(token)
        if (id === undefined) return
        if ('status' in end) return this.#onResponseEnd(id, end.status, end.body)
        this.events.onFailure(id, {
          status: exchange.mayHaveArrived ? 'unknown' : 'unsent',
          reason: end.fault,
        })
        if (end.neverConnected) this.events.onStale(end.fault)
      },
    })
    const timeoutMs = id === undefined ? ONE_WAY_TIMEOUT_MS : 0
    const request = {
      method: 'POST',
      path: this.#path,
      headers: this.#postHeaders(message),
      body: message.text,
      headersTimeout: timeoutMs,
      bodyTimeout: timeoutMs,
    }
    if (++this.#openPosts > MAX_OPEN_MESSAGES) exchange.onResponseError(null, new Error(TOO_MANY_MESSAGES))
    else this.#pool.dispatch(request, exchange)
    return exchange
  }

  openServerStream(listener: StreamListener): void {
    const exchange = new HttpExchange({
      onResponse: (_, isEventStream) => (isEventStream ? listener.onOpen() : exchange.abandon()),
      onMessage: (text) => this.events.onMessage(text),
      onEnd: () => listener.onEnd(),
    })
    this.#pool.dispatch(
      { method: 'GET', path: this.#path, headers: this.#headers('text/event-stream') },
      exchange,
    )
  }

  async close(): Promise<void> {
    if (this.#sessionId !== undefined) {
      const signal = AbortSignal.timeout(FAREWELL_TIMEOUT_MS)
      const farewell = this.#pool.request({
        method: 'DELETE',
        path: this.#path,
        headers: this.#headers('*/*'),
        signal,
      })
      // Ending the session is a courtesy, which a server may refuse. The signal does not cover connecting.
      await new Promise((resolve) => {
        signal.addEventListener('abort', resolve)
        farewell.then(({ body }) => body.dump()).then(resolve, resolve)
      })
    }
    await this.#pool.destroy()
  }

  #headers(accept: string): Record<string, string> {
    const headers: Record<string, string> = { ...this.#configuredHeaders, accept }
    if (this.#bearer) headers.authorization = `Bearer ${this.#bearer.token}`
    if (this.version !== undefined) headers['mcp-protocol-version'] = this.version
    if (this.#sessionId !== undefined) headers['mcp-session-id'] = this.#sessionId
    return headers
  }

  #postHeaders({ method, params, headers: mirrored }: Outgoing): Record<string, string> {
    const headers = this.#headers('application/json, text/event-stream')
    headers['content-type'] = 'application/json'
    if (this.version !== MODERN_VERSION || method === undefined) return headers
    headers['mcp-method'] = method
    const name = params?.name ?? params?.uri
    if (typeof name === 'string') headers['mcp-name'] = encodeHeaderValue(name)
    return Object.assign(headers, mirrored)
  }

  #onResponseEnd(id: number, status: number, body: string): void {
    if (status < 300) return void this.events.onFailure(id, NO_REPLY)
    const reply = readMessage(body)
    const error = reply.kind === 'reply' && reply.outcome.status === 'rejected' && reply.outcome.error
    const isSessionGone = status === 404 && this.#sessionId !== undefined
    if (error && reply.id === id && !isSessionGone) return void this.events.onMessage(body, id)

    const detail = error ? ` ${SERVER_SAID} ${error.message}` : ''
    const redirect = status < 400 ? ' Redirects are not followed: configure the final URL.' : ''
    const reason = `The server answered with HTTP status ${status}.${redirect}${detail}`
    const wasRefused = REFUSALS.has(status) || (status === 400 && error)
    this.events.onFailure(id, { status: wasRefused ? 'unsent' : 'unknown', reason })
    // Many servers say 400 for a session that they have forgotten.
    if (isSessionGone || (status === 400 && this.#sessionId !== undefined)) this.events.onStale(reason)
  }
}
