import type { TokenEndpointResponse } from 'openid-client'
import { InterlockError } from '../../base/errors.js'
import { causeOf, discoverLazily, type UpstreamOAuth } from './client.js'

/** A token is replaced when this much of its life has passed, so that none expires on the way. */
const USEFUL_SHARE = 0.9
/** A long call may quote a token that has since been replaced. */
const REMEMBERED_TOKENS = 4

export interface HeldTokens {
  access: string
  refresh?: string
  renewAt?: number
}

export function heldTokensOf(granted: TokenEndpointResponse, earlierRefresh?: string): HeldTokens {
  const { access_token: access, refresh_token: refresh = earlierRefresh, expires_in: seconds } = granted
  return {
    access,
    refresh,
    renewAt: seconds === undefined ? undefined : Date.now() + seconds * 1000 * USEFUL_SHARE,
  }
}

export const isFresh = ({ renewAt }: HeldTokens) => Date.now() < (renewAt ?? Infinity)

/** The access token that one connection sends. */
export class Bearer {
  recentTokens: string[] = []
  #held: HeldTokens | undefined
  #renewing: Promise<void> | undefined

  /** `obtain` is told which token is spent, if any. */
  constructor(private readonly obtain: (spent: string | undefined) => Promise<HeldTokens>) {}

  get token(): string | undefined {
    return this.#held?.access
  }

  /** Settles when `token` is fit to send. Callers share one renewal, because a refresh token works once. */
  async renew(): Promise<void> {
    if (this.#held && isFresh(this.#held)) return
    this.#renewing ??= this.obtain(this.token)
      .then((held) => this.hold(held))
      .finally(() => {
        this.#renewing = undefined
      })
    await this.#renewing
  }

  hold(held: HeldTokens): void {
    this.#held = held
    this.recentTokens = [held.access, ...this.recentTokens].slice(0, REMEMBERED_TOKENS)
  }

  onRefused(token: string | undefined): void {
    if (this.#held && token === this.token) this.#held = { ...this.#held, renewAt: 0 }
  }
}

export const noTokenFrom = (issuer: string, error: unknown) =>
  new InterlockError('unavailable', `${issuer} gave no token: ${causeOf(error)}.`)

/** The gateway's own token, by client credentials. */
export function sharedBearer(oauth: UpstreamOAuth): Bearer {
  const { issuer, scope, resource } = oauth
  const discover = discoverLazily(oauth)
  return new Bearer(async () => {
    const { library, configuration } = await discover()
    try {
      return heldTokensOf(
        await library.clientCredentialsGrant(configuration, { resource, ...(scope && { scope }) }),
      )
    } catch (error) {
      throw noTokenFrom(issuer, error)
    }
  })
}
