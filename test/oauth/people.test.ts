import * as sdk2 from '@modelcontextprotocol/client'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { expect, onTestFinished, test } from 'vitest'
import { httpServer } from '../../src/upstreams/testing/harness.js'
import { Browser, POLICY, REDIRECT, register, secret, startGateway, startSignIn } from './support.js'

const MINUTE_MS = 60_000
const INVALID_GRANT = { status: 400, error: 'invalid_grant' }

function memoryProvider() {
  const kept = { redirects: 0 }
  const slot = (read, save) => ({
    [read]: () => kept[read],
    [save]: (value) => {
      kept[read] = value
    },
  })
  return {
    kept,
    redirectUrl: REDIRECT,
    clientMetadata: { client_name: 'Stock client', redirect_uris: [REDIRECT] },
    ...slot('clientInformation', 'saveClientInformation'),
    ...slot('tokens', 'saveTokens'),
    ...slot('codeVerifier', 'saveCodeVerifier'),
    ...slot('discoveryState', 'saveDiscoveryState'),
    async redirectToAuthorization(url) {
      kept.redirects++
      kept.answer = await new Browser().agreeAt(url)
    },
  }
}

test.for([
  ['1.x', { Client, StreamableHTTPClientTransport }, ({ code }) => code],
  ['2.x', sdk2, ({ url }) => url.searchParams],
])('the official client %s signs in, calls a tool, and refreshes by itself', async ([, sdk, resultOf]) => {
  const { gateway } = await startSignIn()
  const authProvider = memoryProvider()
  const transport = () =>
    new sdk.StreamableHTTPClientTransport(new URL(`${gateway.url}/mcp`), { authProvider })
  const newClient = () => new sdk.Client({ name: 'stock', version: '1' })
  const first = transport()
  await expect(newClient().connect(first)).rejects.toThrow(/unauthorized/i)
  await first.finishAuth(resultOf(authProvider.kept.answer))

  const client = newClient()
  onTestFinished(() => client.close())
  await client.connect(transport())
  const read = () => client.callTool({ name: 'notes__read', arguments: {} })
  expect((await read()).content[0].text).toBe('a note')
  await gateway.clock.advance(11 * MINUTE_MS)
  expect((await read()).content[0].text).toBe('a note')

  expect(authProvider.kept.redirects).toBe(1)
  expect(gateway.upstream.calls).toHaveLength(2)
  expect(new Set(gateway.upstream.authorizations)).toEqual(new Set([undefined]))
  const decisions = gateway.parts.store.receipts({ kind: 'decision', principal: 'dev@example.com', limit: 9 })
  expect(decisions).toHaveLength(2)
})

test('neither refreshing, a narrower scope, another client nor a new policy sheds the budget', async () => {
  const { gateway, at } = await startSignIn()
  const client = await register(gateway)
  const first = await client.signIn()
  const narrow = await client.signIn({ scope: 'notes.read openid' })
  expect(narrow.scope).toBe('notes.read')
  expect(await client.refresh(narrow, { scope: 'notes.list' })).toMatchObject({ error: 'invalid_scope' })
  expect(await gateway.verdict(narrow.access_token, 'notes__read')).toBe('permit')
  gateway.write('policy.yaml', { ...POLICY, values: { edited: true } })
  await gateway.restart()
  at.person = 'Dev@Example.com'
  const tokens = [
    await client.refresh(first),
    await client.refresh(narrow),
    first,
    await (await register(gateway)).signIn(),
  ]
  const verdicts = []
  for (const { access_token } of tokens) verdicts.push(await gateway.verdict(access_token, 'notes__read'))
  expect(verdicts).toEqual(['permit', 'permit', 'budget', 'budget'])
  expect(new Set(tokens.map(({ request }) => request)).size).toBe(1)
  expect(gateway.upstream.calls).toHaveLength(3)
})

