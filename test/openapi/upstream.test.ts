import { expect, onTestFinished, test } from 'vitest'
import { Cancellation } from '../../src/base/cancellation.js'
import { argumentCheckFor } from '../../src/catalogue/arguments.js'
import { connectAny } from '../../src/upstreams/kinds.js'
import { describeApi } from '../../src/upstreams/openapi/tools.js'
import { DOCUMENT, startApi } from './support.js'

const describe = (paths) => describeApi(JSON.stringify({ openapi: '3.1.0', paths }), [])
const posting = (schema, more) => ({
  post: { requestBody: { required: true, content: { 'application/json': { schema } } }, ...more },
})
const inPath = (name) => ({ name, in: 'path', schema: { type: 'string' } })

async function connect(document = DOCUMENT, query = '', slashes = false, timeoutMs = 30_000) {
  const api = await startApi()
  const spec = { kind: 'http', name: 'api', url: `${api.url}${query}`, headers: {}, timeoutMs }
  const observer = { onTools() {}, offers: () => true, log() {} }
  const upstream = connectAny(
    { ...spec, slashes, document: { file: 'api.json', read: () => JSON.stringify(document) } },
    observer,
  )
  onTestFinished(() => upstream.close().then(api.close))
  return { api, call: (tool, args = {}) => upstream.call(tool, args, { cancellation: new Cancellation() }) }
}

test('a body field keeps its name, across allOf, and a parameter gives way', () => {
  const schema = {
    allOf: [
      { properties: { id: { type: 'integer', minimum: 0, exclusiveMinimum: true } } },
      { properties: { to: {} }, required: ['to'] },
    ],
  }
  const [tool] = describe({ '/a/{id}': posting(schema, { parameters: [inPath('id')] }) }).tools
  expect(tool).toMatchObject({ name: 'post_a_id', inputSchema: { required: ['path_id', 'to'] } })
  const check = argumentCheckFor(tool.inputSchema)
  expect(check({ path_id: 'x', to: 'y', id: 1 })).toBeUndefined()
  expect(check({ path_id: 'x', to: 'y', id: 0 })).toContain('> 0')
})

test('names do not depend on the order of the document', () => {
  const paths = [
    ['/a/b', { get: {} }],
    ['/a_b', { get: {} }],
  ]
  const names = (entries) => describe(Object.fromEntries(entries)).tools.map(({ name }) => name)
  expect(new Set(names(paths)).size).toBe(2)
  expect(names(paths.toReversed())).toEqual(names(paths).toReversed())
})

test.each([
  [{ '/a': posting({ $ref: 'other.yaml#/A' }) }, 'outside the document'],
  [{ '/a': posting({ $ref: '#/nothing' }) }, 'points at nothing'],
  [{ '/a': { post: { requestBody: { $ref: '#/paths/~1a/post/requestBody' } } } }, 'refers to itself'],
  [{ '/a/{id}': { get: {} } }, 'does not declare'],
  [{ '/a/../b': { get: {} } }, 'not a plain one'],
  [
    { '/a': { post: { requestBody: { required: true, content: { 'image/png': {} } } } } },
    'not JSON or a form',
  ],
])('%j is left out, with the reason', (paths, reason) => {
  expect(describe(paths)).toMatchObject({ tools: [], omissions: [expect.stringContaining(reason)] })
})

test('a value cannot move the border between two variables', async () => {
  const { api, call } = await connect({
    openapi: '3.1.0',
    paths: { '/{a}.{b}': { get: { operationId: 'get', parameters: ['a', 'b'].map(inPath) } } },
  })
  expect((await call('get', { a: 'x.y', b: 'z' })).status).toBe('unsent')
  await call('get', { a: 'x', b: 'z' })
  expect(api.received.map(({ url }) => url)).toEqual(['/x.z'])
})

test('a key in the address is sent, and never shown', async () => {
  const { api, call } = await connect(DOCUMENT, '?key=0123456789')
  api.reply = (response) => response.end(api.received[0].url)
  expect((await call('list', { limit: 1 })).result.content[0].text).toBe('/notes?key=[redacted]&limit=1')
})

test('a refused connection is unsent', async () => {
  const { api, call } = await connect()
  api.close()
  expect((await call('send', { to: 'a' })).status).toBe('unsent')
})

test.each([
  ['connection failed', (response) => response.destroy()],
  ['did not answer', () => {}, 1500],
  ['larger than the limit', (response) => response.end(Buffer.alloc(17 << 20))],
  ['status 303', (response) => response.writeHead(303).end()],
])('after the request was sent, "%s" is unknown', async (reason, reply, timeoutMs) => {
  const { api, call } = await connect(DOCUMENT, '', false, timeoutMs)
  api.reply = reply
  expect(await call('send', { to: 'a' })).toEqual({
    status: 'unknown',
    reason: expect.stringContaining(reason),
  })
  expect(api.received).toHaveLength(1)
})

test('clients see safe names, and the API gets the original ones', async () => {
  const parameters = ['filter[status]', 'filter_id', 'filter[id]', '$top'].map((name) => ({
    name,
    in: 'query',
    schema: {},
  }))
  const paths = { '/orders': posting({ properties: { '@type': {} } }, { operationId: 'op', parameters }) }
  const names = Object.keys(describe(paths).tools[0].inputSchema.properties)
  expect(names).toEqual([
    'filter_status',
    'filter_id',
    expect.stringMatching(/^filter_id_\w{8}$/),
    'top',
    'type',
  ])
  const { api, call } = await connect({ openapi: '3.1.0', paths })
  await call('op', Object.fromEntries(names.map((name, at) => [name, at])))
  expect(JSON.stringify(api.received)).toContain(
    '/orders?filter%5Bstatus%5D=0&filter_id=1&filter%5Bid%5D=2&%24top=3',
  )
  expect(JSON.stringify(api.received)).toContain('@type')
})

test('a slash in a path value is sent encoded where the deployment allows it, but never a dot segment', async () => {
  const document = {
    openapi: '3.1.0',
    paths: { '/projects/{id}': { get: { operationId: 'op', parameters: [inPath('id')] } } },
  }
  const [plain, allowing] = [await connect(document), await connect(document, '', true)]
  expect((await plain.call('op', { id: 'team/shop' })).status).toBe('unsent')
  const check = argumentCheckFor(describeApi(JSON.stringify(document), [], true).tools[0].inputSchema)
  for (const id of ['team/../admin', '/team', 'team//shop', 'team/']) {
    expect(check({ id })).toBeDefined()
    expect((await allowing.call('op', { id })).status).toBe('unsent')
  }
  expect(check({ id: 'team/shop' })).toBeUndefined()
  await allowing.call('op', { id: 'team/shop' })
  expect([plain.api.received.length, allowing.api.received.length]).toEqual([0, 1])
  expect(JSON.stringify(allowing.api.received)).toContain('/projects/team%2Fshop')
})
