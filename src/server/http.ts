import { isUtf8 } from 'node:buffer'
import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http'
import { type ErrorCode, InterlockError } from '../base/errors.js'
import type { Json } from '../base/json.js'
import { parseJson } from '../base/parse-json.js'

const MIB = 1024 * 1024
export const MAX_BODY_BYTES = 16 * MIB

const STATUS: Record<ErrorCode, number> = {
  invalid: 400,
  unauthenticated: 401,
  refused: 403,
  'not-found': 404,
  'too-large': 413,
  unavailable: 503,
}

export function statusOf(code: ErrorCode): number {
  return STATUS[code]
}

export function bearerToken(request: IncomingMessage): string | undefined {
  return /^bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1]
}

export function sendJson(
  response: ServerResponse,
  status: number,
  text: string,
  headers?: OutgoingHttpHeaders,
): void {
  response.writeHead(status, {
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(text),
    ...headers,
  })
  response.end(text)
}

export async function readJsonBody(request: IncomingMessage, limitBytes = MAX_BODY_BYTES): Promise<Json> {
  if (!/^application\/json[ \t]*(?:;|$)/i.test(request.headers['content-type'] ?? '')) {
    throw new InterlockError('invalid', 'The Content-Type must be application/json.')
  }
  const body = await readBody(request, limitBytes)
  if (!isUtf8(body)) throw new InterlockError('invalid', 'The body is not valid UTF-8.')
  return parseJson(body.toString())
}

/** The body of a request, or of a response that a client received. */
export function readBody(message: IncomingMessage, limitBytes: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const cutShort = () =>
      reject(new InterlockError('invalid', 'The connection closed before the body ended.'))
    if (Number(message.headers['content-length']) > limitBytes) return reject(tooLarge(limitBytes))
    if (message.destroyed) return cutShort()
    const chunks: Buffer[] = []
    let sizeBytes = 0
    const finish = () => resolve(chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks))
    const keep = (chunk: Buffer) => {
      chunks.push(chunk)
      sizeBytes += chunk.length
      if (sizeBytes <= limitBytes) return
      // The rest flows on unread: closing now would keep the sender from seeing the refusal.
      message.off('data', keep).off('end', finish)
      chunks.length = 0
      reject(tooLarge(limitBytes))
    }
    message.on('data', keep).on('end', finish).on('error', cutShort)
  })
}

export function tooLarge(limitBytes: number): InterlockError {
  const limit = limitBytes % MIB === 0 ? `${limitBytes / MIB} MiB` : `${limitBytes} bytes`
  return new InterlockError('too-large', `The message is larger than the limit of ${limit}.`)
}