test('a stop on a token binds every refresh, whatever its tools, the policy or the request', async () => {
  const { gateway } = await startSignIn()
  const client = await register(gateway)
  const first = await client.refresh(await client.signIn(), { scope: 'notes.read' })
  gateway.write('policy.yaml', { ...POLICY, values: { edited: true } })
  await gateway.restart()
  const second = await client.refresh(first, { scope: 'notes.read' })
  expect(await gateway.verdict(second.access_token, 'notes__list')).toBe('scope')
  await gateway.json('stop', 'token', first.access_token)

  expect(await gateway.verdict(second.access_token, 'notes__read')).toBe('stop')
  for (const scope of ['notes.read', 'notes.list', undefined])
    expect(await client.refresh(second, { scope })).toMatchObject(INVALID_GRANT)
  expect(await client.signIn({ scope: 'notes.read' })).toMatchObject(INVALID_GRANT)
  await gateway.api('rolling/new', { principal: 'dev@example.com' })
  expect(await client.refresh(second)).toMatchObject(INVALID_GRANT)
  expect(gateway.upstream.calls).toEqual([])

  await gateway.api('stops/remove', { kind: 'token', name: first.task })
  await gateway.verdict((await client.refresh(second)).access_token, 'notes__read')
  expect(gateway.upstream.calls).toHaveLength(1)
})

test('a code works once, for a minute, for its client, verifier, address and resource', async () => {
  const { gateway } = await startSignIn()
  const [client, other] = [await register(gateway), await register(gateway, { client_name: 'Other' })]
  for (const wrong of [
    { code_verifier: secret() },
    { client_id: other.client_id },
    { redirect_uri: `${REDIRECT}2` },
  ]) {
    const code = await client.code()
    expect(await client.redeem(code, wrong)).toMatchObject(INVALID_GRANT)
    expect(await client.redeem(code)).toMatchObject(INVALID_GRANT)
  }
  const code = await client.code()
  expect(await client.redeem(code, { resource: 'https://other.example/mcp' })).toMatchObject({
    error: 'invalid_target',
  })
  const granted = await client.redeem(code)
  expect(granted.status).toBe(200)
  expect(await client.redeem(code)).toMatchObject(INVALID_GRANT)
  expect(await client.refresh(granted)).toMatchObject(INVALID_GRANT)

  const late = await client.code()
  await gateway.clock.advance(MINUTE_MS)
  expect(await client.redeem(late)).toMatchObject(INVALID_GRANT)
})

test('a sign-in ends on reuse of a refresh token, with time, and with the permission to sign in', async () => {
  const { gateway, signIn } = await startSignIn({ lasts: '1h' })
  const client = await register(gateway)
  const first = await client.signIn()
  expect(await client.refresh(first, { client_id: 'other' })).toMatchObject(INVALID_GRANT)
  const second = await client.refresh(first)
  const kept = JSON.stringify(gateway.parts.store.documents('sign-in').list('dev@example.com'))
  expect(kept).toContain('latest')
  for (const half of second.refresh_token.split('.')) expect(kept).not.toContain(half)
  expect(await client.refresh(first)).toMatchObject(INVALID_GRANT)
  expect(await client.refresh(second)).toMatchObject(INVALID_GRANT)

  const ageing = await client.signIn()
  await gateway.clock.advance(59 * MINUTE_MS)
  const old = await client.refresh(ageing)
  expect(old.status).toBe(200)
  const other = await client.signIn()
  await gateway.clock.advance(MINUTE_MS)
  expect(await client.refresh(old)).toMatchObject(INVALID_GRANT)
  expect(await gateway.verdict(other.access_token, 'notes__read')).toBe('permit')

  const last = await client.signIn()
  await gateway.restart({ signIn: { ...signIn, allow: 'guest@partner.example' } })
  expect(await client.refresh(last)).toMatchObject(INVALID_GRANT)
})

