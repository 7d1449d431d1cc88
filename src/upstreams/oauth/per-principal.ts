import { InterlockError, messageOf } from '../../base/errors.js'
import type { JsonObject } from '../../base/json.js'
import type { ToolDefinition } from '../../contracts/contract.js'
import { keyOf, Line, type LineLimits, Lines, Listing } from '../lines.js'
import { connectUpstream } from '../mcp/connect.js'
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

/** How many principals' tokens are tried for a listing. */
const MAX_LISTERS = 3

export interface TokenVault {
  read(key: string): HeldTokens | undefined
  write(key: string, tokens: HeldTokens): void
  remove(key: string): void
  keys(): string[]
}

type SignedLine = Line & { bearer: Bearer }

/** An upstream that each principal reaches on a connection of their own, with their own token. */
export class PerPrincipalUpstream implements Upstream {
  readonly discover: () => Promise<Discovered>
  readonly #lines: Lines<SignedLine>
  readonly #listing: Listing

  constructor(
    private readonly spec: UpstreamSpec,
    readonly oauth: UpstreamOAuth,
    private readonly vault: TokenVault,
    private readonly observer: UpstreamObserver,
    limits: LineLimits,
  ) {
    this.#listing = new Listing(observer, true)
    this.#lines = new Lines(limits, (key) => this.#open(key))
    this.discover = discoverLazily(oauth)
  }

  /** Keeps the tokens, and lists the tools with them, since nobody else may have signed in yet. */
  async signIn(who: Person, tokens: HeldTokens): Promise<void> {
    const key = keyOf(who)
    this.vault.write(key, tokens)
    const line = this.#lines.get(key)
    if (line?.users) line.bearer.hold(tokens)
    else this.#lines.drop(key)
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

  close(): Promise<void> {
    return this.#lines.close()
  }

  async #using<Result>(key: string, work: (upstream: Upstream) => Promise<Result>): Promise<Result> {
    if (!this.#lines.get(key) && !this.vault.read(key)) throw this.#notSignedIn()
    return this.#lines.using(key, work)
  }

  #open(key: string): SignedLine {
    const bearer = new Bearer((spent) => this.#tokensOf(key, spent))
    const line = new Line((observer) => connectUpstream({ ...this.spec, bearer }, observer), this.#listing)
    return Object.assign(line, { bearer })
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
}
