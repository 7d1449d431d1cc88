import { createHmac } from 'node:crypto'
import { z } from 'zod'
import { InterlockError, messageOf } from '../../base/errors.js'
import { sha256 } from '../../receipts/chain.js'
import { isLoopback, isSafeForSecrets } from '../../upstreams/oauth/client.js'
import { CODE_GRANTS } from './metadata.js'
import { OAuthError } from './protocol.js'
import { fetchPublic } from './public-fetch.js'

const MAX_FETCHES = 2

function isRedirectAddress(address: string): boolean {
  const url = URL.parse(address)
  return isSafeForSecrets(address) && !address.includes('#') && !url?.username && !url?.password
}

const described = z.object({
  client_name: z.string().max(100).default('An unnamed client'),
  redirect_uris: z.array(z.string().max(500)).min(1).max(10),
})

export type Client = z.output<typeof described> & {
  /** The host that published its description. A client that registered itself has none. */
  publisher?: string
}

/** An exact match, except that a program on the person's machine listens on whichever port is free (RFC 8252). */
export function mayRedirect({ redirect_uris }: Client, address: string): boolean {
  if (!isRedirectAddress(address)) return false
  const withoutPort = (text: string) => text.replace(/^(http:\/\/(?:\[::1\]|[\w.]+)):\d+(?=[/?]|$)/, '$1')
  const comparable = isLoopback(new URL(address)) ? withoutPort : (text: string) => text
  return redirect_uris.map(comparable).includes(comparable(address))
}

/** MCP clients, all of them public. Nothing is stored: an id holds its registration, or is its address. */
export class Clients {
  #fetches = 0

  constructor(
    private readonly secret: string,
    private readonly readsDocuments: boolean,
  ) {}

  /** RFC 7591. */
  register(given: unknown): object {
    const { data: client, error } = described.safeParse(given)
    if (!client) {
      const [issue] = error.issues
      throw new OAuthError('invalid_client_metadata', `${issue?.path.join('.')}: ${issue?.message}`)
    }
    if (!client.redirect_uris.some(isRedirectAddress)) {
      const rule = 'A redirect address uses https, or http on localhost, and has no fragment or user name.'
      throw new OAuthError('invalid_redirect_uri', rule)
    }
    const kept = { ...client, redirect_uris: client.redirect_uris.filter(isRedirectAddress) }
    return {
      ...kept,
      client_id: this.#sealed(Buffer.from(JSON.stringify(kept)).toString('base64url')),
      token_endpoint_auth_method: 'none',
      grant_types: CODE_GRANTS,
      response_types: ['code'],
    }
  }

  async find(id: string): Promise<Client> {
    if (this.readsDocuments && id.startsWith('https://')) return this.#published(id)
    const [body = ''] = id.split('.', 1)
    if (sha256(this.#sealed(body)) !== sha256(id))
      throw new OAuthError(
        'invalid_client',
        'The client is not registered here. Remove this server from it, and add it again.',
      )
    return JSON.parse(Buffer.from(body, 'base64url').toString())
  }

  #sealed(body: string): string {
    return `${body}.${createHmac('sha256', this.secret).update(`oauth client\n${body}`).digest('base64url')}`
  }

  /** A client-id metadata document. */
  async #published(id: string): Promise<Client> {
    const url = URL.parse(id)
    if (url?.href !== id || url.pathname === '/' || !isRedirectAddress(id))
      throw new OAuthError(
        'invalid_client',
        "A client's address has a path, and no fragment, user name or dot segment.",
      )
    // A slow name holds one of the few threads that file access needs too.
    if (this.#fetches >= MAX_FETCHES)
      throw new InterlockError('unavailable', 'Too many clients are being looked up. Try again.')
    this.#fetches++
    try {
      const format = described.extend({ client_id: z.literal(id) })
      const { data } = format.safeParse(JSON.parse(await fetchPublic(url)))
      if (!data) throw new Error('It must hold its own address as client_id, and redirect_uris.')
      return { ...data, publisher: url.host }
    } catch (error) {
      throw new OAuthError('invalid_client', `The client's description cannot be used. ${messageOf(error)}`)
    } finally {
      this.#fetches--
    }
  }
}
