import type { IncomingMessage, ServerResponse } from 'node:http'
import type { TokenEndpointResponse, TokenEndpointResponseHelpers } from 'openid-client'
import { InterlockError } from '../../base/errors.js'
import { causeOf, type Discovered } from '../../upstreams/oauth/client.js'
import type { Gateway } from '../route.js'
import { redirect } from './pages.js'
import { BrowserSteps, newSecret } from './waiting.js'

export const CALLBACK_PATH = '/oauth/callback'

export interface RoundTrip {
  server: Discovered
  scope?: string
  resource?: string
  finish(granted: TokenEndpointResponse & TokenEndpointResponseHelpers, response: ServerResponse): unknown
}

/** The authorization-code flow with Interlock as the client: a browser goes to another server, and comes back. */
class RoundTrips {
  readonly #steps: BrowserSteps<RoundTrip & { verifier: string; nonce?: string }>
  readonly #callback: string

  constructor(gateway: Gateway) {
    this.#steps = new BrowserSteps(gateway)
    this.#callback = gateway.url + CALLBACK_PATH
  }

  async begin(request: IncomingMessage, response: ServerResponse, trip: RoundTrip): Promise<void> {
    const { server, scope, resource } = trip
    const verifier = newSecret()
    const nonce = scope?.split(' ').includes('openid') ? newSecret() : undefined
    const parameters = {
      redirect_uri: this.#callback,
      state: this.#steps.add(request, response, { ...trip, verifier, nonce }),
      code_challenge: await server.library.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
      ...(scope && { scope }),
      ...(nonce && { nonce }),
      ...(resource && { resource }),
      // OpenID providers ignore a request for offline access that does not come with this.
      ...(scope?.split(' ').includes('offline_access') && { prompt: 'consent' }),
    }
    redirect(response, server.library.buildAuthorizationUrl(server.configuration, parameters))
  }

  async comeBack(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(this.#callback + new URL(request.url ?? '', this.#callback).search)
    const state = url.searchParams.get('state') ?? ''
    const { server, resource, verifier, nonce, finish } = this.#steps.take(request, state)
    const checks = { pkceCodeVerifier: verifier, expectedState: state, expectedNonce: nonce }
    const granted = await server.library
      .authorizationCodeGrant(server.configuration, url, checks, resource ? { resource } : {})
      .catch((error) => {
        throw new InterlockError('refused', `The provider did not confirm the sign-in: ${causeOf(error)}.`)
      })
    await finish(granted, response)
  }
}

const byMonitor = new WeakMap<Gateway['read'], RoundTrips>()

export function roundTripsOf(gateway: Gateway): RoundTrips {
  const trips = byMonitor.get(gateway.read) ?? new RoundTrips(gateway)
  byMonitor.set(gateway.read, trips)
  return trips
}
