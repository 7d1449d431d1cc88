import { formatDuration } from '../../base/duration.js'
import { InterlockError, messageOf } from '../../base/errors.js'
import { type JsonObject, writeJson } from '../../base/json.js'
import { RPC_ERROR } from '../../base/mcp.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import { Backoff } from '../backoff.js'
import { limitedLog } from '../log-limit.js'
import { asLogLine, type Redact, redactAnswer, redactorFor } from '../redact.js'
import type { Caller, Upstream, UpstreamObserver, UpstreamOutcome, UpstreamSpec } from '../upstream.js'
import { Connection } from './connection.js'

const MAX_PENDING_CALLS = 1024
/** Callers wait for a reconnection that is due this soon. Otherwise they are refused at once. */
const MAX_AWAITED_DELAY_MS = 1000
const MAX_REMEMBERED_LINES = 200
const CLOSED = 'The upstream has been closed.'

/** An MCP server as an upstream. It connects at first use, and again by itself whenever it has to. */
export function connectUpstream(spec: UpstreamSpec, observer: UpstreamObserver): Upstream {
  return new McpUpstream(spec, observer)
}

type State =
  | { phase: 'idle' }
  /** An attempt is under way, or due soon. */
  | { phase: 'connecting' }
  | { phase: 'ready'; connection: Connection; firstTools: ToolDefinition[] }
  | { phase: 'down'; reason: string }
type SettledState = Extract<State, { phase: 'ready' | 'down' }>

class McpUpstream implements Upstream {
  #state: State = { phase: 'idle' }
  #isClosed = false
  readonly #waiters = new Set<(state: SettledState) => void>()
  /** A lost connection stays here until its last call has ended. */
  readonly #connections = new Set<Connection>()
  readonly #backoff = new Backoff()
  #retryTimer: NodeJS.Timeout | undefined
  /** What has been logged since the connection was last ready, which each new attempt would say again. */
  readonly #said = new Set<string>()
  #hasFailed = false
  #pendingCalls = 0
  readonly #subscribedUris = new Set<string>()
  keepsState: boolean | null
  readonly #redact: Redact
  readonly #logOutput = limitedLog((line) => this.#log(line))

  constructor(
    private readonly spec: UpstreamSpec,
    private readonly observer: UpstreamObserver,
  ) {
    this.#redact = redactorFor(spec)
    this.keepsState = spec.kind === 'stdio' || null
  }

