import type { Dispatcher, Pool } from 'undici'
import { InterlockError, messageOf } from '../../base/errors.js'
import type { JsonObject } from '../../base/json.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import { asLogLine, type Redact, redactorFor } from '../redact.js'
import type { Caller, Upstream, UpstreamObserver, UpstreamOutcome, UpstreamSpec } from '../upstream.js'
import { exchange } from './exchange.js'
import { placeKey } from './inputs.js'
import { buildRequest } from './request.js'
import { outcomeOf } from './response.js'
import type { Described } from './tools.js'

const MAX_PENDING_CALLS = 256
const MAX_LOGGED_OMISSIONS = 20

export type OpenApiSpec = Extract<UpstreamSpec, { kind: 'http' }> & {
  document: { file: string; read(): string }
  slashes?: boolean
}

/** An HTTP API as an upstream, with a tool for each operation of its OpenAPI document. */
export function connectOpenApi(spec: OpenApiSpec, observer: UpstreamObserver): Upstream {
  return new OpenApiUpstream(spec, observer)
}

class OpenApiUpstream implements Upstream {
  readonly #url: URL
  readonly #headers: Record<string, string>
  readonly #redact: Redact
  #described: Promise<Described> | undefined
  #pool: Promise<Pool> | undefined
  #pendingCalls = 0

  constructor(
    private readonly spec: OpenApiSpec,
    private readonly observer: UpstreamObserver,
  ) {
    this.#url = new URL(spec.url)
    this.#headers = Object.fromEntries(
      Object.entries(spec.headers).map(([name, value]) => [name.toLowerCase(), value]),
    )
    // A key in the address is a credential too.
    const inQuery = [...this.#url.searchParams.values()].flatMap((value) => [
      value,
      encodeURIComponent(value),
    ])
    const secrets = [...Object.values(spec.headers), ...inQuery]
    this.#redact = redactorFor({ ...spec, headers: Object.fromEntries(secrets.entries()) })
  }

  async listTools(): Promise<ToolDefinition[]> {
    return (await this.#describe()).tools
  }

  async call(tool: string, args: JsonObject, { cancellation }: Caller): Promise<UpstreamOutcome> {
    this.#pool ??= import('undici').then(
      ({ Pool }) => new Pool(this.#url.origin, { headersTimeout: 0, bodyTimeout: 0 }),
    )
    const pool = await this.#pool
    let request: Dispatcher.DispatchOptions
    try {
      const described = await this.#describe()
      if (cancellation.reason !== undefined) throw new Error(cancellation.reason)
      if (this.#pendingCalls >= MAX_PENDING_CALLS)
        throw new Error(`The limit of ${MAX_PENDING_CALLS} calls under way has been reached.`)
      request = this.#requestFor(described, tool, args)
    } catch (error) {
      return { status: 'unsent', reason: this.#printable(messageOf(error)) }
    }
    this.#pendingCalls++
    const exchanged = await exchange(pool, request, { timeoutMs: this.spec.timeoutMs, cancellation })
    this.#pendingCalls--
    if ('reason' in exchanged) return { ...exchanged, reason: this.#printable(exchanged.reason) }
    return outcomeOf(request.method, exchanged, this.#redact)
  }

  async close(): Promise<void> {
    await (await this.#pool)?.destroy()
  }

  #requestFor({ operations, paths }: Described, tool: string, args: JsonObject): Dispatcher.DispatchOptions {
    const operation = operations.get(tool)
    if (!operation || !this.observer.offers(tool)) throw new Error(`The tool "${tool}" is no longer offered.`)
    const { method } = operation
    const { path, variables, query, headers, body } = buildRequest(operation, args, this.spec.slashes)
    // With the id "export", /users/{id} would be /users/export, which has a contract of its own.
    const match = paths.match(method, path).find(({ value }) => value === tool)
    if (!match) throw new Error('With these arguments the path is that of another operation.')
    if ([...variables].some(([name, text]) => match.variables.get(name) !== text))
      throw new Error('With these arguments the path can be read in two ways.')
    const search = [this.#url.search.slice(1), ...query].filter(Boolean).join('&')
    return {
      method,
      path: `${this.#url.pathname.replace(/\/$/, '')}${path}${search && `?${search}`}`,
      headers: {
        ...{ accept: 'application/json, */*;q=0.5', 'user-agent': 'interlock' },
        ...{ ...headers, ...this.#headers, 'accept-encoding': 'identity' },
      },
      body,
    }
  }

  #describe(): Promise<Described> {
    this.#described ??= this.#readDocument()
    return this.#described
  }

  async #readDocument(): Promise<Described> {
    // Loaded here, because most deployments have no document to parse.
    const { describeApi } = await import('./tools.js')
    const { name, document } = this.spec
    const configured = [
      ...Object.keys(this.#headers).map((header) => placeKey('header', header)),
      ...[...this.#url.searchParams.keys()].map((parameter) => placeKey('query', parameter)),
    ]
    let described: Described
    try {
      described = describeApi(document.read(), configured, this.spec.slashes)
    } catch (error) {
      throw new InterlockError(
        'unavailable',
        `The upstream "${name}" cannot use ${document.file}. ${this.#printable(messageOf(error))}`,
      )
    }
    const { tools, omissions } = described
    for (const omission of omissions.slice(0, MAX_LOGGED_OMISSIONS)) this.observer.log(asLogLine(omission))
    if (omissions.length > MAX_LOGGED_OMISSIONS)
      this.observer.log(`Left out ${omissions.length} operations in all.`)
    this.observer.onTools(tools)
    return described
  }

  #printable(text: string): string {
    return asLogLine(this.#redact(text))
  }
}
