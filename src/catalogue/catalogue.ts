import { EventEmitter } from 'node:events'
import { formatDuration } from '../base/duration.js'
import { InterlockError, messageOf } from '../base/errors.js'
import type { JsonObject } from '../base/json.js'
import { suggest } from '../base/suggest.js'
import type { ToolDefinition } from '../contracts/contract.js'
import { upstreamOf } from '../contracts/resources.js'
import type { Deployment } from '../deployment/deployment.js'
import { tokenFiles } from '../deployment/token-files.js'
import { isEdgeTool } from '../policy/edge.js'
import { type AnyUpstreamSpec, connectAny, isMcp } from '../upstreams/kinds.js'
import { FEATURES } from '../upstreams/mcp/features.js'
import { sharedBearer } from '../upstreams/oauth/bearer.js'
import { PerPrincipalUpstream } from '../upstreams/oauth/per-principal.js'
import { separatePrincipals } from '../upstreams/separate.js'
import type { Caller, Notice, Upstream, UpstreamObserver, UpstreamOutcome } from '../upstreams/upstream.js'
import { argumentCheckFor } from './arguments.js'
import { mended } from './mended.js'
import { Permit } from './permit.js'
import { type Definitions, isSameDefinition, lockFileBeside, readLock, writeLock } from './tool-lock.js'

const LISTING_PATIENCE_MS = 30_000
const PINNED_PATIENCE_MS = 5000
const DEFAULT_CONNECTIONS = { stdio: 32, http: 200 }

const featureOf = (tool: string) => FEATURES.get(tool.slice(tool.indexOf('.') + 1))

/** A policy may name any upstream's features, so they can be looked up. They are not counted among its tools. */
class ToolsAndFeatures extends Map<string, ToolDefinition> {
  override get(tool: string): ToolDefinition | undefined {
    return super.get(tool) ?? featureOf(tool)
  }

  override has(tool: string): boolean {
    return this.get(tool) !== undefined
  }
}

/** A tool that differs from what was accepted. With no `offered` it has gone, and with no `pinned` it is new. */
export interface ToolChange {
  tool: string
  pinned?: ToolDefinition
  offered?: ToolDefinition
}

function withChanges(definitions: Definitions | undefined, changes: readonly ToolChange[]): Definitions {
  const changed = new Map(definitions)
  for (const { tool, offered } of changes) {
    if (offered) changed.set(tool, offered)
    else changed.delete(tool)
  }
  return changed
}

interface Failure {
  upstream: string
  reason: string
}

export type Connect = (spec: AnyUpstreamSpec, observer: UpstreamObserver) => Upstream

