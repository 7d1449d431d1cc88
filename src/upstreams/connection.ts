import { setTimeout as sleep } from 'node:timers/promises'
import { InterlockError, messageOf } from '../base/errors.js'
import { isJsonObject, type JsonObject } from '../base/json.js'
import { MODERN_VERSION, RPC_ERROR } from '../base/mcp.js'
import type { ToolDefinition } from '../contracts/contract.js'
import { Backoff } from './backoff.js'
import { initialize, negotiate } from './handshake.js'
import { listTools } from './list-tools.js'
import type { Bearer } from './oauth/bearer.js'
import { mirrorArguments, type ParamHeaders, paramHeadersOf } from './param-headers.js'
import { RpcClient } from './rpc-client.js'
import type { Transport, TransportEvents } from './transport.js'
import type { Caller, UpstreamOutcome, UpstreamSpec } from './upstream.js'

/** A server may be slow to start however quick its calls must be. */
const MIN_SETUP_TIMEOUT_MS = 30_000
/** Some servers confirm a stream only with its first event. */
const STREAM_OPEN_WAIT_MS = 1000
/** Keeps a server that announces a change after every listing from causing a busy loop. */
const RELIST_PAUSE_MS = 50

export interface ConnectionListener {
  onTools(tools: ToolDefinition[]): void
  /** The connection takes no new calls, and closes itself when those under way have ended. */
  onLost(reason: string): void
  onClosed(): void
  log(line: string): void
}

/** One process or session of an upstream, from its handshake to its end. */
export class Connection {
  #rpc: RpcClient | undefined
  readonly #setupTimeoutMs: number
  #paramHeaders = new Map<string, ParamHeaders>()
  #lastListing: Promise<unknown> | undefined
  #nextListing: Promise<ToolDefinition[]> | undefined
  #onSubscribed: (() => void) | undefined
  readonly #streamBackoff = new Backoff()
  #callsUnderWay = 0
  #isOpen = false
  #lostReason: string | undefined
  #closing: Promise<void> | undefined
  #starting: Promise<RpcClient> | undefined

  constructor(
    private readonly spec: UpstreamSpec,
    private readonly listener: ConnectionListener,
  ) {
    this.#setupTimeoutMs = Math.max(spec.timeoutMs, MIN_SETUP_TIMEOUT_MS)
  }

  async open(): Promise<ToolDefinition[]> {
    if (this.spec.bearer) await this.#renew(this.spec.bearer)
    let rpc = await this.#start()
    let capabilities = await negotiate(rpc, this.#setupTimeoutMs)
    if (!capabilities) {
      // Some legacy servers exit when the first request is not `initialize`.
      rpc = await this.#start()
      capabilities = await initialize(rpc, this.#setupTimeoutMs)
    }
    this.#rpc = rpc
    await this.#watch(rpc, isJsonObject(capabilities.tools) && capabilities.tools.listChanged === true, false)
    const tools = await this.listTools()
    const fault = rpc.closedReason ?? this.#lostReason
    if (fault !== undefined) throw new InterlockError('unavailable', fault)
    this.#isOpen = true
    return tools
  }

  /** Listings run one after another, so an older list never replaces a newer one. */
  listTools(): Promise<ToolDefinition[]> {
    this.#nextListing ??= Promise.resolve(this.#lastListing).then(() => {
      this.#nextListing = undefined
      const listing = this.#list(this.#rpc as RpcClient)
      this.#lastListing = Promise.allSettled([listing, sleep(RELIST_PAUSE_MS)])
      return listing
    })
    return this.#nextListing
  }

