import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest'
import { Project } from '../support/project.js'
import { CREDENTIAL, DOCUMENT, plainRequest, startApi, upstreamAt } from './support.js'

const tools = {
  'api.list': { does: 'read', returns: { trusted: 'all' } },
  'api.get': { does: 'read', returns: { trusted: 'all' } },
  'api.delete_notes_id': { does: 'delete' },
  'api.send': { does: 'send', target: { to: 'email' }, content: 'text' },
  'api.charge': { does: 'write' },
}
const policy = {
  organisation: { domains: 'example.com' },
  agents: { clerk: { tools: Object.keys(tools) } },
  approvers: { lead: { may: ['deleting', 'untrusted-steering'] } },
  tools,
  rules: {
    deleting: { says: 'Deleting needs approval.', steps: { it: { does: 'delete' } }, verdict: 'approve' },
    outsiders: {
      says: 'No mail to outsiders.',
      steps: { it: { tool: 'api.send', when: 'it.external' } },
      verdict: 'forbid',
    },
  },
}
const MAIL = { to: 'ana@example.com', text: null }
let api
let project
let agent
const http = (line, options) => plainRequest(project, agent.token, line, options)

beforeAll(async () => {
  api = await startApi()
  project = new Project({
    'api.yaml': DOCUMENT,
    'policy.yaml': policy,
    'interlock.yaml': { holds: { wait: '0s' }, upstreams: { api: upstreamAt(api) } },
  })
  await project.serve()
})
beforeEach(async () => {
  Object.assign(api, { received: [], reply: undefined })
  agent = await project.agent('clerk', { goal: 'Write to ana@example.com' })
})
afterAll(async () => {
  await project.close()
  api.close()
})

test('MCP and plain HTTP make the same request, with the credential and nothing undeclared', async () => {
  const result = await agent.call('api__list', { limit: 2, tag: ['a&b=c', 'd'], 'X-Trace': 't' })
  const headers = { 'x-trace': 't', cookie: 'a=b', 'x-http-method-override': 'DELETE' }
  const response = await http('GET /notes?tag=a%26b%3Dc&limit=2&tag=d', { headers })
  expect([result.text, response.body]).toEqual(['{"ok":true}', '{"ok":true}'])
  expect(response.headers).toMatchObject({
    'content-type': 'application/json',
    'interlock-verdict': 'permit',
  })
  expect(api.received[1]).toEqual(api.received[0])
  expect(api.received[0]).toMatchObject({
    url: '/v1/notes?limit=2&tag=a%26b%3Dc&tag=d',
    headers: { authorization: `Bearer ${CREDENTIAL}`, 'x-trace': 't' },
  })
})

test('JSON and form bodies are rebuilt, and a contract names a body field as its target', async () => {
  const form = {
    body: 'metadata[order]=7&amount=12345678901234567890',
    headers: { 'content-type': 'application/x-www-form-urlencoded' },
  }
  expect((await http('POST /charges', form)).status).toBe(200)
  expect((await http('POST /messages', { json: MAIL })).status).toBe(200)
  const denied = await http('POST /messages', { json: { to: 'eve@outside.example' } })
  expect([denied.status, JSON.parse(denied.body).decision.rule]).toEqual([403, 'outsiders'])
  expect(api.received.map(({ body }) => body)).toEqual([
    'amount=12345678901234567890&metadata%5Border%5D=7',
    JSON.stringify(MAIL),
  ])
})

