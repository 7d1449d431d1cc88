import { isUtf8 } from 'node:buffer'
import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http'
import { type ErrorCode, InterlockError } from '../base/errors.js'
import type { Json } from '../base/json.js'
import { parseJson } from '../base/parse-json.js'

const MIB = 1024 * 1024
export const MAX_BODY_BYTES = 16 * MIB
export const MAX_BYTES_IN_FLIGHT = 256 * MIB
/** A body up to this size is never refused for the sake of others, so a stop always gets in. */
const SMALL_BODY_BYTES = 64 * 1024

/** Memory is the whole process's, so this count is too. */
let bytesInFlight = 0
const responses = new WeakMap<IncomingMessage, ServerResponse>()

/** Makes the request's body count as in flight until its response has ended: a call keeps it for that long. */
export function countBodyOf(request: IncomingMessage, response: ServerResponse): void {
  const { 'content-length': length, 'transfer-encoding': encoding } = request.headers
  if (encoding || Number(length) > SMALL_BODY_BYTES) responses.set(request, response)
}

const keptBodies = new WeakMap<IncomingMessage, Buffer | undefined>()

/** Keeps the body once it has been read, in case the request must be passed on to another node. */
export const keepBodyOf = (request: IncomingMessage) => void keptBodies.set(request, undefined)
export const keptBodyOf = (request: IncomingMessage) => keptBodies.get(request)

/** Returns the way to say how large the body has grown, which tells whether there is room for it. */
function roomUntil(response: ServerResponse): (sizeBytes: number) => boolean {
  let takenBytes = 0
  response.once('close', () => {
    bytesInFlight -= takenBytes
  })
  return (sizeBytes) => {
    if (sizeBytes <= SMALL_BODY_BYTES) return true
    if (response.destroyed || bytesInFlight - takenBytes + sizeBytes > MAX_BYTES_IN_FLIGHT) return false
    bytesInFlight += sizeBytes - takenBytes
    takenBytes = sizeBytes
    return true
  }
}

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
  return readAs(message, limitBytes, (chunks) => {
    const body = chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks)
    if (keptBodies.has(message)) keptBodies.set(message, body)
    return body
  })
}

/** The body as it came, for a route that never passes a request on to another node. */
export const readChunks = (message: IncomingMessage, limitBytes: number) =>
  readAs(message, limitBytes, (chunks) => chunks.splice(0))

function readAs<Body>(
  message: IncomingMessage,
  limitBytes: number,
  bodyOf: (chunks: Buffer[]) => Body,
): Promise<Body> {
  return new Promise((resolve, reject) => {
    const cutShort = () =>
      reject(new InterlockError('invalid', 'The connection closed before the body ended.'))
    if (Number(message.headers['content-length']) > limitBytes) return reject(tooLarge(limitBytes))
    if (message.destroyed) return cutShort()
    const chunks: Buffer[] = []
    let sizeBytes = 0
    const response = responses.get(message)
    // A response refers to its request, so the entry would keep both, with the body, until a full collection.
    responses.delete(message)
    const hasRoom = response && roomUntil(response)
    const finish = () => resolve(bodyOf(chunks))
    const keep = (chunk: Buffer) => {
      chunks.push(chunk)
      sizeBytes += chunk.length
      if (sizeBytes <= limitBytes && hasRoom?.(sizeBytes) !== false) return
      // The rest flows on unread: closing now would keep the sender from seeing the refusal.
      message.off('data', keep).off('end', finish)
      chunks.length = 0
      reject(sizeBytes > limitBytes ? tooLarge(limitBytes) : noRoom())
    }
    message.on('data', keep).on('end', finish).on('error', cutShort)
  })
}

function noRoom(): InterlockError {
  return new InterlockError(
    'unavailable',
    `Requests under way already take the limit of ${MAX_BYTES_IN_FLIGHT / MIB} MiB. Try again shortly.`,
  )
}

export function tooLarge(limitBytes: number): InterlockError {
  const limit = limitBytes % MIB === 0 ? `${limitBytes / MIB} MiB` : `${limitBytes} bytes`
  return new InterlockError('too-large', `The message is larger than the limit of ${limit}.`)
}
