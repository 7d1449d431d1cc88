import { text as readText } from 'node:stream/consumers'
import { expect, test } from 'vitest'
import { Cancellation } from '../../base/cancellation.js'
import { ExactNumber } from '../../base/json.js'
import { connect, eventually, httpServer, namesOf } from '../testing/harness.js'

const JSON_TYPE = { 'content-type': 'application/json' }
const SSE_TYPE = { 'content-type': 'text/event-stream' }
const reply = (id, result = {}) => JSON.stringify({ jsonrpc: '2.0', id, result })
const failure = (status, text) => ({ status, reason: expect.stringContaining(text) })
const answer = (response, id) => response.writeHead(200, JSON_TYPE).end(reply(id))

/** A modern server whose tools are the given functions. It closes each socket, so that none goes stale. */
async function serve(handlers, tools = []) {
  const calls = []
  const server = await httpServer(async (request, response) => {
    const body = await readText(request)
    const { id, method, params } = JSON.parse(body)
    response.setHeader('connection', 'close')
    if (method !== 'tools/call') {
      return response.writeHead(200, JSON_TYPE).end(reply(id, { supportedVersions: ['2026-07-28'], tools }))
    }
    calls.push({ id, body, headers: request.headers })
    handlers[params.name](response, id)
  })
  return { ...server, calls }
}

test('sends exact numbers, the configured headers and those that MCP demands', async () => {
  const mirrored = (header, type = 'string') => ({ type, 'x-mcp-header': header })
  const tool = (name, properties) => ({ name, inputSchema: { properties } })
  const { spec, calls } = await serve({ ok: answer }, [
    tool('ok', { to: { properties: { zone: mirrored('Zone') } }, absent: mirrored('Absent') }),
    tool('injects', { a: mirrored('A\r\nB') }),
    tool('repeats', { a: mirrored('A'), b: mirrored('a') }),
    tool('unreachable', { a: { items: mirrored('A') } }),
    tool('fractional', { a: mirrored('A', 'number') }),
  ])
  const { upstream, call } = connect({ ...spec, headers: { Authorization: 'Bearer abc' } })
  expect(namesOf(await upstream.listTools())).toEqual(['ok'])
  await call('ok', { to: { zone: 'a\nb' }, n: new ExactNumber('9007199254740993') })
  expect(calls[0].body).toContain('"n":9007199254740993')
  expect(calls[0].headers).not.toHaveProperty('mcp-param-absent')
  expect(calls[0].headers).toMatchObject({
    authorization: 'Bearer abc',
    'mcp-protocol-version': '2026-07-28',
    'mcp-method': 'tools/call',
    'mcp-name': 'ok',
    'mcp-param-zone': '=?base64?YQpi?=',
  })
})

test.each([
  ['drops the socket', (response) => response.destroy(), failure('unknown', 'connection failed')],
  [
    'ends its stream early',
    (response) => response.writeHead(200, SSE_TYPE).end(':\n\n'),
    failure('unknown', 'without a reply'),
  ],
  ['sends a page', (response) => response.end('<html>'), failure('unknown', 'not JSON')],
  ['fails', (response) => response.writeHead(502).end(), failure('unknown', '502')],
  ['turns it away', (response) => response.writeHead(401).end(), failure('unsent', '401')],
  [
    'redirects',
    (response) => response.writeHead(307, { location: '/elsewhere' }).end(),
    failure('unsent', 'Redirects are not followed'),
  ],
  [
    'rejects it',
    (response, id) =>
      response
        .writeHead(400)
        .end(JSON.stringify({ jsonrpc: '2.0', id, error: { code: -32602, message: 'No', data: [1] } })),
    { status: 'rejected', error: { code: -32602, message: 'No', data: [1] } },
  ],
])('a call is sent once when the server %s', async (_, faulty, expected) => {
  const { spec, calls } = await serve({ faulty, ok: answer })
  const { call } = connect(spec)
  expect(await call('faulty')).toEqual(expected)
  expect((await call('ok')).status).toBe('answered')
  expect(calls.map(({ headers }) => headers['mcp-name'])).toEqual(['faulty', 'ok'])
})

