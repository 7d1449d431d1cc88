import { isJsonObject, type JsonObject, writeJson } from '../../base/json.js'
import { META, RPC_ERROR, TASKS_EXTENSION } from '../../base/mcp.js'
import { isListMethod } from '../../upstreams/mcp/features.js'
import type { Work } from './calls.js'
import { checkParamHeaders } from './eras.js'
import type { Exchange } from './exchange.js'
import { RpcError, unknownMember } from './message.js'
import { toolResultText } from './results.js'

/** A server that does not offer the tasks of 2025-11-25 must accept `task` and run the call as usual. */
const CALL_MEMBERS = ['name', 'arguments', '_meta', 'task', 'inputResponses', 'requestState']
/** What legacy servers answer for a resource that does not exist. */
const LEGACY_NOT_FOUND = -32002

/** What a token sees is its own, and a tool can be withdrawn at any moment. */
export const UNCACHED = { resultType: 'complete', ttlMs: 0, cacheScope: 'private' }

export function declaresTasks({ era, message }: Exchange): boolean {
  if (era === 'legacy') return false
  const { extensions } = message.meta[META.clientCapabilities] as JsonObject
  return isJsonObject(extensions) && isJsonObject(extensions[TASKS_EXTENSION])
}

export function toolCall(exchange: Exchange): Work {
  const { access, era, message, headers } = exchange
  const { name, arguments: args = {} } = message.params
  const unknown = unknownMember(message.params, CALL_MEMBERS)
  if (unknown) throw new RpcError(RPC_ERROR.invalidParams, unknown)
  if (typeof name !== 'string') throw new RpcError(RPC_ERROR.invalidParams, '"name" must be a string.')
  if (!isJsonObject(args)) throw new RpcError(RPC_ERROR.invalidParams, '"arguments" must be an object.')
  if (era === 'modern') checkParamHeaders(access.inputSchemaOf(name), args, headers)
  return {
    start: (caller) =>
      declaresTasks(exchange) ? access.tasks().call(name, args, caller) : access.callTool(name, args, caller),
    textOf: ({ result, text }) =>
      result.resultType === 'task' ? writeJson(result) : toolResultText(era, result, text),
  }
}

/** A request for resources, prompts or completion. Its members are the call's arguments, and are checked as such. */
export function featureUse({ access, era, message: { method, params } }: Exchange): Work {
  const { _meta, inputResponses, requestState, ...args } = params
  const isCacheable = isListMethod(method) || method === 'resources/read'
  const stated = isCacheable ? UNCACHED : { resultType: 'complete' }
  return {
    async start(caller) {
      const reply = await access.features().use(method, args, caller)
      if (era === 'legacy' || !('error' in reply) || reply.error.code !== LEGACY_NOT_FOUND) return reply
      return { error: { ...reply.error, code: RPC_ERROR.invalidParams } }
    },
    textOf({ result: { resultType, ttlMs, cacheScope, ...result } }) {
      return writeJson(era === 'modern' ? { ...result, ...stated } : result)
    },
  }
}

export function taskIdOf(exchange: Exchange): string {
  if (!declaresTasks(exchange)) {
    throw new RpcError(RPC_ERROR.missingClientCapability, 'The request does not declare tasks.', 400, {
      requiredCapabilities: { extensions: { [TASKS_EXTENSION]: {} } },
    })
  }
  const { taskId } = exchange.message.params
  if (typeof taskId !== 'string') throw new RpcError(RPC_ERROR.invalidParams, '"taskId" must be a string.')
  return taskId
}
