import type { ClientAuth, Configuration } from 'openid-client'
import { InterlockError, messageOf } from '../../base/errors.js'

const TIMEOUT_SECONDS = 10
const LOOPBACK_NAMES = new Set(['localhost', '127.0.0.1', '[::1]'])

/** Interlock's registration at someone else's authorization server. */
export interface OAuthClient {
  issuer: string
  clientId: string
  clientSecret?: string
}

export interface UpstreamOAuth extends OAuthClient {
  per: 'gateway' | 'principal'
  scope: string
  /** The upstream's address, which its tokens are bound to. */
  resource: string
}

export const isLoopback = ({ protocol, hostname }: URL) =>
  protocol === 'http:' && LOOPBACK_NAMES.has(hostname)

export function isSafeForSecrets(address: string): boolean {
  const url = URL.parse(address)
  return url !== null && (url.protocol === 'https:' || isLoopback(url))
}

export interface Discovered {
  library: typeof import('openid-client')
  configuration: Configuration
}

/** Loads the library and the server's metadata at first use. A failure is not remembered. */
export function discoverLazily(client: OAuthClient): () => Promise<Discovered> {
  let discovered: Promise<Discovered> | undefined
  return () => {
    discovered ??= discover(client).catch((error) => {
      discovered = undefined
      throw new InterlockError(
        'unavailable',
        `Cannot read the metadata of ${client.issuer}: ${causeOf(error)}.`,
      )
    })
    return discovered
  }
}

/**
 * The library also escapes "-", "_" and ".", which Google's credentials are full of and Google does not unescape.
 * A server that does unescape reads them the same either way.
 */
function basicAuthentication(clientId: string, clientSecret: string): ClientAuth {
  const credentials = btoa([clientId, clientSecret].map(encodeURIComponent).join(':'))
  return (_server, _client, _body, headers) => headers.set('authorization', `Basic ${credentials}`)
}

async function discover({ issuer, clientId, clientSecret }: OAuthClient): Promise<Discovered> {
  const library = await import('openid-client')
  const url = new URL(issuer)
  const authentication = clientSecret ? basicAuthentication(clientId, clientSecret) : library.None()
  const execute = isLoopback(url) ? [library.allowInsecureRequests] : []
  const by = (algorithm: 'oidc' | 'oauth2') =>
    library.discovery(url, clientId, {}, authentication, { algorithm, execute, timeout: TIMEOUT_SECONDS })
  // A server publishes either of the two documents, and MCP has clients try both.
  return { library, configuration: await by('oidc').catch(() => by('oauth2')) }
}

/** The OAuth error code if there is one. The server's own description could quote a token. */
export function causeOf(error: unknown): string {
  const code = (error as { error?: unknown } | undefined)?.error
  return typeof code === 'string' && /^[a-z_]{1,40}$/.test(code) ? code : messageOf(error)
}
