import type { IncomingMessage, ServerResponse } from 'node:http'
import { pipeline } from 'node:stream/promises'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { writeJson } from '../../base/json.js'
import { LARGE_CHARS, piecesOf } from '../../base/pieces.js'
import { sendJson } from '../http.js'
import { errorText, onOneLine, type RequestId } from './message.js'

/** Notifications are dropped while a client leaves this much unread. */
const MAX_UNREAD_BYTES = 1024 * 1024
const [EVENT_START, EVENT_END] = ['event: message\ndata: ', '\n\n']
const STREAM_HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-cache, no-transform',
  'x-accel-buffering': 'no',
}

/** The answer to one HTTP request: plain JSON, unless something must be sent first, which makes it a stream. */
export class Reply {
  /** Known once the body has been read. */
  id: RequestId | undefined
  #isEnding = false

  constructor(
    private readonly request: IncomingMessage,
    private readonly response: ServerResponse,
  ) {}

  get canStream(): boolean {
    return /text\/event-stream/i.test(this.request.headers.accept ?? '')
  }

  get isOver(): boolean {
    return this.#isEnding || this.response.writableEnded || this.request.socket.destroyed
  }

  /** Listens on the socket, because a pipelined response hears nothing. Returns the way to stop listening. */
  onDisconnect(listener: () => void): () => void {
    const { socket } = this.request
    socket.on('close', listener)
    return () => socket.off('close', listener)
  }

  notify(text: string): void {
    this.#writeEarly(event(text))
  }

  keepAlive(): void {
    this.#writeEarly(':\n\n')
  }

  /** A text may come in parts, since joining a large one would copy it. */
  result(text: string | string[]): void {
    this.#finish(200, [`{"jsonrpc":"2.0","id":${writeJson(this.id)},"result":`].concat(text, '}'))
  }

  error(status: number, error: Parameters<typeof errorText>[1]): void {
    this.#finish(status, [errorText(this.id, error)])
  }

  /** Acknowledges a notification. */
  accept(): void {
    this.response.writeHead(202, { 'content-length': 0 }).end()
  }

  /** Ends with no answer, as a cancelled request must. */
  end(): void {
    if (this.isOver) return
    this.#startStream()
    this.response.end()
  }

  #startStream(): void {
    if (!this.response.headersSent) this.response.writeHead(200, STREAM_HEADERS)
  }

  #writeEarly(chunk: string): void {
    if (this.isOver || !this.canStream || this.response.writableLength > MAX_UNREAD_BYTES) return
    this.#startStream()
    this.response.write(chunk)
  }

  #finish(status: number, parts: string[]): void {
    if (this.isOver) return
    const { response } = this
    const isStream = response.headersSent
    if (parts.some(({ length }) => length > LARGE_CHARS)) {
      this.#isEnding = true
      if (!isStream) response.writeHead(status, { 'content-type': 'application/json' })
      // It fails only when the client has gone.
      pipeline(inTurns(parts, isStream), response).catch(() => {})
    } else if (isStream) response.end(event(parts.join('')))
    else sendJson(response, status, parts.join(''))
  }
}

async function* inTurns(parts: string[], isEvent: boolean): AsyncIterable<string> {
  if (isEvent) yield EVENT_START
  for (const part of parts)
    for (const piece of piecesOf(part)) yield await nextTurn(isEvent ? onOneLine(piece) : piece)
  if (isEvent) yield EVENT_END
}

const event = (json: string) => EVENT_START + onOneLine(json) + EVENT_END
