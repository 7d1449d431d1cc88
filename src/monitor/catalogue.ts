import { EventEmitter } from 'node:events'
import { InterlockError, messageOf } from '../base/errors.js'
import type { JsonObject } from '../base/json.js'
import { suggest } from '../base/suggest.js'
import type { ToolDefinition } from '../contracts/contract.js'
import { upstreamOf } from '../contracts/resources.js'
import { type AnyUpstreamSpec, connectAny, isMcp } from '../upstreams/kinds.js'
import { sharedBearer } from '../upstreams/oauth/bearer.js'
import { PerPrincipalUpstream } from '../upstreams/oauth/per-principal.js'
import type { Caller, Person, Upstream, UpstreamObserver, UpstreamOutcome } from '../upstreams/upstream.js'
import { argumentCheckFor } from './arguments.js'
import type { Deployment } from './deployment.js'
import { tokenFiles } from './token-files.js'
import { type Definitions, isSameDefinition, lockFileBeside, readLock, writeLock } from './tool-lock.js'

const LISTING_PATIENCE_MS = 30_000

/** A tool that differs from what was accepted. With no `offered` it has gone, and with no `pinned` it is new. */
export interface ToolChange {
  tool: string
  pinned?: ToolDefinition
  offered?: ToolDefinition
}

export type Connect = (spec: AnyUpstreamSpec, observer: UpstreamObserver) => Upstream

/** The upstreams, and their tools as pinned. Agents see and call only what the lock file holds. */
export class Catalogue extends EventEmitter<{ change: [] }> {
  readonly lockFile: string
  #pinned: Definitions | undefined
  readonly #upstreams = new Map<string, Upstream>()
  /** By upstream, once it has listed them. */
  readonly #offered = new Map<string, Definitions>()
  #changed = new Map<string, ToolChange>()
  readonly #checks = new WeakMap<ToolDefinition, (args: JsonObject) => string | undefined>()

  constructor(
    private readonly deployment: Deployment,
    private readonly log: (line: string) => void,
    private readonly connect: Connect = connectAny,
  ) {
    super()
    this.lockFile = lockFileBeside(deployment.policyFile)
    this.#pinned = readLock(this.lockFile)
  }

  /** The pinned definitions, and the offered ones of tools that are not pinned yet. */
  get definitions(): Definitions {
    return new Map([...[...this.#offered.values()].flatMap((tools) => [...tools]), ...(this.#pinned ?? [])])
  }

  get changes(): ToolChange[] {
    return this.#pinned ? [...this.#changed.values()] : []
  }

  isLocal(tool: string): boolean {
    return this.deployment.settings.upstreams?.[upstreamOf(tool)]?.local === true
  }

  /** Connects to every upstream, and says which of them failed, and why. */
  async discover(): Promise<{ upstream: string; reason: string }[]> {
    const upstreams = this.deployment.upstreamNames.map((name) => ({ name, upstream: this.#upstream(name) }))
    let timer: NodeJS.Timeout | undefined
    const patience = new Promise<never>((_, reject) => {
      timer = setTimeout(reject, LISTING_PATIENCE_MS, new Error('It did not list its tools within 30s.'))
    })
    const failures = upstreams.map(({ name, upstream }) =>
      Promise.race([upstream?.listTools(), patience]).then(
        () => [],
        (error) => [{ upstream: name, reason: messageOf(error) }],
      ),
    )
    return (await Promise.all(failures).finally(() => clearTimeout(timer))).flat()
  }

  get pinned(): Definitions | undefined {
    return this.#pinned
  }

  /** The first start trusts what it finds. */
  pinIfFirst(): void {
    if (!this.#pinned) this.#pin(this.definitions)
  }

  /** Pins what a person was shown, which may no longer be what is offered. */
  accept(changes: readonly ToolChange[]): void {
    const pinned = new Map(this.#pinned)
    for (const { tool, offered } of changes) {
      if (offered) pinned.set(tool, offered)
      else pinned.delete(tool)
    }
    this.#pin(pinned)
  }

  rereadLock(): void {
    this.#pinned = readLock(this.lockFile) ?? this.#pinned
    this.#compare()
  }

  /** Undefined while the tool is withheld. */
  definition(tool: string): ToolDefinition | undefined {
    return this.#changed.has(tool) ? undefined : this.#pinned?.get(tool)
  }

  argumentProblem(definition: ToolDefinition, args: JsonObject): string | undefined {
    const check = this.#checks.get(definition) ?? argumentCheckFor(definition.inputSchema)
    this.#checks.set(definition, check)
    return check(args)
  }

  async call(tool: string, args: JsonObject, caller: Caller, who?: Person): Promise<UpstreamOutcome> {
    const name = upstreamOf(tool)
    let upstream: Upstream | undefined
    try {
      upstream = this.#upstream(name)
    } catch (error) {
      this.log(messageOf(error))
    }
    if (!upstream) return { status: 'unsent', reason: `The upstream "${name}" cannot be started.` }
    return upstream.call(tool.slice(name.length + 1), args, caller, who)
  }

  /** Throws unless principals sign in to this upstream. */
  perPrincipal(name: string): PerPrincipalUpstream {
    const { upstreamNames, settings } = this.deployment
    const names = upstreamNames.filter((each) => settings.upstreams?.[each]?.oauth?.per === 'principal')
    if (names.includes(name)) return this.#upstream(name) as PerPrincipalUpstream
    throw new InterlockError(
      'invalid',
      `No upstream "${name}" has "oauth" with "per: principal". ${suggest(name, names)}`,
    )
  }

  async close(): Promise<void> {
    await Promise.all([...this.#upstreams.values()].map((upstream) => upstream.close()))
  }

  #upstream(name: string): Upstream | undefined {
    const known = this.#upstreams.get(name)
    const spec = known ? undefined : this.deployment.upstream(name)
    if (!spec) return known
    const upstream = this.#connectTo(spec, {
      onTools: (tools) => this.#onTools(name, tools),
      offers: (tool) => this.definition(`${name}.${tool}`) !== undefined,
      log: (line) => this.log(`${name}: ${line}`),
    })
    this.#upstreams.set(name, upstream)
    return upstream
  }

  #connectTo(spec: AnyUpstreamSpec, observer: UpstreamObserver): Upstream {
    const oauth = this.deployment.upstreamOAuth(spec.name)
    if (!oauth || !isMcp(spec)) return this.connect(spec, observer)
    if (oauth.per === 'gateway') return this.connect({ ...spec, bearer: sharedBearer(oauth) }, observer)
    return new PerPrincipalUpstream(spec, oauth, tokenFiles(this.deployment.data, oauth), observer)
  }

  #onTools(upstream: string, tools: ToolDefinition[]): void {
    const offered = new Map(tools.map((tool) => [`${upstream}.${tool.name}`, tool]))
    if (offered.size < tools.length) throw new InterlockError('invalid', 'It lists two tools under one name.')
    this.#offered.set(upstream, offered)
    this.#compare()
  }

  #pin(tools: Definitions): void {
    writeLock(this.lockFile, tools)
    this.#pinned = tools
    this.#compare()
  }

  #compare(): void {
    const changed = new Map<string, ToolChange>()
    for (const tool of this.definitions.keys()) {
      const listed = this.#offered.get(upstreamOf(tool))
      const [pinned, offered] = [this.#pinned?.get(tool), listed?.get(tool)]
      if (listed && !isSameDefinition(pinned, offered)) changed.set(tool, { tool, pinned, offered })
    }
    this.#changed = changed
    this.emit('change')
  }
}
