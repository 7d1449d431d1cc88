import { setTimeout as sleep } from 'node:timers/promises'
import { InterlockError, messageOf } from '../../base/errors.js'
import { isJsonObject, type JsonObject, writeJson } from '../../base/json.js'
import { LOG_LEVELS, MODERN_VERSION, RPC_ERROR } from '../../base/mcp.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import type { Bearer } from '../oauth/bearer.js'
import type { Redact } from '../redact.js'
import type { Caller, Notice, UpstreamOutcome, UpstreamSpec } from '../upstream.js'
import { asToolResult, FEATURES, isListMethod, LISTS, type ListKind } from './features.js'
import { initialize, negotiate } from './handshake.js'
import { listAll, listTools } from './listings.js'
import { mirrorArguments, type ParamHeaders, paramHeadersOf } from './param-headers.js'
import { finishRounds, needsInput } from './questions.js'
import { RpcClient } from './rpc-client.js'
import type { Transport, TransportEvents } from './transport.js'
import { Watch } from './watch.js'

/** A server may be slow to start however quick its calls must be. */
const MIN_SETUP_TIMEOUT_MS = 30_000
/** How long a process has to show life, once a call to it has run out of time. */
const MAX_PROBE_MS = 5000
const MIN_PROBE_MS = 2000
const MAX_SUBSCRIPTIONS = 1024
const LIST_CHANGE = /^notifications\/(tools|prompts|resources)\/list_changed$/
/** Keeps a server that announces a change after every listing from causing a busy loop. */
const RELIST_PAUSE_MS = 50

export interface ConnectionListener {
  onTools(tools: ToolDefinition[]): void
  /** The connection takes no new calls, and closes itself when those under way have ended. */
  onLost(reason: string): void
  onClosed(): void
  onNotice(notice: Notice): void
  redact: Redact
  log(line: string): void
}

/** One process or session of an upstream, from its handshake to its end. */
export class Connection {
  /** Set while a process that has let a call run out of time is being asked whether it is alive. */
  doubt: Promise<void> | undefined
  #isProbing = false
  #rpc: RpcClient | undefined
  readonly #setupTimeoutMs: number
  #paramHeaders = new Map<string, ParamHeaders>()
  #lastListing: Promise<unknown> | undefined
  #nextListing: Promise<ToolDefinition[]> | undefined
  #capabilities: JsonObject = {}
  #watch: Watch | undefined
  #callsUnderWay = 0
  #isOpen = false
  #lostReason: string | undefined
  #closing: Promise<void> | undefined
  #starting: Promise<RpcClient> | undefined

  constructor(
    private readonly spec: UpstreamSpec,
    private readonly listener: ConnectionListener,
    /** The resources that are subscribed to. They outlast a connection. */
    private readonly uris: Set<string>,
  ) {
    this.#setupTimeoutMs = Math.max(spec.timeoutMs, MIN_SETUP_TIMEOUT_MS)
  }

