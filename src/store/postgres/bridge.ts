import { once } from 'node:events'
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from 'node:worker_threads'
import { PATIENCE_MS, type Statement } from './connection.js'

/** A worker runs built code, so this leads into `dist` from the sources too. */
const WORKER_FILE = new URL('../../../dist/store/postgres/bridge-worker.js', import.meta.url)

export interface BridgeEnds {
  url: string
  port: MessagePort
  /** Counts the replies, so that the main thread can sleep until the next. */
  replies: Int32Array
}

export interface Reply {
  id: number
  rows?: unknown[]
  error?: string
}

/** Synchronous reads, by way of a thread with a connection of its own. They see what is committed, and wait on no lock. */
export class Bridge {
  readonly started: Promise<unknown>
  readonly #worker: Worker
  readonly #port: MessagePort
  readonly #replies = new Int32Array(new SharedArrayBuffer(4))
  #lastId = 0

  constructor(url: string) {
    const { port1, port2 } = new MessageChannel()
    const workerData: BridgeEnds = { url, port: port2, replies: this.#replies }
    this.#port = port1
    this.#worker = new Worker(WORKER_FILE, { workerData, transferList: [port2], execArgv: [] })
    this.started = once(this.#worker, 'message')
  }

  query<Row>(statement: Statement): Row[] {
    const id = ++this.#lastId
    const deadline = performance.now() + PATIENCE_MS
    this.#port.postMessage({ id, statement })
    for (;;) {
      const seen = Atomics.load(this.#replies, 0)
      const reply: Reply | undefined = receiveMessageOnPort(this.#port)?.message
      if (reply?.id === id) {
        if (reply.rows) return reply.rows as Row[]
        throw new Error(reply.error)
      }
      // Any other reply is to a read that was given up.
      if (!reply && Atomics.wait(this.#replies, 0, seen, deadline - performance.now()) === 'timed-out')
        throw new Error('PostgreSQL did not answer in time.')
    }
  }

  async close(): Promise<void> {
    await this.#worker.terminate()
  }
}
