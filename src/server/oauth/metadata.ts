import { sendJson } from '../http.js'
import type { Gateway, Route } from '../route.js'

export const PATHS = {
  authorize: '/oauth/authorize',
  consent: '/oauth/consent',
  register: '/oauth/register',
  token: '/oauth/token',
  revoke: '/oauth/revoke',
  keys: '/oauth/jwks',
  upstream: '/oauth/upstream',
}
export const TOKEN_EXCHANGE = 'urn:ietf:params:oauth:grant-type:token-exchange'
export const CODE_GRANTS = ['authorization_code', 'refresh_token']
const AUTH_METHODS = ['client_secret_basic', 'client_secret_post', 'none']

/** The well-known part goes between the host and the path. */
function wellKnown(name: string, address: string): URL {
  const { origin, pathname } = new URL(address)
  return new URL(`/.well-known/${name}${pathname.replace(/\/$/, '')}`, origin)
}

export const resourceMetadataUrl = ({ url }: Gateway) => wellKnown('oauth-protected-resource', `${url}/mcp`)

/** RFC 9728, RFC 8414, and the keys that tokens are signed with. */
export function metadataRoutes(gateway: Gateway): Route[] {
  const { url } = gateway
  const { deployment, tokens } = gateway.read
  const { signIn } = deployment.settings
  const resource = {
    resource: `${url}/mcp`,
    resource_name: 'Interlock',
    authorization_servers: [url],
    bearer_methods_supported: ['header'],
  }
  const server = {
    issuer: url,
    authorization_endpoint: url + PATHS.authorize,
    token_endpoint: url + PATHS.token,
    revocation_endpoint: url + PATHS.revoke,
    jwks_uri: url + PATHS.keys,
    response_types_supported: ['code'],
    response_modes_supported: ['query'],
    grant_types_supported: ['client_credentials', TOKEN_EXCHANGE, ...(signIn?.agent ? CODE_GRANTS : [])],
    token_endpoint_auth_methods_supported: AUTH_METHODS,
    revocation_endpoint_auth_methods_supported: AUTH_METHODS,
    code_challenge_methods_supported: ['S256'],
    authorization_response_iss_parameter_supported: true,
    ...(signIn?.agent && {
      registration_endpoint: url + PATHS.register,
      client_id_metadata_document_supported: signIn.clientDocuments,
    }),
  }
  const publish = (path: string, document: () => object): Route => ({
    path,
    handle: (_, response) =>
      sendJson(response, 200, JSON.stringify(document()), { 'cache-control': 'no-cache' }),
  })
  return [
    publish(resourceMetadataUrl(gateway).pathname, () => resource),
    publish(wellKnown('oauth-authorization-server', url).pathname, () => server),
    publish(PATHS.keys, () => tokens.publicKeys),
  ]
}
