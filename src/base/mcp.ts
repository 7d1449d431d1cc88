/** The revision with no handshake: each request states its version and capabilities in `_meta`. */
export const MODERN_VERSION = '2026-07-28'
/** The revisions that open with `initialize`, newest first. */
export const LEGACY_VERSIONS = ['2025-11-25', '2025-06-18'] as const
export const SUPPORTED_VERSIONS: readonly string[] = [MODERN_VERSION, ...LEGACY_VERSIONS]

export const META = {
  protocolVersion: 'io.modelcontextprotocol/protocolVersion',
  clientInfo: 'io.modelcontextprotocol/clientInfo',
  clientCapabilities: 'io.modelcontextprotocol/clientCapabilities',
  serverInfo: 'io.modelcontextprotocol/serverInfo',
  logLevel: 'io.modelcontextprotocol/logLevel',
  subscriptionId: 'io.modelcontextprotocol/subscriptionId',
} as const

export const RPC_ERROR = {
  parse: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internal: -32603,
  headerMismatch: -32020,
  missingClientCapability: -32021,
  unsupportedVersion: -32022,
} as const

export const TASKS_EXTENSION = 'io.modelcontextprotocol/tasks'

/** From the least severe. */
export const LOG_LEVELS: readonly unknown[] = [
  'debug',
  'info',
  'notice',
  'warning',
  'error',
  'critical',
  'alert',
  'emergency',
]

const BASE64_PREFIX = '=?base64?'
const BASE64_SUFFIX = '?='

const looksEncoded = (value: string) => value.startsWith(BASE64_PREFIX) && value.endsWith(BASE64_SUFFIX)

/** The text as an `Mcp-Name` or `Mcp-Param-*` header carries it. */
export function encodeHeaderValue(text: string): string {
  const isPlain = /^[ -~]+$/.test(text) && text === text.trim() && !looksEncoded(text)
  return isPlain ? text : `${BASE64_PREFIX}${Buffer.from(text).toString('base64')}${BASE64_SUFFIX}`
}

/** Undefined for a value that is not well formed, which readers could take in different ways. */
export function decodeHeaderValue(value: string): string | undefined {
  if (!looksEncoded(value)) return /^[\t -~]*$/.test(value) ? value : undefined
  const encoded = value.slice(BASE64_PREFIX.length, -BASE64_SUFFIX.length)
  const text = Buffer.from(encoded, 'base64').toString()
  return Buffer.from(text).toString('base64') === encoded ? text : undefined
}
