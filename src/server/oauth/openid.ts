import type { IncomingMessage, ServerResponse } from 'node:http'
import type { IDToken } from 'openid-client'
import { InterlockError } from '../../base/errors.js'
import { causeOf, type Discovered, discoverLazily } from '../../upstreams/oauth/client.js'
import type { Gateway } from '../route.js'
import { roundTripsOf } from './round-trips.js'

export interface SignedInPerson {
  subject: string
  /** Present only if the provider has verified it. */
  email?: string
}

export interface OpenId {
  /** Sends the browser to the operator's provider. `finish` answers it when it comes back signed in. */
  begin(
    request: IncomingMessage,
    response: ServerResponse,
    finish: (person: SignedInPerson, response: ServerResponse) => void | Promise<void>,
  ): Promise<void>
}

/** Undefined when the deployment names no provider. The provider is first asked when someone signs in. */
export function openIdOf(gateway: Gateway): OpenId | undefined {
  const client = gateway.read.deployment.openIdClient()
  if (!client) return undefined
  const discover = discoverLazily(client)
  return {
    async begin(request, response, finish) {
      const server = await discover()
      await roundTripsOf(gateway).begin(request, response, {
        server,
        scope: 'openid email',
        // With a nonce to check, the library accepts no answer that lacks an ID token.
        finish: async (granted, back) =>
          finish(await personOf(server, granted.claims() as IDToken, granted.access_token), back),
      })
    },
  }
}

async function personOf(server: Discovered, idToken: IDToken, accessToken: string): Promise<SignedInPerson> {
  const { library, configuration } = server
  const isComplete = idToken.email !== undefined || !configuration.serverMetadata().userinfo_endpoint
  const { email, email_verified } = isComplete
    ? idToken
    : await library.fetchUserInfo(configuration, accessToken, idToken.sub).catch((error) => {
        throw new InterlockError('unavailable', `The provider did not say who signed in: ${causeOf(error)}.`)
      })
  return { subject: idToken.sub, ...(email_verified === true && typeof email === 'string' && { email }) }
}
