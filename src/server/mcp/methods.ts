import { writeJson } from '../../base/json.js'
import { LEGACY_VERSIONS, META, SUPPORTED_VERSIONS } from '../../base/mcp.js'
import { VERSION } from '../version.js'
import type { Calls } from './calls.js'
import { type Era, SERVED_LEGACY_VERSIONS } from './eras.js'
import type { Exchange } from './exchange.js'
import { legacyTool } from './results.js'
import type { Subscriptions } from './subscriptions.js'

const SERVER_INFO = { name: 'interlock', version: VERSION }
const CAPABILITIES = { tools: { listChanged: true } }
/** What a token sees is its own, and a tool can be withdrawn at any moment. */
const UNCACHED = {
  resultType: 'complete',
  ttlMs: 0,
  cacheScope: 'private',
  _meta: { [META.serverInfo]: SERVER_INFO },
}

type Method = (exchange: Exchange) => void | Promise<void>

/** The requests that each era may make. */
export function createMethods(calls: Calls, subscriptions: Subscriptions): Record<Era, Map<string, Method>> {
  const callTool: Method = (exchange) => calls.run(exchange)
  return {
    legacy: new Map([
      ['initialize', answer(initialize)],
      ['ping', answer(() => ({}))],
      ['tools/list', answer(({ access }) => ({ tools: access.listTools().map(legacyTool) }))],
      ['tools/call', callTool],
    ]),
    modern: new Map([
      ['server/discover', answer(discover)],
      ['subscriptions/listen', (exchange) => subscriptions.listen(exchange)],
      ['tools/list', answer(({ access }) => ({ ...UNCACHED, tools: access.listTools() }))],
      ['tools/call', callTool],
    ]),
  }
}

function answer(resultOf: (exchange: Exchange) => object): Method {
  return (exchange) => exchange.reply.result(writeJson(resultOf(exchange)))
}

function initialize({ message }: Exchange): object {
  const asked = SERVED_LEGACY_VERSIONS.find((version) => version === message.params.protocolVersion)
  return { protocolVersion: asked ?? LEGACY_VERSIONS[0], capabilities: CAPABILITIES, serverInfo: SERVER_INFO }
}

function discover(): object {
  return { ...UNCACHED, supportedVersions: SUPPORTED_VERSIONS, capabilities: CAPABILITIES }
}
