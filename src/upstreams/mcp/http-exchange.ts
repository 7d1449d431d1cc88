import type { IncomingHttpHeaders } from 'node:http'
import { StringDecoder } from 'node:string_decoder'
import { createParser } from 'eventsource-parser'
import type { Dispatcher } from 'undici'
import { LARGE_CHARS } from '../../base/pieces.js'
import { waitForLull } from '../pauses.js'
import { type Delivery, MAX_REPLY_BYTES, REPLY_TOO_LARGE } from './transport.js'

/** A stream that ends by itself leaves its socket fit for reuse, so it gets this long after the reply. */
const LINGER_MS = 1000

export interface ExchangeListener {
  onResponse?(headers: IncomingHttpHeaders, isEventStream: boolean): void
  /** Each event of a successful stream, or a successful response's whole body. */
  onMessage(text: string): void
  /** Fires once. `body` is that of an unsuccessful response. */
  onEnd(end: { status: number; body: string } | { fault: string; neverConnected: boolean }): void
}

/** One HTTP request, and the reading of its response. */
export class HttpExchange implements Dispatcher.DispatchHandler, Delivery {
  mayHaveArrived = false
  #controller: Dispatcher.DispatchController | undefined
  #abortReason: Error | undefined
  #status = 0
  #chunks: Buffer[] = []
  #bodyBytes = 0
  #feedEvents: ((chunk: Buffer) => void) | undefined
  #hasEnded = false
  #lingerTimer: NodeJS.Timeout | undefined

  constructor(private readonly listener: ExchangeListener) {}

  abandon(): void {
    this.#abort('The request was abandoned.')
  }

  finish(): void {
    if (!this.#hasEnded) this.#lingerTimer = setTimeout(() => this.abandon(), LINGER_MS)
  }

  /** Called with a connected socket, just before the first byte is written. */
  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller
    if (this.#abortReason) controller.abort(this.#abortReason)
    else this.mayHaveArrived = true
  }

  onResponseStart(_: unknown, status: number, headers: IncomingHttpHeaders): void {
    this.#status = status
    if (!this.#isSuccess) return
    const isEventStream = /^text\/event-stream/i.test(String(headers['content-type']))
    if (isEventStream) this.#feedEvents = this.#eventReader()
    this.listener.onResponse?.(headers, isEventStream)
  }

  onResponseData(_: unknown, chunk: Buffer): void {
    if (this.#abortReason) return
    if (this.#feedEvents) this.#feedEvents(chunk)
    else {
      this.#chunks.push(chunk)
      this.#bodyBytes += chunk.length
      if (this.#bodyBytes > MAX_REPLY_BYTES) this.#abort(REPLY_TOO_LARGE)
    }
  }

  onResponseEnd(): void {
    if (!this.#end()) return
    if (this.#bodyBytes > LARGE_CHARS) void this.#deliverInSteps()
    else this.#deliver(Buffer.concat(this.#chunks).toString())
  }

  async #deliverInSteps(): Promise<void> {
    await waitForLull()
    const bytes = Buffer.concat(this.#chunks.splice(0))
    await waitForLull()
    this.#deliver(bytes.toString())
  }

  #deliver(body: string): void {
    if (this.#isSuccess && body !== '') this.listener.onMessage(body)
    this.listener.onEnd({ status: this.#status, body: this.#isSuccess ? '' : body })
  }

  onResponseError(_: unknown, error: NodeJS.ErrnoException): void {
    if (!this.#end()) return
    const fault = this.#abortReason?.message ?? `The connection failed: ${error.message || error.code}.`
    const neverConnected = !this.mayHaveArrived && !this.#abortReason
    // The dispatcher reports a request that it will not take before `dispatch` returns.
    process.nextTick(() => this.listener.onEnd({ fault, neverConnected }))
  }

  get #isSuccess(): boolean {
    return this.#status >= 200 && this.#status < 300
  }

  #end(): boolean {
    if (this.#hasEnded) return false
    this.#hasEnded = true
    clearTimeout(this.#lingerTimer)
    return true
  }

  #abort(reason: string): void {
    if (this.#hasEnded || this.#abortReason) return
    this.#abortReason = new Error(reason)
    this.#controller?.abort(this.#abortReason)
  }

  #eventReader(): (chunk: Buffer) => void {
    const decoder = new StringDecoder()
    const parser = createParser({
      maxBufferSize: MAX_REPLY_BYTES,
      onEvent: ({ event = 'message', data }) => {
        // The parser's own limit counts characters.
        if (data.length * 3 > MAX_REPLY_BYTES && Buffer.byteLength(data) > MAX_REPLY_BYTES) {
          this.#abort(REPLY_TOO_LARGE)
        } else if (event === 'message' && data !== '') this.listener.onMessage(data)
      },
      onError: (error) => {
        if (error.type === 'max-buffer-size-exceeded') this.#abort(REPLY_TOO_LARGE)
      },
    })
    return (chunk) => parser.feed(decoder.write(chunk))
  }
}