  async callTool(
    name: string,
    args: JsonObject,
    caller: Caller,
    timeoutMs: number,
  ): Promise<UpstreamOutcome> {
    const paramHeaders = this.#paramHeaders.get(name)
    const options = { timeoutMs, caller, headers: paramHeaders && mirrorArguments(paramHeaders, args) }
    const reply = (this.#rpc as RpcClient).request('tools/call', { name, arguments: args }, options)
    this.#callsUnderWay++
    const outcome = await reply
    this.#callsUnderWay--
    if (outcome.status === 'rejected') {
      if (outcome.error.code === RPC_ERROR.headerMismatch) this.#relist()
      if (outcome.error.code === RPC_ERROR.unsupportedVersion)
        this.#lose('The server has changed its MCP version.')
    }
    this.#closeIfSpent()
    return outcome
  }

  close(reason: string): Promise<void> {
    this.#lostReason ??= reason
    this.#closing ??= Promise.resolve(this.#starting)
      .then((rpc) => rpc?.close(reason))
      // A transport that failed to start has been reported by `open`, and leaves nothing to close.
      .catch(() => {})
      .then(() => this.listener.onClosed())
    return this.#closing
  }

  async #renew(bearer: Bearer): Promise<void> {
    await bearer.renew()
    if (this.#lostReason !== undefined) throw new InterlockError('unavailable', this.#lostReason)
  }

  #start(): Promise<RpcClient> {
    if (this.#lostReason !== undefined) throw new InterlockError('unavailable', this.#lostReason)
    this.#starting = RpcClient.over((events) => openTransport(this.spec, events), {
      onNotification: (method) => {
        if (method === 'notifications/subscriptions/acknowledged') this.#onSubscribed?.()
        // A change that comes before the first listing is part of it.
        else if (method === 'notifications/tools/list_changed' && this.#lastListing) this.#relist()
      },
      onLost: (reason) => {
        if (this.#isOpen) this.#lose(reason)
      },
      log: this.listener.log,
    })
    return this.#starting
  }

  async #list(rpc: RpcClient): Promise<ToolDefinition[]> {
    let tools = await listTools(rpc, this.#setupTimeoutMs, this.listener.log)
    if (this.#lostReason !== undefined) throw new InterlockError('unavailable', this.#lostReason)
    if (this.spec.kind === 'http' && rpc.transport.version === MODERN_VERSION) {
      this.#paramHeaders = new Map()
      tools = tools.filter(({ name, inputSchema }) => {
        const headers = paramHeadersOf(inputSchema)
        if (!headers)
          this.listener.log(`Skipped the tool "${name}": its x-mcp-header annotations are invalid.`)
        else if (headers.size > 0) this.#paramHeaders.set(name, headers)
        return headers !== undefined
      })
    }
    this.listener.onTools(tools)
    return tools
  }

  /** Calls must not go on under definitions that are known to be out of date. */
  #relist(): void {
    if (this.#nextListing || this.#lostReason !== undefined) return
    this.listTools().catch((error) => this.#lose(messageOf(error)))
  }

  /** Opens the stream that announces changes, and again whenever it ends if it has ever worked. */
  #watch(rpc: RpcClient, announcesChanges: boolean, hasWorked: boolean): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, STREAM_OPEN_WAIT_MS)
      let shouldReopen = hasWorked
      const proceed = () => {
        clearTimeout(timer)
        resolve()
      }
      const onOpen = () => {
        shouldReopen = true
        proceed()
      }
      const onEnd = async () => {
        proceed()
        if (!shouldReopen) return
        await sleep(this.#streamBackoff.nextDelayMs(), undefined, { ref: false })
        if (this.#lostReason !== undefined) return
        await this.#watch(rpc, announcesChanges, true)
        // This finds a change that fell into the gap, and a session that the server has forgotten.
        this.#relist()
      }
      const isModern = rpc.transport.version === MODERN_VERSION
      if (isModern && announcesChanges) {
        this.#onSubscribed = onOpen
        void rpc
          .request('subscriptions/listen', { notifications: { toolsListChanged: true } }, {})
          .then(onEnd)
      } else if (!isModern && rpc.transport.openServerStream)
        rpc.transport.openServerStream({ onOpen, onEnd })
      else proceed()
    })
  }

  #lose(reason: string): void {
    if (this.#lostReason !== undefined) return
    this.#lostReason = reason
    this.listener.onLost(reason)
    this.#closeIfSpent()
  }

  #closeIfSpent(): void {
    if (this.#lostReason !== undefined && this.#callsUnderWay === 0) void this.close(this.#lostReason)
  }
}

/** Each transport is loaded on first use: the HTTP library alone would slow every start. */
async function openTransport(spec: UpstreamSpec, events: TransportEvents): Promise<Transport> {
  if (spec.kind === 'stdio') return (await import('./stdio-transport.js')).openStdio(spec, events)
  return new (await import('./http-transport.js')).HttpTransport(spec, events)
}
