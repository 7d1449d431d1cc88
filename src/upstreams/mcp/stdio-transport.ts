import type { Readable } from 'node:stream'
import { LineSplitter } from '../../base/lines.js'
import { type Child, type StdioSpec, startChild } from '../child.js'
import {
  type Delivery,
  MAX_OPEN_MESSAGES,
  MAX_REPLY_BYTES,
  type Outgoing,
  TOO_MANY_MESSAGES,
  type Transport,
  type TransportEvents,
} from './transport.js'

const MAX_LOG_LINE_BYTES = 64 * 1024
/** What has been handed to the pipe cannot be withdrawn, so a write stops growing here. */
const FULL_WRITE_CHARS = 64 * 1024

export async function openStdio(spec: StdioSpec, events: TransportEvents): Promise<Transport> {
  return new StdioTransport(await startChild(spec), events)
}

class QueuedLine implements Delivery {
  mayHaveArrived = false

  constructor(
    readonly text: string,
    private readonly queue: Set<QueuedLine>,
  ) {}

  abandon(): void {
    this.queue.delete(this)
  }

  finish(): void {}
}

class StdioTransport implements Transport {
  version: string | undefined
  readonly hasReplyStreams = false
  readonly keepsState = true
  readonly #queue = new Set<QueuedLine>()
  #isWriting = false

  constructor(
    private readonly child: Child,
    private readonly events: TransportEvents,
  ) {
    const { stdin, stdout, stderr } = child.process
    const messages = new LineSplitter(MAX_REPLY_BYTES, {
      onLine: (line) => events.onMessage(line),
      onOversized: (head, tail) => events.onOversized(head, tail),
    })
    const logLines = new LineSplitter(MAX_LOG_LINE_BYTES, {
      onLine: (line) => events.log(line),
      onOversized: () => events.log(`Skipped a log line of more than ${MAX_LOG_LINE_BYTES} bytes.`),
    })
    read(stdout, messages)
    read(stderr, logLines)
    stdout.on('end', child.stop)
    for (const stream of [stdin, stdout, stderr]) stream.on('error', child.stop)
    void child.ended.then((reason) => events.onClosed(reason))
  }

  send({ id, text }: Outgoing, onDone?: () => void): Delivery {
    const line = new QueuedLine(text, this.#queue)
    if (this.#queue.size < MAX_OPEN_MESSAGES) this.#queue.add(line)
    else if (id !== undefined) {
      process.nextTick(() => this.events.onFailure(id, { status: 'unsent', reason: TOO_MANY_MESSAGES }))
    }
    if (!this.#isWriting) process.nextTick(this.#flush)
    this.#isWriting = true
    if (onDone) process.nextTick(onDone)
    return line
  }

  async close(): Promise<void> {
    // Cancellations are still queued.
    this.#flush()
    this.child.stop()
    await this.child.ended
  }

  /** One write for all that is queued, and the next only when the pipe has taken it. */
  readonly #flush = (): void => {
    const { stdin } = this.child.process
    this.#isWriting = this.#queue.size > 0 && stdin.writable
    if (!this.#isWriting) return
    let batch = ''
    for (const line of this.#queue) {
      if (batch.length >= FULL_WRITE_CHARS) break
      this.#queue.delete(line)
      line.mayHaveArrived = true
      batch += `${line.text}\n`
    }
    stdin.write(batch, this.#flush)
  }
}

function read(stream: Readable, lines: LineSplitter): void {
  stream.on('data', (chunk: Buffer) => lines.push(chunk)).on('end', () => lines.end())
}
