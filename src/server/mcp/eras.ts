import type { IncomingHttpHeaders } from 'node:http'
import { isJsonObject, type JsonObject } from '../../base/json.js'
import {
  decodeHeaderValue,
  LEGACY_VERSIONS,
  META,
  MODERN_VERSION,
  RPC_ERROR,
  SUPPORTED_VERSIONS,
} from '../../base/mcp.js'
import { mirrorArguments, type ParamHeaders, paramHeadersOf } from '../../upstreams/mcp/param-headers.js'
import { type Message, quote, RpcError, statedVersion } from './message.js'

/** `legacy` clients open with `initialize`; `modern` ones state their version in each request. */
export type Era = 'legacy' | 'modern'

/** Clients of 2025-03-26 send no version header. They are served too, except for batches. */
export const SERVED_LEGACY_VERSIONS: readonly string[] = [...LEGACY_VERSIONS, '2025-03-26']

const NAMING_MEMBERS = new Map([
  ['tools/call', 'name'],
  ['prompts/get', 'name'],
  ['resources/read', 'uri'],
  ['tasks/get', 'taskId'],
  ['tasks/update', 'taskId'],
  ['tasks/cancel', 'taskId'],
])

export function eraOfHeaders(headers: IncomingHttpHeaders): Era {
  const version = headers['mcp-protocol-version']
  if (version === MODERN_VERSION) return 'modern'
  if (typeof version !== 'string' || SERVED_LEGACY_VERSIONS.includes(version)) return 'legacy'
  throw new RpcError(RPC_ERROR.unsupportedVersion, `Unsupported protocol version ${quote(version)}.`, 400, {
    supported: [...SUPPORTED_VERSIONS],
    requested: version,
  })
}

/** The message's era. Throws unless its headers say the same as its body, which a proxy may have relied on. */
export function eraOf(message: Message, headers: IncomingHttpHeaders): Era {
  const stated = statedVersion(message)
  if (stated !== undefined) checkHeader('MCP-Protocol-Version', headers['mcp-protocol-version'], stated, true)
  // `initialize` negotiates in its body, so an unknown version in its header is no fault.
  const negotiates = message.method === 'initialize' && stated === undefined
  const era = negotiates ? 'legacy' : eraOfHeaders(headers)
  const isModernRequest = era === 'modern' && message.id !== undefined
  if (isModernRequest && (stated === undefined || !isJsonObject(message.meta[META.clientCapabilities]))) {
    const reason = `"params._meta" must hold "${META.protocolVersion}" and "${META.clientCapabilities}".`
    throw new RpcError(RPC_ERROR.invalidParams, reason, 400)
  }
  checkHeader('Mcp-Method', headers['mcp-method'], message.method, isModernRequest)
  const name = mirroredName(message)
  if (name !== undefined) {
    const header = headers['mcp-name']
    checkHeader('Mcp-Name', header && (decodeHeaderValue(String(header)) ?? ''), name, isModernRequest)
  }
  return era
}

/** What the `Mcp-Name` header repeats. */
export function mirroredName({ method, params }: Message): string | undefined {
  const name = params[NAMING_MEMBERS.get(method) ?? '']
  return typeof name === 'string' ? name : undefined
}

const paramHeadersBySchema = new WeakMap<JsonObject, ParamHeaders>()

/** Throws unless each argument that the schema wants repeated in a header is repeated there, and no other. */
export function checkParamHeaders(
  schema: JsonObject | undefined,
  args: JsonObject,
  headers: IncomingHttpHeaders,
): void {
  if (!schema) return
  let wanted = paramHeadersBySchema.get(schema)
  if (!wanted) {
    wanted = paramHeadersOf(schema) ?? new Map()
    paramHeadersBySchema.set(schema, wanted)
  }
  if (wanted.size === 0) return
  const expected = mirrorArguments(wanted, args)
  for (const [name, path] of wanted) {
    const [given, due] = [headers[name], expected[name]]
    if (given === undefined && due === undefined) continue
    if (
      given !== undefined &&
      due !== undefined &&
      decodeHeaderValue(String(given)) === decodeHeaderValue(due)
    )
      continue
    const reason = `The ${name} header does not say what the argument ${quote(path.join('.'))} says.`
    throw new RpcError(RPC_ERROR.headerMismatch, reason, 400, { headers: expected })
  }
}

function checkHeader(name: string, header: unknown, inBody: string, isRequired: boolean): void {
  if (header === inBody || (header === undefined && !isRequired)) return
  const found = header === undefined ? 'is missing' : `says ${quote(String(header))}`
  const reason = `The ${name} header ${found}, but the body says ${quote(inBody)}.`
  throw new RpcError(RPC_ERROR.headerMismatch, reason, 400)
}
