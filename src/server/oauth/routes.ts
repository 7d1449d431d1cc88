import { InterlockError } from '../../base/errors.js'
import { suggest } from '../../base/suggest.js'
import { readJsonBody } from '../http.js'
import type { Gateway, Route } from '../route.js'
import { authorizeRoutes } from './authorize.js'
import { Clients } from './clients.js'
import { metadataRoutes, PATHS } from './metadata.js'
import { openIdOf } from './openid.js'
import { pageRoute } from './pages.js'
import { endpoint } from './protocol.js'
import { revocationRoute } from './revocation-endpoint.js'
import { CALLBACK_PATH, roundTripsOf } from './round-trips.js'
import { SignIns } from './sign-ins.js'
import { tokenRoute } from './token-endpoint.js'
import { upstreamLinkRoute } from './upstream-links.js'

const MAX_REGISTRATION_BYTES = 16 * 1024

export function oauthRoutes(gateway: Gateway): Route[] {
  // A missing or weak secret should stop the start, and not a launcher's first call.
  gateway.read.deployment.launchers()
  return [
    ...metadataRoutes(gateway),
    ...grantRoutes(gateway),
    upstreamLinkRoute(gateway),
    pageRoute(CALLBACK_PATH, (request, response) => roundTripsOf(gateway).comeBack(request, response)),
  ]
}

function grantRoutes(gateway: Gateway): Route[] {
  const { read } = gateway
  const { signIn } = read.deployment.settings
  const openId = openIdOf(gateway)
  if (!openId || !signIn?.agent)
    return [
      tokenRoute(gateway, undefined),
      revocationRoute(gateway, undefined),
      pageRoute(PATHS.authorize, turnAway),
    ]

  const { agent } = signIn
  const { agents } = read.ledger.policy
  if (!agents.has(agent))
    throw new InterlockError(
      'invalid',
      `signIn.agent: The policy has no agent "${agent}". ${suggest(agent, agents.keys())}`,
    )
  const signIns = new SignIns(gateway, { ...signIn, agent })
  const clients = new Clients(read.digestSecret, signIn.clientDocuments)
  return [
    tokenRoute(gateway, signIns),
    revocationRoute(gateway, signIns),
    ...authorizeRoutes(gateway, openId, clients, signIns),
    endpoint(PATHS.register, 201, async (request) =>
      clients.register(await readJsonBody(request, MAX_REGISTRATION_BYTES)),
    ),
  ]
}

function turnAway(): never {
  throw new InterlockError('not-found', 'Clients cannot sign in here: interlock.yaml has no signIn.agent.')
}
