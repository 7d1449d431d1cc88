import { PassThrough } from 'node:stream'
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport as OldTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js'
import { ToolListChangedNotificationSchema } from '@modelcontextprotocol/sdk/types.js'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { VERSION } from '../version.js'
import { bridgeStdio } from './bridge.js'
import { DONE, startGateway } from './testing/gateway.js'

const INFO = { name: 'test', version: '1' }
const PATIENT = { timeout: 15_000 }

function transportTo(url, route, kind) {
  if (route === 'HTTP') {
    const Transport = kind === '1.x' ? OldTransport : StreamableHTTPClientTransport
    return new Transport(new URL(url), { requestInit: { headers: { authorization: 'Bearer a' } } })
  }
  const [input, output] = [new PassThrough(), new PassThrough()]
  const ended = bridgeStdio({ input, output, connection: async () => ({ url, token: 'a' }) })
  onTestFinished(async () => {
    input.end()
    await ended
  })
  // The framing is the same in both directions, and this transport takes streams instead of a command.
  return new StdioServerTransport(output, input)
}

async function connect(url, route, kind) {
  const mode = kind === '2.x modern' ? { pin: '2026-07-28' } : 'legacy'
  const client = kind === '1.x' ? new OldClient(INFO) : new Client(INFO, { versionNegotiation: { mode } })
  await client.connect(transportTo(url, route, kind))
  onTestFinished(() => client.close())
  const call = (name, args = {}, options = {}) =>
    client.callTool({ name, arguments: args }, ...(kind === '1.x' ? [undefined, options] : [options]))
  return { client, call }
}

describe.each(['HTTP', 'the bridge'])('over %s', (route) => {
  describe.each(['1.x', '2.x legacy', '2.x modern'])('the %s client', (kind) => {
    const isModern = kind === '2.x modern'
    const start = async () => {
      const gateway = await startGateway()
      return { ...gateway, ...(await connect(gateway.url, route, kind)) }
    }

    it('lists and calls tools', async () => {
      const { client, call, backend } = await start()
      expect(client.getServerVersion()).toEqual({ name: 'interlock', version: VERSION })
      expect((await client.listTools()).tools).toEqual(backend.tools)
      expect(await call('echo', { word: 'héllo' })).toMatchObject({ structuredContent: { word: 'héllo' } })
      await call('naïve name')
      expect(backend.calls.map(({ name }) => name)).toEqual(['echo', 'naïve name'])
    })

    it('receives structured-only results, error results and protocol errors', async () => {
      const { client, call, backend } = await start()
      const outputSchema = { type: 'object', required: ['n'] }
      backend.tools = [{ name: 'echo', inputSchema: { type: 'object' }, outputSchema, _meta: { 'x/y': 1 } }]
      expect((await client.listTools()).tools).toEqual(backend.tools)
      for (const result of [
        { structuredContent: { n: 1 }, _meta: { 'x/y': 2 }, extra: true },
        { ...DONE, isError: true },
      ]) {
        backend.respond = () => ({ result })
        expect(await call('echo')).toMatchObject(result)
      }
      backend.respond = () => ({ error: { code: -32602, message: 'No such tool.', data: { a: 1 } } })
      await expect(call('echo')).rejects.toMatchObject({ code: -32602, data: { a: 1 } })
    })

    it('can use a tool whose output is not an object', async () => {
      const { client, call, backend } = await start()
      backend.tools = [{ name: 'echo', inputSchema: { type: 'object' }, outputSchema: { type: 'array' } }]
      backend.respond = () => ({ result: { content: [], structuredContent: [1] } })
      await client.listTools()
      expect((await call('echo')).structuredContent).toEqual(isModern ? [1] : { result: [1] })
    })

    it('hears progress before the result', async () => {
      const { call, backend } = await start()
      const onprogress = vi.fn()
      const result = call('wait', {}, { onprogress })
      const received = await vi.waitUntil(() => backend.calls[0], PATIENT)
      received.caller.onProgress({ progress: 1, total: 2, message: 'two\nlines' })
      await vi.waitUntil(() => onprogress.mock.calls.length, PATIENT)
      received.answer({ result: DONE, text: JSON.stringify(DONE, null, 2) })
      expect(await result).toMatchObject(DONE)
      expect(onprogress.mock.calls).toEqual([[{ progress: 1, total: 2, message: 'two\nlines' }]])
    })

    it('cancels one call and leaves the other', async () => {
      const { call, backend } = await start()
      const controller = new AbortController()
      const cancelled = call('wait', {}, { signal: controller.signal })
      const first = await vi.waitUntil(() => backend.calls[0], PATIENT)
      const kept = call('wait')
      const second = await vi.waitUntil(() => backend.calls[1], PATIENT)
      controller.abort()
      await expect(cancelled).rejects.toThrow()
      await vi.waitUntil(() => first.caller.cancellation.reason && first.caller.gone.reason, PATIENT)
      second.answer({ result: DONE })
      expect(await kept).toMatchObject(DONE)
      expect([second.caller.cancellation.reason, second.caller.gone.reason]).toEqual([undefined, undefined])
    })

    it('hears that the tools changed', async () => {
      const { client, backend } = await start()
      const heard = vi.fn()
      const method = kind === '1.x' ? ToolListChangedNotificationSchema : 'notifications/tools/list_changed'
      client.setNotificationHandler(method, heard)
      if (isModern) await client.listen({ toolsListChanged: true })
      await vi.waitFor(() => {
        backend.changeTools()
        expect(heard).toHaveBeenCalled()
      }, PATIENT)
    })

    it('carries on after a restart', async () => {
      const { call, stop, port } = await start()
      await call('echo')
      await stop()
      await expect(call('echo')).rejects.toThrow()
      const { backend } = await startGateway(port)
      await vi.waitFor(() => call('echo', { n: 2 }), PATIENT)
      expect(backend.calls.map(({ args }) => args)).toEqual([{ n: 2 }])
    })
  })
})
