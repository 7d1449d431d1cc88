import {
  createServer,
  request as forward,
  type IncomingMessage,
  type Server,
  type ServerResponse,
} from 'node:http'
import { pipeline } from 'node:stream'
import { decodeJwt } from 'jose/jwt/decode'
import { InterlockError, messageOf } from '../../base/errors.js'
import { writeJson } from '../../base/json.js'
import { bearerToken, sendJson, statusOf } from '../../server/http.js'
import type { RunToken } from './run-token.js'

/** A token names each of its tools. */
const MAX_TOKEN_HEADER_BYTES = 256 * 1024
/** The ways in that take an agent's token. The console, sign-in and hooks are for people and their clients. */
const AGENT_PATH = /^\/(?:mcp(?:$|\?)|http\/|calls\/|api\/)/

/**
 * The sandbox's only way to the gateway. It passes on the tokens of this run's request and no other credential,
 * and replaces the one that the program was given with the current one.
 */
export function gatewayRelay(gatewayUrl: () => string, token: RunToken): Server {
  async function credentialFor(request: IncomingMessage): Promise<string> {
    const given = bearerToken(request)
    if (request.url === '/healthz') return ''
    if (!AGENT_PATH.test(request.url ?? ''))
      throw new InterlockError(
        'refused',
        'From the sandbox, only /mcp, /http/, /calls/ and /api/ can be reached.',
      )
    if (given === token.first.token) return token.current()
    if (given !== undefined && requestOf(given) === token.first.request) return given
    throw new InterlockError(
      'unauthenticated',
      'Send INTERLOCK_TOKEN, or a token derived from it, as "Authorization: Bearer TOKEN".',
    )
  }

  async function relay(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const authorization = `Bearer ${await credentialFor(request)}`
    const { cookie: _, origin: __, ...kept } = request.headersDistinct
    const url = new URL(gatewayUrl())
    const headers = { ...kept, host: url.host, authorization }
    const onward = forward(url, { method: request.method, path: request.url, headers }, (answer) => {
      response.writeHead(answer.statusCode as number, answer.headers).flushHeaders()
      pipeline(answer, response, () => {})
    })
    onward.on('error', (error) => refuse(response, error))
    // The gateway must see a caller leave, or a held call could run after it has gone.
    if (response.destroyed) onward.destroy()
    response.once('close', () => response.writableFinished || onward.destroy())
    request.pipe(onward)
  }

  return createServer(
    { maxHeaderSize: MAX_TOKEN_HEADER_BYTES, keepAliveTimeout: 65_000 },
    (request, response) => {
      relay(request, response).catch((error) => refuse(response, error))
    },
  )
}

/** The gateway checks the signature. */
function requestOf(token: string): unknown {
  try {
    return decodeJwt(token).request
  } catch {
    return undefined
  }
}

function refuse(response: ServerResponse, error: unknown): void {
  const code = error instanceof InterlockError ? error.code : 'unavailable'
  if (response.headersSent) response.destroy()
  else sendJson(response, statusOf(code), writeJson({ error: { code, message: messageOf(error) } }))
}
