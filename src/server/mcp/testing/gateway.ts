import { once } from 'node:events'
import { createServer, type RequestListener } from 'node:http'
import type { AddressInfo } from 'node:net'
import { onTestFinished } from 'vitest'
import { InterlockError } from '../../../base/errors.js'
import type { JsonObject } from '../../../base/json.js'
import { META, MODERN_VERSION } from '../../../base/mcp.js'
import type { ToolDefinition } from '../../../contracts/contract.js'
import type { Caller } from '../../../upstreams/upstream.js'
import type { McpBackend, ToolReply } from '../backend.js'
import { createMcpEndpoint } from '../endpoint.js'

export const MODERN_META = { [META.protocolVersion]: MODERN_VERSION, [META.clientCapabilities]: {} }
export const DONE = { content: [{ type: 'text', text: 'done' }] }

interface ReceivedCall {
  name: string
  args: JsonObject
  caller: Caller
  answer(reply: ToolReply): void
}

/** Each valid token is its own key. The tool `wait` stays open until the test answers it. */
export class FakeBackend implements McpBackend {
  tokens = new Set(['a', 'b'])
  expiresAt = Number.MAX_SAFE_INTEGER
  tools: ToolDefinition[] = ['echo', 'wait'].map((name) => ({ name, inputSchema: { type: 'object' } }))
  calls: ReceivedCall[] = []
  listeners = new Set<() => void>()
  respond = (args: JsonObject, _caller: Caller): ToolReply => ({
    result: { ...DONE, structuredContent: args },
  })

  async authenticate(token: string | undefined) {
    if (!token || !this.tokens.has(token))
      throw new InterlockError('unauthenticated', 'The token is not valid.')
    return {
      key: token,
      expiresAt: this.expiresAt,
      checkStillGood() {},
      mayBeAsked: false,
      features: () => ({ offers: () => false }),
      inputSchemaOf: (name: string) => this.tools.find((tool) => tool.name === name)?.inputSchema,
      listTools: () => this.tools,
      callTool: (name: string, args: JsonObject, caller: Caller) =>
        new Promise<ToolReply>((answer) => {
          this.calls.push({ name, args, caller, answer })
          if (name !== 'wait') answer(this.respond(args, caller))
        }),
    }
  }

  onToolsChanged(listener: () => void) {
    this.listeners.add(listener)
    return () => this.listeners.delete(listener)
  }

  onNotice() {
    return () => {}
  }

  changeTools() {
    for (const listener of this.listeners) listener()
  }
}

export async function listen(handle: RequestListener, port = 0) {
  const server = createServer(handle).listen(port, '127.0.0.1')
  await once(server, 'listening')
  const stop = () => new Promise((resolve) => server.close(resolve).closeAllConnections())
  onTestFinished(async () => void (await stop()))
  const bound = (server.address() as AddressInfo).port
  return { server, stop, port: bound, url: `http://127.0.0.1:${bound}/mcp` }
}

export async function startGateway(port?: number) {
  const backend = new FakeBackend()
  const endpoint = createMcpEndpoint(backend)
  onTestFinished(endpoint.close)
  const listening = await listen(endpoint.handle, port)
  const post = (body: unknown, headers: Record<string, string> = {}, signal?: AbortSignal) =>
    fetch(listening.url, {
      method: 'POST',
      signal,
      body: typeof body === 'string' ? body : JSON.stringify(body),
      headers: {
        authorization: 'Bearer a',
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
        ...headers,
      },
    })
  return { ...listening, backend, endpoint, post }
}

export function request(method: string, params: object = {}, id: unknown = 1) {
  return { jsonrpc: '2.0', id, method, params }
}

export function cancellation(requestId: unknown) {
  return { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId } }
}

export function modernHeaders(method: string, name?: string): Record<string, string> {
  return { 'mcp-protocol-version': MODERN_VERSION, 'mcp-method': method, ...(name && { 'mcp-name': name }) }
}
