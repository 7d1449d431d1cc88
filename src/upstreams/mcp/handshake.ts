import { InterlockError } from '../../base/errors.js'
import { isJsonObject, type Json, type JsonObject, writeJson } from '../../base/json.js'
import { LEGACY_VERSIONS, MODERN_VERSION, RPC_ERROR } from '../../base/mcp.js'
import { SERVER_SAID, type UpstreamOutcome } from '../upstream.js'
import { CLIENT_INFO, type RpcClient } from './rpc-client.js'

/** Some legacy servers never answer a method that they do not know. */
const PROBE_TIMEOUT_MS = 3000
/** Tools are listed and called in the two oldest revisions as they are in the later ones. */
const ACCEPTED_LEGACY_VERSIONS: Json[] = [...LEGACY_VERSIONS, '2025-03-26', '2024-11-05']
const MODERN_ERRORS: number[] = [
  RPC_ERROR.headerMismatch,
  RPC_ERROR.missingClientCapability,
  RPC_ERROR.unsupportedVersion,
]

/** The result of a request without which the connection is of no use. */
export function resultOf(method: string, outcome: UpstreamOutcome): JsonObject {
  if (outcome.status === 'answered') return outcome.result
  const cause =
    outcome.status === 'rejected'
      ? `${SERVER_SAID} ${outcome.error.message} (${outcome.error.code})`
      : outcome.reason
  throw new InterlockError('unavailable', `${method} failed. ${cause}`)
}

/** Finds the server's era and returns its capabilities, or undefined if the question ended its process. */
export async function negotiate(rpc: RpcClient, timeoutMs: number): Promise<JsonObject | undefined> {
  const probe = await discover(rpc, PROBE_TIMEOUT_MS)
  if (rpc.closedReason !== undefined) return undefined
  const capabilities = modernCapabilities(probe)
  if (capabilities) return capabilities

  const greeting = await greet(rpc, timeoutMs)
  // A modern server that was slow to start has missed the probe, and now refuses the handshake.
  const mayBeModern =
    probe.status === 'unknown' && greeting.status !== 'answered' && greeting.status !== 'unknown'
  return (mayBeModern && modernCapabilities(await discover(rpc, PROBE_TIMEOUT_MS))) || accept(rpc, greeting)
}

/** Opens a legacy session, and returns the server's capabilities. */
export async function initialize(rpc: RpcClient, timeoutMs: number): Promise<JsonObject> {
  return accept(rpc, await greet(rpc, timeoutMs))
}

function discover(rpc: RpcClient, timeoutMs: number): Promise<UpstreamOutcome> {
  rpc.transport.version = MODERN_VERSION
  return rpc.request('server/discover', {}, { timeoutMs })
}

function greet(rpc: RpcClient, timeoutMs: number): Promise<UpstreamOutcome> {
  rpc.transport.version = undefined
  const params = { protocolVersion: LEGACY_VERSIONS[0], capabilities: rpc.offered, clientInfo: CLIENT_INFO }
  return rpc.request('initialize', params, { timeoutMs })
}

/** Undefined when the server is to be spoken to in a legacy revision. */
function modernCapabilities(probe: UpstreamOutcome): JsonObject | undefined {
  if (probe.status === 'answered') {
    const { supportedVersions, capabilities } = probe.result
    if (!Array.isArray(supportedVersions)) return undefined
    if (supportedVersions.includes(MODERN_VERSION)) return isJsonObject(capabilities) ? capabilities : {}
    requireLegacyVersion(supportedVersions)
  } else if (probe.status === 'rejected' && MODERN_ERRORS.includes(probe.error.code)) {
    const { data } = probe.error
    if (!isJsonObject(data) || !Array.isArray(data.supported)) return resultOf('server/discover', probe)
    requireLegacyVersion(data.supported)
  }
  return undefined
}

async function accept(rpc: RpcClient, greeting: UpstreamOutcome): Promise<JsonObject> {
  const { protocolVersion = null, capabilities } = resultOf('initialize', greeting)
  requireLegacyVersion([protocolVersion])
  rpc.transport.version = String(protocolVersion)
  await rpc.notify('notifications/initialized')
  return isJsonObject(capabilities) ? capabilities : {}
}

function requireLegacyVersion(offered: Json[]): void {
  if (offered.some((version) => ACCEPTED_LEGACY_VERSIONS.includes(version))) return
  const spoken = [MODERN_VERSION, ...ACCEPTED_LEGACY_VERSIONS].join(', ')
  throw new InterlockError(
    'unavailable',
    `Interlock speaks MCP ${spoken}. ${SERVER_SAID} ${writeJson(offered)}.`,
  )
}
