import type { IncomingMessage } from 'node:http'
import { InterlockError } from '../../base/errors.js'
import { readBody, sendJson } from '../http.js'
import type { Gateway, Route } from '../route.js'

/** Room for the longest token that fits in a header. */
const MAX_FORM_BYTES = 256 * 1024

export type OAuthErrorCode =
  | 'invalid_request'
  | 'invalid_client'
  | 'invalid_grant'
  | 'invalid_scope'
  | 'invalid_target'
  | 'unauthorized_client'
  | 'unsupported_grant_type'
  | 'invalid_redirect_uri'
  | 'invalid_client_metadata'

export class OAuthError extends InterlockError {
  constructor(
    readonly error: OAuthErrorCode,
    message: string,
  ) {
    super('invalid', message)
  }
}

/** The parameters of a query or form. As OAuth has it, none may come twice and an empty one is absent. */
export class Fields {
  constructor(private readonly parameters: URLSearchParams) {}

  static ofQuery({ url = '' }: IncomingMessage): Fields {
    return new Fields(new URL(url, 'http://localhost').searchParams)
  }

  static async ofForm(request: IncomingMessage): Promise<Fields> {
    if (!/^application\/x-www-form-urlencoded[ \t]*(?:;|$)/i.test(request.headers['content-type'] ?? ''))
      throw new OAuthError('invalid_request', 'The Content-Type must be application/x-www-form-urlencoded.')
    return new Fields(new URLSearchParams((await readBody(request, MAX_FORM_BYTES)).toString()))
  }

  optional(name: string): string | undefined {
    const values = this.parameters.getAll(name)
    if (values.length > 1) throw new OAuthError('invalid_request', `The parameter ${name} is given twice.`)
    return values[0] || undefined
  }

  required(name: string): string {
    const value = this.optional(name)
    if (value === undefined) throw new OAuthError('invalid_request', `The parameter ${name} is missing.`)
    return value
  }

  /** The tools that `scope` lists. */
  get tools(): string[] | undefined {
    return this.optional('scope')?.split(' ').filter(Boolean)
  }

  /** Every token is for the one MCP endpoint, so a request for any other target is refused. */
  checkTarget({ url }: Gateway): void {
    const own = new URL(`${url}/mcp`).href
    const targets = [...this.parameters.getAll('resource'), ...this.parameters.getAll('audience')]
    if (targets.some((target) => target && URL.parse(target)?.href.replace(/\/$/, '') !== own))
      throw new OAuthError('invalid_target', `The only resource here is ${own}.`)
  }
}

/** A POST that programs make, with its answer and its errors in OAuth's form. */
export function endpoint(
  path: string,
  status: number,
  answer: (request: IncomingMessage) => Promise<object>,
): Route {
  const headers = { 'cache-control': 'no-store' }
  return {
    path,
    async handle(request, response) {
      try {
        if (request.method !== 'POST') throw new OAuthError('invalid_request', 'Send a POST.')
        sendJson(response, status, JSON.stringify(await answer(request)), headers)
      } catch (thrown) {
        if (!(thrown instanceof InterlockError) || thrown.code === 'unavailable') throw thrown
        const error = thrown instanceof OAuthError ? thrown.error : 'invalid_request'
        // A description may hold only printable ASCII, with no quotation mark or backslash.
        const description = thrown.message
          .trim()
          .replaceAll('"', "'")
          .replace(/[^ -[\]-~]/g, '?')
        if (error === 'invalid_client') response.setHeader('www-authenticate', 'Basic realm="interlock"')
        const body = JSON.stringify({ error, error_description: description })
        sendJson(response, error === 'invalid_client' ? 401 : 400, body, headers)
      }
    },
  }
}
