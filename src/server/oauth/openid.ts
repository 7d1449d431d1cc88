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
  groups: string[]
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
  const { deployment, ledger } = gateway.read
  return {
    async begin(request, response, finish) {
      const server = await discover()
      const needsGroups = [...ledger.policy.approvers.values()].some(({ group }) => group !== undefined)
      const groupsClaim = needsGroups ? deployment.settings.signIn?.groupsClaim : undefined
      // Some providers send groups only when asked, and the others refuse a scope that they do not list.
      const asksForGroups =
        groupsClaim && server.configuration.serverMetadata().scopes_supported?.includes('groups')
      await roundTripsOf(gateway).begin(request, response, {
        server,
        scope: asksForGroups ? 'openid email groups' : 'openid email',
        // With a nonce to check, the library accepts no answer that lacks an ID token.
        finish: async (granted, back) =>
          finish(
            await personOf(server, granted.claims() as IDToken, granted.access_token, groupsClaim),
            back,
          ),
      })
    },
  }
}

async function personOf(
  { library, configuration }: Discovered,
  idToken: IDToken,
  accessToken: string,
  groupsClaim: string | undefined,
): Promise<SignedInPerson> {
  const isComplete = idToken.email !== undefined && (!groupsClaim || idToken[groupsClaim] !== undefined)
  const more =
    isComplete || !configuration.serverMetadata().userinfo_endpoint
      ? idToken
      : await library.fetchUserInfo(configuration, accessToken, idToken.sub).catch((error) => {
          throw new InterlockError(
            'unavailable',
            `The provider did not say who signed in: ${causeOf(error)}.`,
          )
        })
  // An address and the word that it is verified must come from one answer.
  const { email, email_verified, xms_edov } = idToken.email === undefined ? more : idToken
  // Entra ID sends no `email_verified`. Its `xms_edov` says that the tenant owns the address's domain.
  const isVerified = (email_verified ?? xms_edov) === true
  const groups = groupsClaim ? [idToken[groupsClaim] ?? more[groupsClaim] ?? []].flat() : []
  return {
    subject: idToken.sub,
    email: isVerified && typeof email === 'string' ? email : undefined,
    groups: groups.filter((group) => typeof group === 'string'),
  }
}
