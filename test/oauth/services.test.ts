import { cpSync } from 'node:fs'
import {
  Client,
  ClientCredentialsProvider,
  StreamableHTTPClientTransport,
} from '@modelcontextprotocol/client'
import { createRemoteJWKSet, jwtVerify } from 'jose'
import { expect, onTestFinished, test } from 'vitest'
import { DELEGATIONS } from '../../src/server/admission.js'
import { secret, startGateway } from './support.js'

const launchers = {
  billing: { secret: secret(), tenant: 'north', agents: 'ops', principals: ['ann', 'bob'] },
  nightly: { secret: secret(), tenant: 'north', agents: 'reader' },
  rival: { secret: secret(), tenant: 'south' },
}
const as = (name) => ({ client_id: name, client_secret: launchers[name].secret })
const credentials = (name, more) => ({ grant_type: 'client_credentials', ...as(name), ...more })
const exchange = (subject_token, more) => ({
  grant_type: 'urn:ietf:params:oauth:grant-type:token-exchange',
  subject_token_type: 'urn:ietf:params:oauth:token-type:access_token',
  subject_token,
  ...more,
})

test('a 401 leads to the metadata, and that to keys which verify a token', async () => {
  const gateway = await startGateway({ launchers })
  const get = async (address) => (await fetch(address)).json()
  const challenge = (await fetch(`${gateway.url}/mcp`)).headers.get('www-authenticate')
  const { resource, authorization_servers } = await get(/resource_metadata="([^"]+)"/.exec(challenge)[1])
  const server = await get(`${authorization_servers[0]}/.well-known/oauth-authorization-server`)
  expect(server.registration_endpoint).toBeUndefined()
  const { access_token } = await gateway.token(credentials('nightly', { resource }))
  const keys = createRemoteJWKSet(new URL(server.jwks_uri))
  const { payload } = await jwtVerify(access_token, keys, { issuer: server.issuer, audience: resource })
  expect(payload).toMatchObject({ sub: 'launcher:nightly', tenant: 'north', tools: ['notes.read'] })
})

test('the official client connects with client credentials', async () => {
  const gateway = await startGateway({ launchers })
  const authProvider = new ClientCredentialsProvider({
    clientId: 'nightly',
    clientSecret: launchers.nightly.secret,
    expectedIssuer: gateway.url,
  })
  const client = new Client({ name: 'service', version: '1' })
  onTestFinished(() => client.close())
  await client.connect(new StreamableHTTPClientTransport(new URL(`${gateway.url}/mcp`), { authProvider }))
  await client.callTool({ name: 'notes__read', arguments: {} })
  expect(gateway.upstream.calls).toMatchObject([{ tool: 'read', token: undefined }])
})

test('client credentials give only what the launcher may launch, and never a clean history', async () => {
  const gateway = await startGateway({ launchers })
  const ask = (more) => gateway.token(credentials('billing', { principal: 'ann', ...more }))
  for (const [more, error] of [
    [{ client_secret: launchers.rival.secret }, 'invalid_client'],
    [{ client_secret: undefined }, 'invalid_client'],
    [{ client_secret: gateway.credential('operator'), client_id: 'operator' }, 'invalid_client'],
    [{ agent: 'reader' }, 'unauthorized_client'],
    [{ principal: 'eve' }, 'unauthorized_client'],
    [{ principal: undefined }, 'invalid_request'],
    [{ scope: 'notes.erase' }, 'invalid_scope'],
    [{ resource: 'https://other.example/mcp' }, 'invalid_target'],
    [{ grant_type: 'password' }, 'unsupported_grant_type'],
  ])
    expect((await ask(more)).error, JSON.stringify(more)).toBe(error)
  const verdicts = []
  for (const scope of [undefined, 'notes.read', undefined, 'notes.read'])
    verdicts.push(await gateway.verdict((await ask({ scope })).access_token, 'notes__read'))
  expect(verdicts).toEqual(['permit', 'permit', 'permit', 'budget'])
})

test('an exchange narrows, and refuses anything wider', async () => {
  const gateway = await startGateway({ launchers })
  const parent = await gateway.token(credentials('billing', { principal: 'ann' }))
  const child = await gateway.token(exchange(parent.access_token, { agent: 'reader' }))
  expect(child).toMatchObject({
    scope: 'notes.read',
    request: parent.request,
    issued_token_type: expect.any(String),
  })
  for (const [fields, error] of [
    [exchange(parent.access_token, { agent: 'reader', scope: 'notes.list' }), 'invalid_scope'],
    [exchange(child.access_token, { scope: 'notes.read notes.list' }), 'invalid_scope'],
    [exchange(child.access_token, { agent: 'ops' }), 'invalid_request'],
    [exchange(parent.access_token, { audience: 'https://other.example/mcp' }), 'invalid_target'],
    [exchange(parent.access_token, as('rival')), 'invalid_request'],
    [exchange(`${parent.access_token}x`), 'invalid_request'],
  ])
    expect(await gateway.token(fields)).toMatchObject({ status: 400, error })
  expect(await gateway.verdict(child.access_token, 'notes__list')).toBe('scope')
  expect(await gateway.verdict(child.access_token, 'notes__read')).toBe('permit')
  await gateway.api('stops/add', { kind: 'token', name: parent.task })
  expect(await gateway.verdict(child.access_token, 'notes__read')).toBe('stop')
  expect((await gateway.token(exchange(child.access_token))).error).toBe('invalid_request')
  expect(gateway.upstream.calls).toHaveLength(1)
})

