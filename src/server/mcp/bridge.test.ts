import { PassThrough, Writable } from 'node:stream'
import { expect, it, vi } from 'vitest'
import { META } from '../../base/mcp.js'
import { bridgeStdio } from './bridge.js'
import { cancellation, DONE, listen, MODERN_META, request, startGateway } from './testing/gateway.js'

const PATIENT = { timeout: 15_000 }
const call = (name, id = 1) => request('tools/call', { name }, id)

function startBridge(connect) {
  const input = new PassThrough()
  const client = { text: '', isDead: false }
  const output = new Writable({
    write(chunk, _, done) {
      client.text += chunk
      done(client.isDead ? new Error('EPIPE') : null)
    },
  })
  const connection = vi.fn(async (renew) => connect(renew))
  const ended = bridgeStdio({ input, output, connection })
  const send = (line) => input.write(`${typeof line === 'string' ? line : JSON.stringify(line)}\n`)
  const messages = () =>
    client.text
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line))
  const finish = async (...lines) => {
    for (const line of lines) send(line)
    input.end()
    await ended
    return messages()
  }
  return { client, send, messages, finish, renewals: () => connection.mock.calls.map(([renew]) => renew) }
}

it('relays concurrently and exactly, and answers all before it ends', async () => {
  const { url, backend } = await startGateway()
  const bridge = startBridge(() => ({ url, token: 'a' }))
  const exact = '{"jsonrpc":"2.0","id":9007199254740993,"method":"tools/call","params":{"name":"echo"}}'
  const finished = bridge.finish(call('wait'), exact)
  await vi.waitUntil(() => bridge.client.text.includes('"id":9007199254740993,'), PATIENT)
  const waiting = await vi.waitUntil(() => backend.calls.find(({ name }) => name === 'wait'), PATIENT)
  waiting.answer({ result: DONE, text: JSON.stringify(DONE, null, 2) })
  expect((await finished)[1]).toEqual({ jsonrpc: '2.0', id: 1, result: DONE })
})

it('renews a refused token once for all the calls that met it', async () => {
  const { url, backend } = await startGateway()
  const bridge = startBridge((renew) => ({ url, token: renew ? 'a' : 'expired' }))
  const replies = await bridge.finish(call('echo', 1), call('echo', 2))
  expect(replies.filter(({ result }) => result)).toHaveLength(2)
  expect(backend.calls).toHaveLength(2)
  expect(bridge.renewals()).toEqual([false, true])
})

it('reports a second refusal under the id of the request', async () => {
  const { url } = await startGateway()
  const bridge = startBridge(() => ({ url, token: 'forged' }))
  expect(await bridge.finish(call('echo', 7))).toMatchObject([
    { id: 7, error: { message: 'The token is not valid.' } },
  ])
  expect(bridge.renewals()).toEqual([false, true])
})

it('finds the gateway again when nothing listens', async () => {
  const [stopped, running] = [await startGateway(), await startGateway()]
  await stopped.stop()
  const bridge = startBridge((renew) => ({ url: renew ? running.url : stopped.url, token: 'a' }))
  expect(await bridge.finish(call('echo'))).toMatchObject([{ id: 1, result: DONE }])
})

it('says so when no connection can be had', async () => {
  const [{ error }] = await startBridge(() => Promise.reject(new Error('No such agent.'))).finish(
    call('echo'),
  )
  expect(error.message).toMatch(/was not sent.*No such agent/)
})

it.each([
  ['a lost connection', (response) => response.destroy(), 'may have run'],
  [
    'a stream with no answer',
    (r) => r.writeHead(200, { 'content-type': 'text/event-stream' }).end(),
    'may have run',
  ],
  ["a proxy's error page", (response) => response.writeHead(502).end('<p>Bad gateway'), 'HTTP 502'],
])('never repeats a call after %s', async (_, fail, reason) => {
  const handle = vi.fn((_request, response) => fail(response))
  const { url } = await listen(handle)
  const replies = await startBridge(() => ({ url, token: 'a' })).finish(call('echo'))
  expect(replies).toMatchObject([{ id: 1, error: { message: expect.stringContaining(reason) } }])
  expect(handle).toHaveBeenCalledOnce()
})

it('fails a bad line alone, under its id where it shows one', async () => {
  const { url, backend } = await startGateway()
  const params = { name: 'echo', arguments: { id: 9, text: 'x'.repeat(2 ** 24) } }
  const replies = await startBridge(() => ({ url, token: 'a' })).finish(
    'noise',
    [call('echo')],
    '{"jsonrpc":"2.0","id":"twice","method":"tools/call","params":{"name":"echo","name":"x"}}',
    { method: 'tools/call', params, jsonrpc: '2.0', id: 4 },
    call('echo', 5),
  )
  expect(replies.map(({ id, error }) => [id, error?.message])).toEqual([
    [undefined, expect.stringContaining('not valid JSON')],
    [undefined, expect.stringContaining('Batches')],
    ['twice', expect.stringContaining('duplicate key')],
    [4, expect.stringContaining('limit of 16 MiB')],
    [5, undefined],
  ])
  expect(backend.calls).toHaveLength(1)
})

it("does not pass on a cancellation that could only reach another client's call", async () => {
  const { url, backend, post } = await startGateway()
  const other = post(call('wait'))
  const { caller, answer } = await vi.waitUntil(() => backend.calls[0], PATIENT)
  await startBridge(() => ({ url, token: 'a' })).finish(cancellation(1))
  expect(caller.cancellation.reason).toBeUndefined()
  answer({ result: DONE })
  await other
})

it('hangs up on open calls when the client has died', async () => {
  const { url, backend } = await startGateway()
  const bridge = startBridge(() => ({ url, token: 'a' }))
  bridge.send(call('wait'))
  const { caller } = await vi.waitUntil(() => backend.calls[0], PATIENT)
  bridge.client.isDead = true
  await bridge.finish()
  await expect.poll(() => caller.gone.reason, PATIENT).toContain('disconnected')
})

it('keeps a subscription across a restart with a new token', async () => {
  const first = await startGateway()
  const bridge = startBridge((renew) => ({ url: first.url, token: renew ? 'b' : 'a' }))
  bridge.send(
    request('subscriptions/listen', { _meta: MODERN_META, notifications: { toolsListChanged: true } }, 's'),
  )
  await vi.waitUntil(() => bridge.messages().length === 1, PATIENT)
  first.endpoint.close()
  await first.stop()
  const { backend } = await startGateway(first.port)
  backend.tokens.delete('a')
  await vi.waitUntil(() => bridge.messages().length === 2, PATIENT)
  backend.changeTools()
  await vi.waitUntil(() => bridge.messages().length === 3, PATIENT)
  const changed = {
    method: 'notifications/tools/list_changed',
    params: { _meta: { [META.subscriptionId]: 's' } },
  }
  expect((await bridge.finish()).slice(1)).toMatchObject([changed, changed])
})