/** The upstreams, and their tools as pinned. Agents see and call only what the lock file holds. */
export class Catalogue extends EventEmitter<{ change: []; notice: [upstream: string, notice: Notice] }> {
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
    private readonly hide?: UpstreamObserver['hide'],
  ) {
    super()
    this.lockFile = lockFileBeside(deployment.policyFile)
    this.#pinned = readLock(this.lockFile)
  }

  /** The pinned definitions, and the offered ones of tools that are not pinned yet. */
  get definitions(): Definitions {
    return new ToolsAndFeatures([...this.#all].filter(([tool]) => !featureOf(tool)))
  }

  /** With the lists of prompts and resources, which are pinned under the names of their methods. */
  get #all(): Definitions {
    return new Map([...[...this.#offered.values()].flatMap((tools) => [...tools]), ...(this.#pinned ?? [])])
  }

  get changes(): ToolChange[] {
    return this.#pinned ? [...this.#changed.values()] : []
  }

  isLocal(tool: string): boolean {
    return isEdgeTool(tool) || this.deployment.settings.upstreams?.[upstreamOf(tool)]?.local === true
  }

  /** Connects to every upstream, and says which of them failed, and why. */
  discover(): Promise<Failure[]> {
    return this.#discover(() => LISTING_PATIENCE_MS)
  }

  /** As `discover`, but an upstream whose tools are pinned is not waited for long: it goes on connecting by itself. */
  start(): Promise<Failure[]> {
    const pinned = new Set([...(this.#pinned?.keys() ?? [])].map(upstreamOf))
    return this.#discover((name) => (pinned.has(name) ? PINNED_PATIENCE_MS : LISTING_PATIENCE_MS))
  }

  async #discover(patienceMsFor: (upstream: string) => number): Promise<Failure[]> {
    const upstreams = this.deployment.upstreamNames.map((name) => ({ name, upstream: this.#upstream(name) }))
    const failures = upstreams.map(async ({ name, upstream }) => {
      const patienceMs = patienceMsFor(name)
      const late = `The upstream "${name}" did not list its tools within ${formatDuration(patienceMs)}.`
      let timer: NodeJS.Timeout | undefined
      const patience = new Promise<never>((_, reject) => {
        timer = setTimeout(reject, patienceMs, new Error(late))
      })
      try {
        await Promise.race([upstream?.listTools(), patience])
        return []
      } catch (error) {
        return [{ upstream: name, reason: messageOf(error) }]
      } finally {
        clearTimeout(timer)
      }
    })
    return (await Promise.all(failures)).flat()
  }

  get pinned(): Definitions | undefined {
    return this.#pinned
  }

  /** The first start trusts what it finds. */
  pinIfFirst(): void {
    if (!this.#pinned) this.accept([...this.#all].map(([tool, offered]) => ({ tool, offered })))
  }

  /** Pins what a person was shown, which may no longer be what is offered. */
  accept(changes: readonly ToolChange[]): void {
    // Edits to the lock file stay in it, and wait for a reload.
    writeLock(this.lockFile, withChanges(readLock(this.lockFile) ?? this.#pinned, changes))
    this.#pinned = withChanges(this.#pinned, changes)
    this.#compare()
  }

  /** What `definitions` would be once the changes are accepted. */
  definitionsAfter(changes: readonly ToolChange[]): Definitions {
    return new ToolsAndFeatures([...withChanges(this.#all, changes)].filter(([tool]) => !featureOf(tool)))
  }

  rereadLock(): void {
    this.#pinned = readLock(this.lockFile) ?? this.#pinned
    this.#compare()
  }

  /** Undefined while the tool is withheld. */
  definition(tool: string): ToolDefinition | undefined {
    const pinned = this.#changed.has(tool) ? undefined : this.#pinned?.get(tool)
    return featureOf(tool) ?? (pinned && mended(pinned).definition)
  }

  argumentProblem(definition: ToolDefinition, args: JsonObject): string | undefined {
    const check = this.#checks.get(definition) ?? argumentCheckFor(definition.inputSchema)
    this.#checks.set(definition, check)
    return check(args)
  }

  async call(permit: Permit, caller: Caller): Promise<UpstreamOutcome> {
    const { tool, args, who } = Permit.redeem(permit)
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
  signInTo(name: string): Pick<PerPrincipalUpstream, 'oauth' | 'discover' | 'signIn'> {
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
      onNotice: (notice) => this.emit('notice', name, notice),
      log: (line) => this.log(`${name}: ${line}`),
      hide: this.hide,
    })
    this.#upstreams.set(name, upstream)
    return upstream
  }

  #connectTo(given: AnyUpstreamSpec, observer: UpstreamObserver): Upstream {
    const written = this.deployment.settings.upstreams?.[given.name]
    if (!written || !isMcp(given)) return this.connect(given, observer)
    const { pin, mayAsk, shared, idle, connections = DEFAULT_CONNECTIONS[given.kind] } = written
    const limits = { connections, idleMs: idle }
    const oauth = this.deployment.upstreamOAuth(given.name)
    const spec = { ...given, pin, mayAsk, shared }
    if (oauth?.per === 'principal')
      return new PerPrincipalUpstream(spec, oauth, tokenFiles(this.deployment.data, oauth), observer, limits)
    const bearer = oauth && sharedBearer(oauth)
    const connect = (listener: UpstreamObserver) => this.connect({ ...spec, bearer }, listener)
    return shared ? connect(observer) : separatePrincipals(connect, observer, limits)
  }

  #onTools(upstream: string, tools: ToolDefinition[]): void {
    const offered = new Map(tools.map((tool) => [`${upstream}.${tool.name}`, tool]))
    if (offered.size < tools.length) throw new InterlockError('invalid', 'It lists two tools under one name.')
    const former = this.#offered.get(upstream)
    // Each principal's connection lists the tools again, which is no news to clients.
    const isSame = (entry: [string, ToolDefinition]) => isSameDefinition(former?.get(entry[0]), entry[1])
    if (former?.size === offered.size && [...offered].every(isSame)) return
    this.#offered.set(upstream, offered)
    this.#compare()
  }

  #compare(): void {
    const changed = new Map<string, ToolChange>()
    for (const tool of this.#all.keys()) {
      const listed = this.#offered.get(upstreamOf(tool))
      const [pinned, offered] = [this.#pinned?.get(tool), listed?.get(tool)]
      if (listed && !isSameDefinition(pinned, offered)) changed.set(tool, { tool, pinned, offered })
    }
    this.#changed = changed
    this.emit('change')
  }
}
