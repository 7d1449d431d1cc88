import { isJsonObject, writeJson } from '../../base/json.js'
import { LEGACY_VERSIONS, META, RPC_ERROR, SUPPORTED_VERSIONS, TASKS_EXTENSION } from '../../base/mcp.js'
import { FEATURES } from '../../upstreams/mcp/features.js'
import { CAPABILITY_FOR } from '../../upstreams/mcp/questions.js'
import { VERSION } from '../version.js'
import { type Calls, logLevelOf } from './calls.js'
import { type Era, SERVED_LEGACY_VERSIONS } from './eras.js'
import type { Exchange } from './exchange.js'
import type { LegacyClients } from './legacy-clients.js'
import { quote, RpcError } from './message.js'
import { featureUse, taskIdOf, toolCall, UNCACHED } from './requests.js'
import { legacyTool } from './results.js'
import type { Subscriptions } from './subscriptions.js'

const SERVER_INFO = { name: 'interlock', version: VERSION }
const SIGNED = { ...UNCACHED, _meta: { [META.serverInfo]: SERVER_INFO } }
const COMPLETE = { resultType: 'complete' }

type Method = (exchange: Exchange) => void | Promise<void>

/** The requests that each era may make. */
export function createMethods(
  calls: Calls,
  subscriptions: Subscriptions,
  legacyClients: LegacyClients,
): Record<Era, Map<string, Method>> {
  const common: [string, Method][] = [
    ['tools/call', (exchange) => calls.run(exchange, toolCall(exchange))],
    ...[...FEATURES.keys()]
      .filter((method) => method !== 'resources/subscribe')
      .map((method): [string, Method] => [method, featureMethod(method)]),
  ]

  function featureMethod(method: string): Method {
    const capability = method.startsWith('prompts/')
      ? 'prompts'
      : method.startsWith('resources/')
        ? 'resources'
        : 'completions'
    return (exchange) => {
      if (!exchange.access.features().offers(capability)) throw methodNotFound(exchange)
      return calls.run(exchange, featureUse(exchange))
    }
  }

  function initialize(exchange: Exchange): object {
    const { protocolVersion, capabilities } = exchange.message.params
    const declared = Object.values(CAPABILITY_FOR).filter(
      (name) => isJsonObject(capabilities) && capabilities[name],
    )
    Object.assign(legacyClients.of(exchange.access.key), {
      capabilities: Object.fromEntries(declared.map((name) => [name, {}])),
      logLevel: undefined,
    })
    return {
      protocolVersion:
        SERVED_LEGACY_VERSIONS.find((version) => version === protocolVersion) ?? LEGACY_VERSIONS[0],
      capabilities: capabilitiesOf(exchange),
      serverInfo: SERVER_INFO,
    }
  }

  function setLevel({ access, message }: Exchange): object {
    legacyClients.of(access.key).logLevel = logLevelOf(message.params.level)
    return {}
  }

  return {
    legacy: new Map([
      ...common,
      ['initialize', answer(initialize)],
      ['ping', answer(() => ({}))],
      ['logging/setLevel', answer(setLevel)],
      ['tools/list', answer(({ access }) => ({ tools: access.listTools().map(legacyTool) }))],
      ['resources/subscribe', (exchange) => calls.run(exchange, subscriptions.subscribe(exchange))],
      ['resources/unsubscribe', answer((exchange) => subscriptions.unsubscribe(exchange))],
    ]),
    modern: new Map([
      ...common,
      ['server/discover', answer(discover)],
      ['subscriptions/listen', (exchange) => subscriptions.listen(exchange)],
      ['tools/list', answer(({ access }) => ({ ...SIGNED, tools: access.listTools() }))],
      ['tasks/get', answer((exchange) => exchange.access.tasks().poll(taskIdOf(exchange)))],
      ['tasks/cancel', acknowledge((exchange) => exchange.access.tasks().cancel(taskIdOf(exchange)))],
      // A held call waits for an approver and never for its client, so there is no answer to take.
      ['tasks/update', acknowledge((exchange) => exchange.access.tasks().check(taskIdOf(exchange)))],
    ]),
  }
}

export function methodNotFound({ era, message }: Exchange): RpcError {
  // To a legacy client, 404 means that its session has ended.
  const status = era === 'modern' ? 404 : 200
  return new RpcError(RPC_ERROR.methodNotFound, `Method not found: ${quote(message.method)}.`, status)
}

function answer(resultOf: (exchange: Exchange) => object | Promise<object>): Method {
  return async (exchange) => exchange.reply.result(writeJson(await resultOf(exchange)))
}

function acknowledge(work: Method): Method {
  return answer(async (exchange) => {
    await work(exchange)
    return COMPLETE
  })
}

function capabilitiesOf({ access }: Exchange): object {
  const features = access.features()
  return {
    tools: { listChanged: true },
    logging: {},
    prompts: features.offers('prompts') ? { listChanged: true } : undefined,
    resources: features.offers('resources') ? { listChanged: true, subscribe: true } : undefined,
    completions: features.offers('completions') ? {} : undefined,
  }
}

function discover(exchange: Exchange): object {
  const capabilities = { ...capabilitiesOf(exchange), extensions: { [TASKS_EXTENSION]: {} } }
  return { ...SIGNED, supportedVersions: SUPPORTED_VERSIONS, capabilities }
}