  async listTools(): Promise<ToolDefinition[]> {
    try {
      if (this.spec.bearer) await this.spec.bearer.renew()
      if (this.#state.phase === 'ready') return await this.#state.connection.listTools()
      const state = await this.#whenSettled()
      if (state.phase === 'down') throw new Error(state.reason)
      return state.firstTools
    } catch (error) {
      const cause = this.#printable(messageOf(error))
      throw new InterlockError('unavailable', `The upstream "${this.spec.name}" is unavailable. ${cause}`)
    }
  }

  async call(tool: string, args: JsonObject, caller: Caller): Promise<UpstreamOutcome> {
    if (this.#pendingCalls >= MAX_PENDING_CALLS) {
      return {
        status: 'unsent',
        reason: `The limit of ${MAX_PENDING_CALLS} calls under way has been reached.`,
      }
    }
    this.#pendingCalls++
    try {
      if (this.spec.bearer) await this.spec.bearer.renew()
      // A call that goes to a stuck process has an unknown outcome, and one that waits for the next does not.
      if (this.#state.phase === 'ready' && this.#state.connection.doubt) await this.#state.connection.doubt
      let state = this.#state
      let { timeoutMs } = this.spec
      if (state.phase !== 'ready') {
        const startMs = performance.now()
        state = await this.#whenSettled(caller)
        if (state.phase === 'down') throw new Error(state.reason)
        timeoutMs = Math.max(1, Math.round(timeoutMs - (performance.now() - startMs)))
      }
      if (!this.observer.offers(tool)) throw new Error(`The tool "${tool}" is no longer offered.`)
      return this.#report(await state.connection.callTool(tool, args, caller, timeoutMs))
    } catch (error) {
      // Once a call has been handed to the transport, every end is an outcome and nothing throws.
      return { status: 'unsent', reason: this.#printable(messageOf(error)) }
    } finally {
      this.#pendingCalls--
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true
    clearTimeout(this.#retryTimer)
    this.#settle({ phase: 'down', reason: CLOSED })
    await Promise.all([...this.#connections].map((connection) => connection.close(CLOSED)))
  }

  #report(outcome: UpstreamOutcome): UpstreamOutcome {
    if ('reason' in outcome) return { ...outcome, reason: this.#printable(outcome.reason) }
    this.#backoff.reset()
    if (outcome.status === 'rejected') {
      const { code, message, data } = outcome.error
      const dataText = writeJson(data)
      const keepsData = data !== undefined && this.#redact(dataText) === dataText
      return {
        status: 'rejected',
        error: { code, message: this.#redact(message), ...(keepsData && { data }) },
      }
    }
    const { resultType = 'complete' } = outcome.result
    if (resultType === 'complete') return this.spec.bearer ? redactAnswer(outcome, this.#redact) : outcome
    const message = `The tool answered with resultType ${writeJson(resultType)}; Interlock relays only complete results.`
    return { status: 'rejected', error: { code: RPC_ERROR.internal, message: this.#printable(message) } }
  }

  /** The end of the present attempt to connect, or of the caller's patience. */
  #whenSettled(caller?: Caller): Promise<SettledState> {
    const cancelled = caller?.cancellation.reason
    if (cancelled !== undefined) return Promise.resolve({ phase: 'down', reason: cancelled })
    if (this.#state.phase === 'down') return Promise.resolve(this.#state)
    if (this.#state.phase === 'idle') void this.#connect()
    return new Promise((resolve) => {
      const finish = (state: SettledState) => {
        this.#waiters.delete(finish)
        clearTimeout(timer)
        stopListening?.()
        resolve(state)
      }
      const giveUp = (reason: string) => finish({ phase: 'down', reason })
      const { timeoutMs } = this.spec
      const timer =
        caller && setTimeout(giveUp, timeoutMs, `No connection within ${formatDuration(timeoutMs)}.`)
      const stopListening = caller?.cancellation.onCancel(giveUp)
      this.#waiters.add(finish)
    })
  }

  #settle(state: SettledState): void {
    this.#state = state
    for (const waiter of this.#waiters) waiter(state)
  }

  async #connect(): Promise<void> {
    this.#state = { phase: 'connecting' }
    const connection: Connection = new Connection(
      this.spec,
      {
        onTools: (tools) => this.observer.onTools(tools),
        onLost: (reason) => {
          const state = this.#state
          if (state.phase === 'ready' && state.connection === connection)
            this.#retry('Lost the connection.', reason)
        },
        onClosed: () => this.#connections.delete(connection),
        onNotice: (notice) => this.observer.onNotice?.(notice),
        redact: this.#redact,
        log: this.#logOutput,
      },
      this.#subscribedUris,
    )
    this.#connections.add(connection)
    try {
      const firstTools = await connection.open()
      this.keepsState = connection.keepsState
      if (this.#hasFailed) this.#log('Connected.')
      this.#hasFailed = false
      this.#said.clear()
      if (!this.#isClosed) this.#settle({ phase: 'ready', connection, firstTools })
    } catch (error) {
      void connection.close(messageOf(error))
      if (!this.#isClosed) this.#retry('Could not connect.', messageOf(error))
    }
  }

  #retry(event: string, reason: string): void {
    const delayMs = this.#backoff.nextDelayMs()
    this.#settle({ phase: 'down', reason })
    this.#retryTimer = setTimeout(() => this.#connect(), delayMs)
    if (delayMs <= MAX_AWAITED_DELAY_MS) this.#state = { phase: 'connecting' }
    else this.#retryTimer.unref()
    this.#log(`${event} ${reason} Trying again in ${formatDuration(delayMs)}.`)
    this.#hasFailed = true
  }

  #log(text: string): void {
    const redacted = this.#redact(text)
    const line = asLogLine(this.observer.hide?.(redacted) ?? redacted)
    if (this.#hasFailed && this.#said.has(line)) return
    if (this.#state.phase !== 'ready' && this.#said.size < MAX_REMEMBERED_LINES) this.#said.add(line)
    this.observer.log(line)
  }

  #printable(text: string): string {
    return asLogLine(this.#redact(text))
  }
}