test.each([
  ['GET /admin', {}, 403],
  ['PUT /notes', {}, 403],
  ['GET /notes/export', {}, 403],
  ['GET /notes/', {}, 403],
  ['GET //notes', {}, 403],
  ['GET /notes/../admin', {}, 403],
  ['GET /notes/..', {}, 400],
  ['GET /notes/%2e%2e', {}, 400],
  ['GET /notes/a%2Fb', {}, 400],
  ['GET /notes/%zz', {}, 400],
  ['GET /notes?debug=1', {}, 400],
  ['GET /notes?limit=1&limit=2', {}, 400],
  ['GET /notes?limit=many', {}, 400],
  ['GET /notes', { headers: { 'x-trace': ['a', 'b'] } }, 400],
  ['GET /notes', { headers: { authorization: 'Bearer wrong' } }, 401],
  ['POST /messages?to=ana@example.com', {}, 400],
  ['POST /messages', { json: { ...MAIL, bcc: 'eve@outside.example' } }, 400],
  ['POST /messages', { json: { ...MAIL, quoted: { to: 'a', quoted: { to: 1 } } } }, 400],
  ['POST /messages', { json: {}, body: '{"to":"ana@example.com","to":"eve@outside.example"}' }, 400],
])('%s with %j is refused', async (line, options, status) => {
  expect((await http(line, options)).status).toBe(status)
  expect(api.received).toEqual([])
})

test('no argument leaves its place', async () => {
  for (const id of ['', '.', '..', '../x', 'a/b', 'a\\b', '%2e%2e', '..;', 'a\r\nb'])
    expect(await agent.call('api__get', { id })).toMatchObject({ verdict: 'deny', rule: 'arguments' })
  for (const args of [
    { 'X-Trace': 'a\r\nCookie: b' },
    { Authorization: 'x' },
    { Host: 'x' },
    { Cookie: 'x' },
  ])
    expect(await agent.call('api__list', args)).toMatchObject({ verdict: 'deny', rule: 'arguments' })
  for (const id of ['export', 'EXPORT'])
    expect((await agent.call('api__get', { id })).text).toContain('another operation')
  await agent.call('api__get', { id: 'a?b#c@d' })
  expect(api.received.map(({ url }) => url)).toEqual(['/v1/notes/a%3Fb%23c%40d'])
})

test('a held request runs when it is repeated after approval', async () => {
  const held = await http('DELETE /notes/7')
  expect([held.status, api.received]).toEqual([423, []])
  await project.json('approve', JSON.parse(held.body).decision.hold, '--as', 'lead')
  api.reply = (response) => response.writeHead(204).end()
  expect(await http('DELETE /notes/7')).toMatchObject({ status: 204, body: '' })
  expect(api.received).toHaveLength(1)
})

test('two requests with one Idempotency-Key are one call', async () => {
  api.reply = (response) => response.writeHead(201).end('made')
  for (const _ of [1, 2])
    expect(await http('POST /messages', { json: MAIL, headers: { 'idempotency-key': 'k' } })).toMatchObject({
      status: 201,
      body: 'made',
    })
  expect(api.received).toHaveLength(1)
})

test('a reply brings no cookie, credential or page, and a redirect is not followed', async () => {
  const headers = {
    'content-type': 'text/html',
    'set-cookie': 'a=b',
    'www-authenticate': 'Basic',
    location: `${api.url}/next`,
  }
  api.reply = (response) => response.writeHead(307, headers).end(`<b>${CREDENTIAL}</b>`)
  const response = await http('GET /notes')
  expect(response).toMatchObject({
    status: 307,
    body: '<b>[redacted]</b>',
    headers: { 'content-type': 'text/plain; charset=utf-8' },
  })
  expect(Object.keys(headers).filter((name) => name in response.headers)).toEqual(['content-type'])
  expect(api.received).toHaveLength(1)
})

test('after a 502 a write is unknown and is not sent again, and a read is only an error', async () => {
  api.reply = (response) => response.writeHead(502).end()
  expect(await http('POST /messages', { json: MAIL })).toMatchObject({
    status: 504,
    headers: { 'interlock-outcome': 'unknown' },
  })
  expect((await http('POST /messages', { json: MAIL })).status).toBeOneOf([409, 423])
  expect(api.received).toHaveLength(1)
  expect(await http('GET /notes')).toMatchObject({
    status: 502,
    headers: { 'interlock-outcome': 'answered' },
  })
})
