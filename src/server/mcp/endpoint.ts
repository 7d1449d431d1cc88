import type { IncomingMessage, ServerResponse } from 'node:http'
import { InterlockError } from '../../base/errors.js'
import type { Json } from '../../base/json.js'
import { RPC_ERROR } from '../../base/mcp.js'
import { bearerToken, readJsonBody, statusOf } from '../http.js'
import { Elsewhere } from '../peers/elsewhere.js'
import type { McpBackend } from './backend.js'
import { Calls } from './calls.js'
import { eraOf, eraOfHeaders } from './eras.js'
import type { Exchange } from './exchange.js'
import { LegacyClients } from './legacy-clients.js'
import { idOf, isResponse, quote, RpcError, readMessage } from './message.js'
import { createMethods, methodNotFound } from './methods.js'
import { Reply } from './reply.js'
import { Subscriptions } from './subscriptions.js'

const KEEP_ALIVE_MS = 5000

export interface McpEndpoint {
  /** Rejects only with `Elsewhere`. The caller checks `Host` and `Origin` first. */
  handle(request: IncomingMessage, response: ServerResponse): Promise<void>
  /** Ends the streams of notifications, and tells the backend that the callers of open calls are gone. */
  close(): void
}

/** Streamable HTTP for clients of both eras. It keeps no sessions, so a client outlives a restart. */
export function createMcpEndpoint(backend: McpBackend, metadataUrl?: string): McpEndpoint {
  const challenge = `Bearer realm="interlock"${metadataUrl ? `, resource_metadata="${metadataUrl}"` : ''}`
  const legacyClients = new LegacyClients()
  const calls = new Calls(legacyClients, backend.node)
  const subscriptions = new Subscriptions(legacyClients)
  const methods = createMethods(calls, subscriptions, legacyClients)
  const stopRelaying = backend.onNotice((upstream, notice) => subscriptions.relay(upstream, notice))
  const stopWatching = backend.onToolsChanged(() => subscriptions.toolsChanged())
  const keepAlive = setInterval(() => {
    calls.keepAlive()
    subscriptions.keepAlive()
  }, KEEP_ALIVE_MS).unref()

  function dispatch(exchange: Exchange): void | Promise<void> {
    const { era, message, reply } = exchange
    if (message.id === undefined) {
      if (message.method === 'notifications/cancelled') calls.cancel(exchange)
      else if (!message.method.startsWith('notifications/')) {
        throw new RpcError(RPC_ERROR.invalidRequest, `The request ${quote(message.method)} has no "id".`, 400)
      }
      return reply.accept()
    }
    const method = methods[era].get(message.method)
    if (method) return method(exchange)
    throw methodNotFound(exchange)
  }

  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const reply = new Reply(request, response)
    const token = bearerToken(request)
    try {
      const access = await backend.authenticate(token)
      if (request.method === 'POST') {
        const body = await readJsonBody(request).catch(asParseError)
        if (isResponse(body)) {
          calls.questions.answer(access.key, body)
          return reply.accept()
        }
        reply.id = idOf(body)
        const message = readMessage(body)
        const era = eraOf(message, request.headers)
        // A notice needs no answer, so a cancellation counts even if its sender has gone.
        if (message.id === undefined || !reply.isOver)
          await dispatch({ access, era, message, headers: request.headers, reply })
      } else if (request.method === 'GET' && eraOfHeaders(request.headers) === 'legacy') {
        if (!reply.isOver) subscriptions.stream(access, reply)
      } else {
        response.setHeader('allow', 'GET, POST')
        throw new RpcError(RPC_ERROR.invalidRequest, 'Send MCP messages with POST.', 405)
      }
    } catch (thrown) {
      if (thrown instanceof Elsewhere) throw thrown
      const error = asRpcError(thrown, reply)
      if (error.status === 401) {
        response.setHeader('www-authenticate', token ? `${challenge}, error="invalid_token"` : challenge)
      }
      reply.error(error.status, error)
    }
  }

  function close(): void {
    clearInterval(keepAlive)
    stopWatching()
    stopRelaying()
    subscriptions.close()
    calls.close()
  }

  return { handle, close }
}

function asParseError(thrown: unknown): Json {
  const isUnreadable = thrown instanceof InterlockError && thrown.code === 'invalid'
  throw isUnreadable ? new RpcError(RPC_ERROR.parse, thrown.message, 400) : thrown
}

function asRpcError(thrown: unknown, reply: Reply): RpcError {
  if (thrown instanceof RpcError) return thrown
  // Clients repeat a request that got 401, so one that reached the backend fails only in JSON-RPC.
  const wasRead = reply.id !== undefined
  if (thrown instanceof InterlockError) {
    const code = thrown.code === 'unavailable' ? RPC_ERROR.internal : RPC_ERROR.invalidRequest
    return new RpcError(code, thrown.message, wasRead ? 200 : statusOf(thrown.code))
  }
  console.error('An MCP request failed:', thrown)
  const reason = 'Interlock failed while handling this request. The cause is in its log.'
  return new RpcError(RPC_ERROR.internal, reason, wasRead ? 200 : 500)
}