test('an exchange draws on the same allowance as "token --parent"', async () => {
  const gateway = await startGateway()
  const { token } = await gateway.api('tasks/open', { agent: 'ops', principal: 'ann' })
  const { atOnce } = DELEGATIONS
  onTestFinished(() => void Object.assign(DELEGATIONS, { atOnce }))
  DELEGATIONS.atOnce = 2
  const derive = () => gateway.api('tasks/derive', { agent: 'ops' }, token)
  await derive()
  expect((await gateway.token(exchange(token))).status).toBe(200)
  expect((await gateway.token(exchange(token))).error_description).toContain('derived too many tasks')
  await expect(derive()).rejects.toThrow('derived too many tasks')
  await gateway.clock.advance(1000)
  expect((await gateway.token(exchange(token))).status).toBe(200)
})

test('a token for one endpoint is refused at another, even one with the same keys', async () => {
  const [one, other] = [await startGateway(), await startGateway()]
  cpSync(one.path('.interlock/keys/token'), other.path('.interlock/keys/token'), { recursive: true })
  await other.restart()
  const { token } = await one.api('tasks/open', { agent: 'ops', principal: 'ann' })
  expect([await one.statusWith(token), await other.statusWith(token)]).toEqual(['accepted', 'refused'])
  expect((await other.token(exchange(token))).error_description).toContain('for another endpoint')
})

test("a launcher or token reaches nothing of another tenant's, and a launcher only its own work", async () => {
  const gateway = await startGateway({ launchers })
  const by = (name) => (operation, input) =>
    gateway.api(operation, input, launchers[name]?.secret ?? name).catch(({ code }) => code)
  const [billing, nightly, rival] = ['billing', 'nightly', 'rival'].map(by)
  const work = { agent: 'ops', principal: 'ann' }
  const { task, request } = await billing('tasks/open', { ...work, isolated: true })

  expect(await rival('tasks/open', { ...work, tenant: 'north' })).toBe('refused')
  expect(await rival('tasks/open', { ...work, request })).toBe('not-found')
  expect(await rival('upstreams/sign-in', { upstream: 'notes', principal: 'ann', tenant: 'north' })).toBe(
    'refused',
  )
  expect(await rival('keys/rotate', { role: 'token' })).toBe('refused')
  for (const operation of ['tasks/refresh', 'tasks/collect'])
    expect([await rival(operation, { task }), await nightly(operation, { task })]).toEqual([
      'not-found',
      'refused',
    ])
  const { token } = await rival('tasks/open', work)
  expect(await by(token)('tasks/message', { to: task, text: 'Hello' })).toBe('not-found')
  const [north, south] = await Promise.all(
    ['billing', 'rival'].map((name) => gateway.token(credentials(name, work))),
  )
  expect(north.request).not.toBe(south.request)

  expect(await billing('tasks/open', { ...work, agent: 'reader' })).toBe('refused')
  expect(await billing('tasks/open', { ...work, principal: 'eve' })).toBe('refused')
  expect(await billing('upstreams/sign-in', { upstream: 'notes', principal: 'eve' })).toBe('refused')
  expect(await billing('tasks/refresh', { task })).toMatchObject({ task, request })
})

test('a derived token is stopped by whoever may launch the first of its chain', async () => {
  const gateway = await startGateway({ launchers })
  const { token } = await gateway.api(
    'tasks/open',
    { agent: 'ops', principal: 'ann' },
    launchers.billing.secret,
  )
  const child = await gateway.api('tasks/derive', { agent: 'reader' }, token)
  const stopBy = (name) =>
    gateway.api('stops/add', { kind: 'token', name: child.task }, launchers[name].secret)
  await expect(stopBy('nightly')).rejects.toThrow('may launch only')
  await stopBy('billing')
  expect(await gateway.verdict(child.token, 'notes__read')).toBe('stop')
  expect(gateway.upstream.calls).toEqual([])
})

test('a short or shared secret stops the start', async () => {
  await expect(startGateway({ launchers: { a: { secret: 'short' } } })).rejects.toThrow('32 or more')
  await expect(startGateway({ launchers: { a: launchers.rival, b: launchers.rival } })).rejects.toThrow(
    'Another launcher',
  )
})
