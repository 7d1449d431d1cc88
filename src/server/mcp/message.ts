import { ExactNumber, isJsonObject, type Json, type JsonObject, writeJson } from '../../base/json.js'
import { META, RPC_ERROR } from '../../base/mcp.js'

const ENVELOPE_MEMBERS = ['jsonrpc', 'id', 'method', 'params']
const MAX_QUOTED_LENGTH = 100

export type RequestId = string | number | ExactNumber

/** A request, or a notification when it has no id. */
export interface Message {
  id: RequestId | undefined
  method: string
  params: JsonObject
  meta: JsonObject
}

/** A refusal that has its own JSON-RPC code. */
export class RpcError extends Error {
  constructor(
    readonly code: number,
    message: string,
    readonly status = 200,
    readonly data?: Json,
  ) {
    super(message)
  }
}

export function isRequestId(value: Json | undefined): value is RequestId {
  return typeof value === 'string' || typeof value === 'number' || value instanceof ExactNumber
}

/** The id to answer under, even when the rest of the message is malformed. */
export function idOf(body: Json): RequestId | undefined {
  return isJsonObject(body) && isRequestId(body.id) ? body.id : undefined
}

/** A legacy client's answer to a question that was put to it. */
export function isResponse(body: Json): body is JsonObject {
  if (!isJsonObject(body) || body.method !== undefined || body.jsonrpc !== '2.0') return false
  return typeof body.id === 'string' && (body.result !== undefined || body.error !== undefined)
}

export function readMessage(body: Json): Message {
  if (Array.isArray(body)) throw malformed('Batches are not accepted. Send each message by itself.')
  if (!isJsonObject(body) || body.jsonrpc !== '2.0' || typeof body.method !== 'string') {
    throw malformed('A message must be an object with "jsonrpc": "2.0" and a "method".')
  }
  const { id, method, params = {} } = body
  const unknown = unknownMember(body, ENVELOPE_MEMBERS)
  if (unknown) throw malformed(unknown)
  if (id !== undefined && !isRequestId(id)) throw malformed('"id" must be a string or a number.')
  if (!isJsonObject(params)) throw malformed('"params" must be an object.')
  const { _meta: meta = {} } = params
  if (!isJsonObject(meta)) throw malformed('"params._meta" must be an object.')
  return { id, method, params, meta }
}

/** Why the object is refused. A parser that ignores case would take `Name` for `name`, so nothing is skipped. */
export function unknownMember(object: JsonObject, known: readonly string[]): string | undefined {
  const unknown = Object.keys(object).find((key) => !known.includes(key))
  return unknown === undefined
    ? undefined
    : `Unknown member ${quote(unknown)}. Use only: ${known.join(', ')}.`
}

/** The version that the message states for itself, as those of 2026-07-28 do. */
export function statedVersion({ meta }: Message): string | undefined {
  const version = meta[META.protocolVersion]
  return typeof version === 'string' ? version : undefined
}

/** A caller's text, made fit to appear in an error. */
export function quote(text: string): string {
  return JSON.stringify(text.slice(0, MAX_QUOTED_LENGTH))
}

export function errorText(id: RequestId | undefined, error: { code: number; message: string; data?: Json }) {
  return writeJson({
    jsonrpc: '2.0',
    id,
    error: { code: error.code, message: error.message, data: error.data },
  })
}

export function notificationText(method: string, params?: object): string {
  return writeJson({ jsonrpc: '2.0', method, params })
}

/** A notification for a stream, marked with the id of its `subscriptions/listen` request if it has one. */
export function noticeText(name: string, subscription: RequestId | undefined, params?: object): string {
  const marked =
    subscription === undefined ? params : { ...params, _meta: { [META.subscriptionId]: subscription } }
  return notificationText(`notifications/${name}`, marked)
}

/** In JSON text a raw line break can only be white space. */
export function onOneLine(json: string): string {
  return json.replace(/[\r\n]/g, ' ')
}

function malformed(reason: string): RpcError {
  return new RpcError(RPC_ERROR.invalidRequest, reason, 400)
}
