import { once } from 'node:events'
import { connect } from 'node:net'
import { expect, it, onTestFinished, vi } from 'vitest'
import { cancellation, DONE, MODERN_META, modernHeaders, request, startGateway } from './testing/gateway.js'

const WAIT = request('tools/call', { name: 'wait' })
const AS_B = { authorization: 'Bearer b' }
const PATIENT = { timeout: 15_000 }

async function open({ post, backend }, body = WAIT, headers = {}, signal = undefined) {
  const index = backend.calls.length
  const response = post(body, headers, signal)
  response.catch(() => {})
  return { response, ...(await vi.waitUntil(() => backend.calls[index], PATIENT)) }
}

it('routes replies by exchange when calls share an id, and cancels neither', async () => {
  const gateway = await startGateway()
  const [first, second] = [await open(gateway), await open(gateway)]
  expect((await gateway.post(cancellation(1))).status).toBe(202)
  second.answer({ result: { ...DONE, n: 2 } })
  first.answer({ result: { ...DONE, n: 1 } })
  for (const [n, { response, caller }] of [first, second].entries()) {
    expect((await (await response).json()).result.n).toBe(n + 1)
    expect(caller.cancellation.reason).toBeUndefined()
  }
})

it('sends a large answer whole, with characters of any width at the ends of its pieces', async () => {
  const gateway = await startGateway()
  for (const lead of ['', 'a']) {
    const { answer, response } = await open(gateway)
    const text = lead + '😀'.repeat(600_000)
    answer({ result: { content: [{ type: 'text', text }] } })
    expect((await (await response).json()).result.content[0].text === text).toBe(true)
  }
})

it('cancels only the same id under the same key, and sends it no answer', async () => {
  const gateway = await startGateway()
  const calls = [
    await open(gateway),
    await open(gateway, WAIT, AS_B),
    await open(gateway, { ...WAIT, id: '1' }),
  ]
  await gateway.post(cancellation(1))
  expect(calls.map(({ caller }) => caller.cancellation.reason !== undefined)).toEqual([true, false, false])
  calls[0].answer({ result: DONE })
  expect(await (await calls[0].response).text()).toBe('')
})

it.each([
  ['legacy', WAIT, {}, false],
  [
    'modern',
    request('tools/call', { name: 'wait', _meta: MODERN_META }),
    modernHeaders('tools/call', 'wait'),
    true,
  ],
])('tells the backend of a %s disconnect', async (_, body, headers, cancels) => {
  const controller = new AbortController()
  const { caller } = await open(await startGateway(), body, headers, controller.signal)
  controller.abort()
  await vi.waitUntil(() => caller.gone.reason, PATIENT)
  expect(caller.cancellation.reason !== undefined).toBe(cancels)
})

it('notices that the caller of a pipelined call has gone', async () => {
  const { port, backend } = await startGateway()
  const body = JSON.stringify(WAIT)
  const head = `POST /mcp HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer a\r\nContent-Type: application/json`
  const socket = connect(port, '127.0.0.1')
  socket.write(`${head}\r\nContent-Length: ${body.length}\r\n\r\n${body}`.repeat(2))
  const { caller } = await vi.waitUntil(() => backend.calls[1], PATIENT)
  socket.destroy()
  await expect.poll(() => caller.gone.reason, PATIENT).toContain('disconnected')
})

it('cancels a call for a client that leaves as soon as it has said so', async () => {
  const gateway = await startGateway()
  const { caller } = await open(gateway)
  const head = `POST /mcp HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer a\r\nContent-Type: application/json`
  const posted = (body) => `${head}\r\nContent-Length: ${body.length}\r\n\r\n${body}`
  const socket = connect(gateway.port, '127.0.0.1')
  socket.write(posted(JSON.stringify(request('ping'))))
  await once(socket, 'data')
  socket.write(posted(JSON.stringify(cancellation(1))))
  socket.resetAndDestroy()
  await expect.poll(() => caller.cancellation.reason, PATIENT).toBeDefined()
})

it('starts a stream for a call that stays open', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] })
  onTestFinished(() => void vi.useRealTimers())
  const { response, answer } = await open(await startGateway())
  vi.advanceTimersByTime(10_000)
  const stream = await response
  answer({ result: DONE })
  expect(await stream.text()).toMatch(
    /^(:\n\n)+event: message\ndata: \{"jsonrpc":"2.0","id":1,"result":.*\n\n$/,
  )
})

it('refuses call 1,025 of one key alone, until a call ends', async () => {
  const { post, backend } = await startGateway()
  for (let sent = 128; sent <= 1024; sent += 128) {
    for (let n = 0; n < 128; n++) post(WAIT).catch(() => {})
    await vi.waitUntil(() => backend.calls.length === sent, PATIENT)
  }
  const echo = request('tools/call', { name: 'echo' })
  expect((await (await post(echo)).json()).error.message).toContain('limit of 1024 open calls')
  expect(backend.calls).toHaveLength(1024)
  expect((await post(echo, AS_B)).status).toBe(200)
  backend.calls[0].answer({ result: DONE })
  expect((await post(echo)).status).toBe(200)
})

it('lets a running call finish after closing, with its caller marked as gone', async () => {
  const gateway = await startGateway()
  const { caller, answer, response } = await open(gateway)
  gateway.endpoint.close()
  expect([caller.gone.reason, caller.cancellation.reason]).toEqual(['Interlock is shutting down.', undefined])
  answer({ result: DONE })
  expect((await (await response).json()).result).toEqual(DONE)
})
