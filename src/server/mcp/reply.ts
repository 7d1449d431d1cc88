import type { IncomingMessage, ServerResponse } from 'node:http'
import { pipeline } from 'node:stream/promises'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { writeJson } from '../../base/json.js'
import { sendJson } from '../http.js'
import { errorText, onOneLine, type RequestId } from './message.js'

/** Notifications are dropped while a client leaves this much unread. */
const MAX_UNREAD_BYTES = 1024 * 1024
/** Encoding a longer answer at once would keep other callers waiting. */
const LARGE_CHARS = 1_000_000
const PIECE_CHARS = 128 * 1024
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

  result(resultText: string): void {
    this.#finish(200, `{"jsonrpc":"2.0","id":${writeJson(this.id)},"result":${resultText}}`)
  }

  error(status: number, error: Parameters<typeof errorText>[1]): void {
    this.#finish(status, errorText(this.id, error))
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

  #finish(status: number, text: string): void {
    if (this.isOver) return
    const { response } = this
    if (text.length > LARGE_CHARS) {
      this.#isEnding = true
      const whole = response.headersSent ? event(text) : text
      if (!response.headersSent) response.writeHead(status, { 'content-type': 'application/json' })
      // It fails only when the client has gone.
      pipeline(piecesOf(whole), response).catch(() => {})
    } else if (response.headersSent) response.end(event(text))
    else sendJson(response, status, text)
  }
}

async function* piecesOf(text: string): AsyncIterable<string> {
  for (let start = 0, end = 0; start < text.length; start = end) {
    await nextTurn()
    end = start + PIECE_CHARS
    // Half of a surrogate pair has no encoding.
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end++
    yield text.slice(start, end)
  }
}

function event(json: string): string {
  return `event: message\ndata: ${onOneLine(json)}\n\n`
}
