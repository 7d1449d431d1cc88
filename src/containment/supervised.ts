import type { ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { type ClientHttp2Session, type ClientHttp2Stream, connect } from 'node:http2'
import { Duplex, type Readable, type Writable } from 'node:stream'
import { fileURLToPath } from 'node:url'
import { messageOf } from '../base/errors.js'
import { SUPERVISOR_TITLE } from './frames.js'
import { Rest } from './rest.js'
import { IS_LINUX, startWithin, type Walls } from './walls.js'

const SUPERVISOR = fileURLToPath(new URL('inside/supervisor.js', import.meta.url))
const PATIENCE_MS = 15_000
const ANSWER_MS = 2000
const MAX_SAID_CHARS = 2000

/** One running sandbox, as the server sees it. */
export class Supervised {
  /** Resolves once every process in it has gone. */
  readonly ended: Promise<unknown>
  /** Why it was ended. */
  reason: string | undefined
  readonly #session: ClientHttp2Session
  #said = ''
  #rest: Rest | undefined
  #hadStirred = false

  private constructor(private readonly child: ChildProcess) {
    const [writable, readable] = [child.stdin as Writable, child.stdout as Readable]
    const link = Duplex.from({ readable, writable }).on('error', () => {})
    // Node would otherwise shut its side down, and throw from its own code at any write in the meantime.
    link.once('end', () => link.destroy())
    this.#session = connect('http://sandbox', { createConnection: () => link, maxSessionMemory: 100 })
    this.#session.on('error', () => {}).on('close', () => this.end('its first process ended'))
    child.stderr?.on('data', (chunk) => {
      this.#said = (this.#said + chunk).slice(-MAX_SAID_CHARS)
    })
    child.on('error', ({ message }) => this.end(message))
    this.ended = new Promise((done) => child.once('close', done)).then(() => this.#session.destroy())
  }

  static async start(walls: Walls, env: Record<string, string>): Promise<Supervised> {
    const started = new Supervised(
      await startWithin(walls, [process.execPath, SUPERVISOR], { stdio: 'pipe', env }),
    )
    try {
      if ((await started.#ask(PATIENCE_MS)) !== undefined) {
        if (IS_LINUX) started.#rest = new Rest(started.child.pid as number, SUPERVISOR_TITLE)
        return started
      }
    } catch (error) {
      started.#said = messageOf(error)
    }
    started.end('it did not start')
    await started.ended
    throw new Error(`The sandbox did not start. ${started.#said.trim()}`)
  }

  /** A stream of frames for one command. */
  open(): ClientHttp2Stream {
    this.#rest?.end()
    return this.#session.request({ ':method': 'POST' }).on('error', () => {})
  }

  /** A connection to a port inside. */
  reach(port: number): ClientHttp2Stream {
    return this.#session.request({ ':method': 'PUT', port }).on('error', () => {})
  }

  /** Whether anything that a command started is still running. No command may be under way. Doubt counts as yes. */
  async hasJobs(): Promise<boolean> {
    return this.#rest ? !(await this.#rest.begin()) : (await this.#ask(ANSWER_MS)) !== 'false'
  }

  /** Whether something has run since there were found to be no jobs. */
  get hasStirred(): boolean {
    return this.reason === undefined ? this.#rest?.isBroken === true : this.#hadStirred
  }

  end(reason: string): void {
    this.#hadStirred = this.hasStirred
    this.reason ??= reason
    this.child.kill(IS_LINUX ? 'SIGKILL' : 'SIGTERM')
    this.child.stdin?.destroy()
  }

  async #ask(patienceMs: number): Promise<unknown> {
    try {
      const stream = this.#session.request({}, { signal: AbortSignal.timeout(patienceMs) }).resume()
      const closed = once(stream, 'close').then(() => [])
      return (await Promise.race([once(stream, 'response'), closed]))[0]?.['has-jobs']
    } catch {
      return undefined
    }
  }
}