test('only listed people with a verified address get a code', async () => {
  const { gateway, at, signIn } = await startSignIn()
  const client = await register(gateway)
  const tryAs = (person) => Object.assign(at, { person }) && new Browser().agreeAt(client.address())
  expect(await tryAs('guest@partner.example')).toMatchObject({
    code: expect.any(String),
    state: 'mine',
    iss: gateway.url,
  })
  for (const person of [
    'x@partner.example',
    'x@sub.example.com',
    'x@notexample.com',
    'x@example.com@y.example',
    'example.com',
  ])
    expect(await tryAs(person)).toMatchObject({
      status: 403,
      text: expect.stringContaining('may not sign in'),
    })
  at.isVerified = false
  expect(await tryAs('dev@example.com')).toMatchObject({
    status: 403,
    text: expect.stringContaining('no verified'),
  })
  await expect(startGateway({ signIn: { ...signIn, allow: [] } })).rejects.toThrow(/who may sign in/i)
})

test('a faulty request ends on a page, and never at its redirect address', async () => {
  const { gateway } = await startSignIn()
  const client = await register(gateway, { redirect_uris: [REDIRECT, 'https://app.example/back'] })
  const statusOf = async (more) => (await fetch(client.address(more), { redirect: 'manual' })).status
  for (const redirect_uri of ['http://127.0.0.1:5555/back', 'https://app.example/back'])
    expect(await statusOf({ redirect_uri })).toBe(200)
  const foreign = [
    ...[
      'https://other.example/back',
      'https://app.example:8443/back',
      'https://app.example/back/',
      `${REDIRECT}?x`,
    ],
    ...['http://127.0.0.1:1@other.example/back', 'http://localhost/back', `${REDIRECT}#x`, 'nonsense'],
  ]
  const forged = Buffer.from(JSON.stringify({ redirect_uris: [REDIRECT] })).toString('base64url')
  for (const more of [
    ...foreign.map((redirect_uri) => ({ redirect_uri })),
    { code_challenge_method: 'plain' },
    { code_challenge: undefined },
    { response_type: 'token' },
    { resource: 'https://other.example/mcp' },
    { client_id: `${forged}.${client.client_id.split('.')[1]}` },
  ])
    expect(await statusOf(more), JSON.stringify(more)).toBe(400)
  for (const address of ['javascript:alert(1)', 'http://app.example/back'])
    expect((await register(gateway, { redirect_uris: [address] })).error).toBe('invalid_redirect_uri')
})

test('the consent page shows text as text, and only its own browser can answer it, once', async () => {
  const { gateway } = await startSignIn()
  const client = await register(gateway, { client_name: '<script>x</script>\u202e' })
  const [browser, other] = [new Browser(), new Browser()]
  const page = await browser.open(client.address())
  expect(page.text).toContain('&#60;script&#62;x&#60;/script&#62;\\u{202e}')
  expect(page.text).toContain('<strong>127.0.0.1</strong>')
  expect(page.headers.get('content-security-policy')).toMatch(/default-src 'none'.*frame-ancestors 'none'/)
  expect((await other.submit(page)).status).toBe(403)
  await other.open(client.address())
  expect((await other.submit(page)).status).toBe(403)
  expect(await browser.submit(page, 'deny')).toMatchObject({
    error: 'access_denied',
    state: 'mine',
    iss: gateway.url,
  })
  expect((await browser.submit(page)).status).toBe(403)

  browser.stopsAt = '/oauth/callback'
  const { url: callback } = await browser.agreeAt(client.address())
  browser.stopsAt = '/back'
  expect((await other.open(callback)).status).toBe(403)
  expect((await browser.open(callback)).code).toBeDefined()
  expect((await browser.open(callback)).status).toBe(403)
})

test("a client's description is not fetched from this machine", async () => {
  const { gateway } = await startSignIn()
  const client = await register(gateway)
  const { server } = await httpServer(() => {})
  let connections = 0
  server.on('connection', () => connections++)
  for (const host of ['127.0.0.1', 'localhost', '[::ffff:7f00:1]']) {
    const client_id = `https://${host}:${server.address().port}/client.json`
    expect((await new Browser().open(client.address({ client_id }))).text).toContain('not public')
  }
  expect(connections).toBe(0)
})
