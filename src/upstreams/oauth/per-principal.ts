import { hash } from 'node:crypto'
import { InterlockError, messageOf } from '../../base/errors.js'
import { canonicalJson, type JsonObject } from '../../base/json.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import { connectUpstream } from '../connect.js'
import type {
  Caller,
  Person,
  Upstream,
  UpstreamObserver,
  UpstreamOutcome,
  UpstreamSpec,
} from '../upstream.js'
import { Bearer, type HeldTokens, heldTokensOf, isFresh, noTokenFrom } from './bearer.js'
import { causeOf, type Discovered, discoverLazily, type UpstreamOAuth } from './client.js'

const MAX_CONNECTIONS = 200
const IDLE_MS = 600_000
/** How many principals' tokens are tried for a listing. */
const MAX_LISTERS = 3

export interface TokenVault {
  read(key: string): HeldTokens | undefined
  write(key: string, tokens: HeldTokens): void
  remove(key: string): void
  keys(): string[]
}

interface Line {
  upstream: Upstream
  bearer: Bearer
  users: number
  idleTimer?: NodeJS.Timeout
}

const keyOf = ({ tenant, principal }: Person) => hash('sha256', JSON.stringify([tenant, principal]))

/** An upstream that each principal reaches on a connection of their own, with their own token. */
export class PerPrincipalUpstream implements Upstream {
  readonly discover: () => Promise<Discovered>
  /** The least recently used comes first. */
  readonly #lines = new Map<string, Line>()
  /** Principals may be shown different tools. This is all of them, each as it was last listed. */
  #tools: ToolDefinition[] = []
  #isClosed = false

  constructor(
    private readonly spec: UpstreamSpec,
    readonly oauth: UpstreamOAuth,
    private readonly vault: TokenVault,
    private readonly observer: UpstreamObserver,
  ) {
    this.discover = discoverLazily(oauth)
  }

  /** Keeps the tokens, and lists the tools with them, since nobody else may have signed in yet. */
  async signIn(who: Person, tokens: HeldTokens): Promise<void> {
    const key = keyOf(who)
    this.vault.write(key, tokens)
    const line = this.#lines.get(key)
    if (line?.users) line.bearer.hold(tokens)
    else void this.#drop(key)
    await this.#using(key, (upstream) => upstream.listTools()).catch((error) =>
      this.observer.log(messageOf(error)),
    )
  }

  async listTools(): Promise<ToolDefinition[]> {
    let failure: unknown = this.#notSignedIn(
      `Nobody has signed in to "${this.spec.name}", so its tools cannot be listed.`,
    )
    for (const key of this.vault.keys().slice(0, MAX_LISTERS)) {
      try {
        return await this.#using(key, (upstream) => upstream.listTools())
      } catch (error) {
        failure = error
      }
    }
    throw failure
  }

  async call(tool: string, args: JsonObject, caller: Caller, who?: Person): Promise<UpstreamOutcome> {
    try {
      if (!who) throw new Error(`"${this.spec.name}" is reached only on behalf of a principal.`)
      return await this.#using(keyOf(who), (upstream) => upstream.call(tool, args, caller))
    } catch (error) {
      return { status: 'unsent', reason: messageOf(error) }
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true
    await Promise.all([...this.#lines.keys()].map((key) => this.#drop(key)))
  }

  async #using<Result>(key: string, work: (upstream: Upstream) => Promise<Result>): Promise<Result> {
    const line = this.#lines.get(key) ?? this.#open(key)
    this.#lines.delete(key)
    this.#lines.set(key, line)
    clearTimeout(line.idleTimer)
    line.users++
    try {
      return await work(line.upstream)
    } finally {
      if (--line.users === 0) line.idleTimer = setTimeout(() => this.#drop(key), IDLE_MS).unref()
    }
  }

  #open(key: string): Line {
    if (this.#isClosed) throw new InterlockError('unavailable', 'The upstream has been closed.')
    if (!this.vault.read(key)) throw this.#notSignedIn()
    if (this.#lines.size >= MAX_CONNECTIONS) {
      const idle = [...this.#lines].find(([, { users }]) => users === 0)
      if (!idle)
        throw new InterlockError(
          'unavailable',
          `${MAX_CONNECTIONS} principals have calls under way, which is the limit.`,
        )
      void this.#drop(idle[0])
    }
    const bearer = new Bearer((spent) => this.#tokensOf(key, spent))
    return { bearer, users: 0, upstream: connectUpstream({ ...this.spec, bearer }, this.#observerOfOne()) }
  }

  /** A principal's call goes out only if they were shown the definition that was compared with the pinned one. */
  #observerOfOne(): UpstreamObserver {
    let own = new Map<string, ToolDefinition>()
    return {
      log: this.observer.log,
      onTools: (tools) => {
        own = new Map(tools.map((tool) => [tool.name, tool]))
        const all = [...this.#tools.filter(({ name }) => !own.has(name)), ...tools]
        this.observer.onTools(all)
        this.#tools = all
      },
      offers: (tool) => {
        const [shown, compared] = [own.get(tool), this.#tools.find(({ name }) => name === tool)]
        if (!shown || !compared) return false
        return (
          (shown === compared || canonicalJson(shown) === canonicalJson(compared)) &&
          this.observer.offers(tool)
        )
      },
    }
  }

  /** Reads the vault each time, because a command that lists tools may have renewed them. */
  async #tokensOf(key: string, spent: string | undefined): Promise<HeldTokens> {
    const kept = this.vault.read(key)
    if (kept && kept.access !== spent && isFresh(kept)) return kept
    if (!kept?.refresh) throw this.#notSignedIn()
    const { library, configuration } = await this.discover()
    const { issuer, resource } = this.oauth
    const granted = await library
      .refreshTokenGrant(configuration, kept.refresh, { resource })
      .catch((error) => {
        if (causeOf(error) !== 'invalid_grant') throw noTokenFrom(issuer, error)
      })
    // The principal may have signed in again meanwhile.
    const latest = this.vault.read(key)
    if (latest && latest.access !== kept.access) return latest
    if (!granted) {
      this.vault.remove(key)
      throw this.#notSignedIn()
    }
    const renewed = heldTokensOf(granted, kept.refresh)
    this.vault.write(key, renewed)
    return renewed
  }

  #notSignedIn(problem = `The principal is not signed in to "${this.spec.name}".`): InterlockError {
    const command = `interlock sign-in ${this.spec.name} --principal NAME`
    return new InterlockError('unavailable', `${problem} The operator makes a link with "${command}".`)
  }

  #drop(key: string): Promise<void> | undefined {
    const line = this.#lines.get(key)
    this.#lines.delete(key)
    clearTimeout(line?.idleTimer)
    return line?.upstream.close()
  }
}