  get keepsState(): boolean {
    return (this.#rpc as RpcClient).transport.keepsState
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
    this.#capabilities = capabilities
    const { uris } = this
    const isLost = () => this.#lostReason !== undefined
    // Listing again also finds a session that the server has forgotten.
    this.#watch = new Watch(rpc, { capabilities, uris, isLost, onGap: () => this.#relist() })
    await this.#watch.open()
    for (const uri of rpc.transport.version === MODERN_VERSION ? [] : uris)
      void rpc.request('resources/subscribe', { uri }, { timeoutMs: this.#setupTimeoutMs })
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
    this.#callsUnderWay++
    const startMs = performance.now()
    let outcome: UpstreamOutcome
    try {
      outcome = await (FEATURES.has(name)
        ? this.#askFeature(name, args, caller, timeoutMs).then(asToolResult)
        : this.#request(
            'tools/call',
            { name, arguments: args },
            caller,
            timeoutMs,
            this.#headersFor(name, args),
          ))
    } finally {
      this.#callsUnderWay--
    }
    if (outcome.status === 'rejected') {
      if (outcome.error.code === RPC_ERROR.headerMismatch) this.#relist()
      if (outcome.error.code === RPC_ERROR.unsupportedVersion)
        this.#lose('The server has changed its MCP version.')
    }
    if ('reason' in outcome && this.spec.kind === 'stdio' && this.#lostReason === undefined)
      this.#probe(caller.cancellation.reason === undefined ? 0 : timeoutMs - (performance.now() - startMs))
    this.#closeIfSpent()
    return outcome
  }

  /** Gives up a process that answers nothing. One that is busy with a cancelled call has the rest of that call's time. */
  #probe(leftMs: number): void {
    if (leftMs > 0 ? this.#isProbing : this.doubt) return
    const rpc = this.#rpc as RpcClient
    const timeoutMs = Math.max(leftMs, MIN_PROBE_MS, Math.min(this.spec.timeoutMs, MAX_PROBE_MS))
    const method = rpc.transport.version === MODERN_VERSION ? 'server/discover' : 'ping'
    const heard = rpc.messagesHeard
    const probing = rpc.request(method, {}, { timeoutMs }).then(() => {
      if (leftMs > 0) this.#isProbing = false
      else this.doubt = undefined
      if (rpc.messagesHeard === heard) this.#lose("The server's process has stopped answering.")
    })
    if (leftMs > 0) this.#isProbing = true
    else this.doubt = probing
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

  #headersFor(tool: string, args: JsonObject): Record<string, string> | undefined {
    const paramHeaders = this.#paramHeaders.get(tool)
    return paramHeaders && mirrorArguments(paramHeaders, args)
  }

  async #request(
    method: string,
    params: JsonObject,
    caller: Caller,
    timeoutMs: number,
    headers?: Record<string, string>,
  ): Promise<UpstreamOutcome> {
    const rpc = this.#rpc as RpcClient
    const deadlineMs = performance.now() + timeoutMs
    const outcome = await rpc.request(method, params, { timeoutMs, caller, headers })
    if (!needsInput(outcome)) return outcome
    return finishRounds(outcome, {
      caller,
      deadlineMs,
      mayAsk: this.spec.mayAsk,
      retry: (members, leftMs) =>
        rpc.request(method, { ...params, ...members }, { timeoutMs: leftMs, caller, headers }),
    })
  }

  async #askFeature(
    method: string,
    args: JsonObject,
    caller: Caller,
    timeoutMs: number,
  ): Promise<UpstreamOutcome> {
    if (method === 'resources/subscribe') return this.#subscribe(String(args.uri), caller, timeoutMs)
    if (!isListMethod(method)) return this.#request(method, args, caller, timeoutMs)
    const { member } = LISTS[method]
    const options = { timeoutMs, caller, log: this.listener.log }
    return answered({ [member]: await listAll(this.#rpc as RpcClient, method, member, options) })
  }

  async #subscribe(uri: string, caller: Caller, timeoutMs: number): Promise<UpstreamOutcome> {
    const { uris } = this
    const isNew = !uris.delete(uri)
    uris.add(uri)
    if (uris.size > MAX_SUBSCRIPTIONS) uris.delete(uris.values().next().value as string)
    if (this.#rpc?.transport.version !== MODERN_VERSION)
      return this.#request('resources/subscribe', { uri }, caller, timeoutMs)
    if (isNew) await this.#watch?.open()
    return answered({})
  }

  #onNotification(method: string, params: JsonObject, caller: Caller | undefined): void {
    const { uri, level, logger, data } = params
    const list = LIST_CHANGE.exec(method)?.[1] as ListKind | 'tools' | undefined
    if (list) {
      // A change that comes before the first listing is part of it.
      if (this.#lastListing && (list === 'tools' || this.spec.pin?.includes(list))) this.#relist()
      if (list !== 'tools') this.listener.onNotice({ list })
    } else if (method === 'notifications/subscriptions/acknowledged') this.#watch?.onAcknowledged?.()
    else if (method === 'notifications/resources/updated') {
      if (typeof uri === 'string' && this.uris.has(uri)) this.listener.onNotice({ uri })
    } else if (method === 'notifications/message' && caller?.dialogue?.logLevel !== undefined) {
      const entry = { level, logger, data } as JsonObject
      const text = writeJson(entry)
      const isWanted = LOG_LEVELS.indexOf(level) >= LOG_LEVELS.indexOf(caller.dialogue.logLevel)
      if (isWanted && this.listener.redact(text) === text) caller.dialogue.log(entry)
    }
  }

  async #renew(bearer: Bearer): Promise<void> {
    await bearer.renew()
    if (this.#lostReason !== undefined) throw new InterlockError('unavailable', this.#lostReason)
  }

  #start(): Promise<RpcClient> {
    if (this.#lostReason !== undefined) throw new InterlockError('unavailable', this.#lostReason)
    this.#starting = RpcClient.over(
      (events) => openTransport(this.spec, events),
      {
        onNotification: (method, params, caller) => this.#onNotification(method, params, caller),
        onLost: (reason) => {
          if (this.#isOpen) this.#lose(reason)
        },
        log: this.listener.log,
      },
      this.spec,
    )
    return this.#starting
  }

  async #list(rpc: RpcClient): Promise<ToolDefinition[]> {
    const options = { timeoutMs: this.#setupTimeoutMs, log: this.listener.log }
    let tools = await listTools(rpc, options)
    for (const [name, { capability, member }] of Object.entries(LISTS)) {
      if (this.spec.pin?.includes(capability) && isJsonObject(this.#capabilities[capability]))
        tools.push({ name, inputSchema: {}, [member]: await listAll(rpc, name, member, options) })
    }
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

const answered = (result: JsonObject): UpstreamOutcome => ({
  status: 'answered',
  result,
  text: writeJson(result),
})

/** Each transport is loaded on first use: the HTTP library alone would slow every start. */
async function openTransport(spec: UpstreamSpec, events: TransportEvents): Promise<Transport> {
  if (spec.kind === 'stdio') return (await import('./stdio-transport.js')).openStdio(spec, events)
  return new (await import('./http-transport.js')).HttpTransport(spec, events)
}