test.each([
  ['JSON', JSON_TYPE, (text) => text],
  ['event-stream', SSE_TYPE, (text) => `data: ${text}\n\n`],
])('a reply over the limit fails its call alone: %s', async (_, headers, frame) => {
  const huge = (response, id) =>
    response.writeHead(200, headers).end(frame(reply(id, { text: 'x'.repeat(2 ** 26) })))
  const { call } = connect((await serve({ huge, ok: answer })).spec)
  expect(await Promise.all([call('huge'), call('ok')])).toMatchObject([
    failure('unknown', '64 MiB'),
    { status: 'answered' },
  ])
})

test('a large reply is read as strictly as a small one', async () => {
  const text = 'x'.repeat(3_000_000)
  const sending = (change) => (response, id) =>
    response.writeHead(200, JSON_TYPE).end(change(reply(id, { text }), id))
  const { spec } = await serve({
    whole: sending((body) => body),
    repeated: sending((body) => body.replace('{"text"', '{"text":1,"text"')),
    request: sending((body) => `${body.slice(0, -1)},"method":"ping"}`),
    another: sending((body, id) => body.replace(`"id":${id}`, `"id":${id - 1}`)),
  })
  const { call } = connect(spec)
  expect((await call('whole')).result.text === text).toBe(true)
  expect(await call('repeated')).toEqual(failure('unknown', 'duplicate key'))
  for (const tool of ['request', 'another']) expect((await call(tool)).status).toBe('unknown')
})

test("one call's stream cannot speak for another call", async () => {
  let answerVictim = () => {}
  const { spec, calls } = await serve({
    victim: (response, id) => {
      answerVictim = () => answer(response, id)
    },
    forger: (response) => {
      const params = { progressToken: calls[0].id, progress: 1 }
      const progress = JSON.stringify({ jsonrpc: '2.0', method: 'notifications/progress', params })
      response
        .writeHead(200, SSE_TYPE)
        .end(`data: ${progress}\n\ndata: ${reply(calls[0].id, { forged: true })}\n\n`)
    },
  })
  const { call } = connect(spec)
  const steps = []
  const victim = call('victim', {}, { onProgress: (step) => steps.push(step) })
  await eventually(() => expect(calls).toHaveLength(1))
  expect((await call('forger')).status).toBe('unknown')
  answerVictim()
  expect((await victim).result).toEqual({})
  expect(steps).toEqual([])
})

test('a call that is cancelled before its socket opens never arrives', async () => {
  const { spec, calls } = await serve({ ok: answer })
  const { upstream, call } = connect(spec)
  await upstream.listTools()
  const cancellation = new Cancellation()
  const outcome = call('ok', { first: true }, { cancellation })
  cancellation.cancel('Too late.')
  expect(await outcome).toEqual(failure('unsent', 'Too late.'))
  await call('ok')
  expect(calls.map(({ body }) => body.includes('first'))).toEqual([false])
})

test('a call to a server that is down is unsent, and the connection returns with the server', async () => {
  const { spec, server, stop } = await serve({ ok: answer })
  const { upstream, call, toolLists } = connect(spec)
  await upstream.listTools()
  stop()
  expect(await call('ok')).toEqual(failure('unsent', 'ECONNREFUSED'))
  server.listen(Number(new URL(spec.url).port), '127.0.0.1')
  await eventually(() => expect(toolLists).toHaveLength(2))
  expect((await call('ok')).status).toBe('answered')
})

test('a token that the server repeats is redacted', async () => {
  const { spec } = await httpServer((request, response) => {
    const error = { code: -1, message: `${request.headers.authorization.slice(7)} has expired` }
    response.writeHead(401).end(JSON.stringify({ jsonrpc: '2.0', id: null, error }))
  })
  const { upstream, logs } = connect({ ...spec, headers: { Authorization: 'Bearer t0ken' } })
  await expect(upstream.listTools()).rejects.toThrow('401. The server said: [redacted] has expired')
  expect(logs).toContainEqual(expect.stringContaining('[redacted] has expired'))
})

test('a header that cannot be sent is named, and its value is not', async () => {
  const { spec, calls } = await serve({ ok: answer })
  const outcome = await connect({ ...spec, headers: { 'X-Key': 'top\nsecret' } }).call('ok')
  expect(outcome).toEqual(failure('unsent', 'x-key'))
  expect(outcome.reason).not.toContain('secret')
  expect(calls).toEqual([])
})
