import { generateKeyPairSync, sign } from 'node:crypto'
import { text } from 'node:stream/consumers'
import { exportJWK, generateKeyPair, SignJWT } from 'jose'
import { expect, onTestFinished, test } from 'vitest'
import { voteStatement } from '../../src/authority/statements.js'
import { Deployment } from '../../src/deployment/deployment.js'
import { publicTextOf } from '../../src/receipts/checkpoint.js'
import { serve } from '../../src/server/serve.js'
import { httpServer } from '../../src/upstreams/testing/harness.js'

import { Project, scriptedServer } from '../support/project.js'
import { Browser, startProvider } from './support.js'

async function start(signIn, approval = {}) {
  const project = new Project({
    'bank.json': JSON.stringify([{ name: 'pay', inputSchema: { type: 'object' } }]),
    'interlock.yaml': { upstreams: { bank: scriptedServer('bank') }, holds: { wait: '0s' }, signIn },
    'policy.yaml': {
      builtins: { 'untrusted-steering': 'off' },
      agents: { clerk: { tools: ['bank.pay'] } },
      approvers: {
        finance: { may: ['payments'], group: 'finance-team' },
        board: { may: ['payments'], group: 'board' },
        lead: { may: ['payments'], email: 'lead@example.com' },
      },
      tools: { 'bank.pay': { does: 'pay', returns: { trusted: 'all' } } },
      rules: { payments: { says: 'Ask.', steps: { pay: { does: 'pay' } }, verdict: 'approve', approval } },
    },
  })
  const serving = await serve(new Deployment(project.path('interlock.yaml')), { port: 0, log: () => {} })
  project.url = serving.url
  onTestFinished(() => serving.close().then(() => project.close()))
  return project
}

/** Signs in to the console as its page does. Undefined for a person who is no approver. */
async function signIn({ url }) {
  const browser = Object.assign(new Browser(), { stopsAt: '/console/' })
  const landed = await browser.open(`${url}/console/openid`)
  const [, link] = (landed.url?.hash ?? `refused: ${landed.text}`).split('#link=')
  if (!link) return undefined
  const post = (path, body, headers) =>
    fetch(`${url}/console/${path}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headers },
      body: JSON.stringify(body),
    })
  const opened = await post('sign-in', { link })
  const session = {
    cookie: opened.headers.get('set-cookie').split(';')[0],
    'interlock-proof': (await opened.json()).proof,
  }
  const ask = async (name, input = {}) => (await post(`api/${name}`, input, session)).json()
  const { privateKey, publicKey } = generateKeyPairSync('ed25519')
  const key = publicTextOf(publicKey)
  await ask('keys/enrol', { key })
  const approve = async (hold) => {
    const { approver, shown } = await ask('holds/statement', { hold })
    const signature = sign(null, Buffer.from(voteStatement(approver, shown, 'approve')), privateKey).toString(
      'base64',
    )
    const { state, error } = await ask('holds/decide', {
      hold,
      verdict: 'approve',
      signed: { key, signature },
    })
    return state ?? error.message
  }
  return { ask, approve, name: (await ask('console/status')).name }
}

test('members of a group approve with its authority, each once, and never their own request', async () => {
  const at = await startProvider()
  const project = await start(at.client, { quorum: 2, independent: true })
  const as = (person, ...groups) => Object.assign(at, { person, groups }) && signIn(project)
  const clerk = await project.agent('clerk', { principal: 'asker@example.com' })
  const { hold } = await clerk.call('bank__pay')

  expect(await as('intern@example.com', 'everyone')).toBeUndefined()
  expect(await (await as('asker@example.com', 'finance-team')).approve(hold)).toContain('their own request')
  const first = await as('first@example.com', 'everyone', 'finance-team')
  expect([first.name, await first.approve(hold)]).toEqual(['finance/first@example.com', 'pending'])
  expect(await (await as('First@example.com', 'board')).approve(hold)).toContain('needs another approver')
  await expect(project.vote(hold, 'finance')).rejects.toThrow('needs another approver')
  expect((await first.ask('holds/delegate', { to: 'lead', for: '1d' })).error.message).toContain(
    'cannot be lent',
  )
  await clerk.call('bank__pay')
  expect(project.received()).toEqual([])

  expect(await (await as('second@example.com', 'finance-team', 'board')).approve(hold)).toBe('approved')
  await clerk.call('bank__pay')
  expect(project.received()).toHaveLength(1)
  project.write('keys.txt', (await project.run('keys')).stdout)
  await project.run('export', 'log')
  expect(await project.run('verify', 'log', '--keys', 'keys.txt', '--replay')).toMatchObject({ code: 0 })
})

/** A provider that compares Basic credentials as they arrive, and puts these claims in its ID token. */
async function standIn(client, claims) {
  const { privateKey, publicKey } = await generateKeyPair('RS256')
  let nonce
  const { spec } = await httpServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, issuer)
    const json = (value, status = 200) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value))
    if (pathname === '/keys') return json({ keys: [await exportJWK(publicKey)] })
    if (pathname === '/authorize') {
      if (searchParams.get('scope') !== 'openid email') return json({ error: 'invalid_scope' }, 400)
      nonce = searchParams.get('nonce')
      const location = `${searchParams.get('redirect_uri')}?code=once&state=${searchParams.get('state')}`
      return response.writeHead(302, { location }).end()
    }
    if (pathname !== '/token') {
      const endpoints = { authorization_endpoint: `${issuer}/authorize`, token_endpoint: `${issuer}/token` }
      return json({ issuer, ...endpoints, jwks_uri: `${issuer}/keys`, scopes_supported: ['openid', 'email'] })
    }
    await text(request)
    if (request.headers.authorization !== `Basic ${btoa(`${client.clientId}:${client.clientSecret}`)}`)
      return json({ error: 'invalid_client' }, 401)
    const idToken = new SignJWT({ iss: issuer, aud: client.clientId, sub: '1', nonce, ...claims })
    const signed = await idToken
      .setProtectedHeader({ alg: 'RS256' })
      .setIssuedAt()
      .setExpirationTime('5m')
      .sign(privateKey)
    return json({ access_token: 'unused', token_type: 'Bearer', id_token: signed })
  })
  const issuer = new URL(spec.url).origin
  return { ...client, issuer }
}

const GOOGLE = { clientId: '1234-abc.apps.googleusercontent.com', clientSecret: 'GOCSPX-made_up-for.tests' }
const ENTRA = {
  clientId: '00000000-0000-4000-8000-000000000000',
  clientSecret: 'made8Q~up_for.tests-',
  groupsClaim: 'roles',
}
const LEAD = { email: 'lead@example.com' }

test.each([
  ['Google', GOOGLE, { ...LEAD, email_verified: true }, 'lead'],
  ['Entra ID', ENTRA, { ...LEAD, xms_edov: true }, 'lead'],
  [
    'Entra ID, with a role',
    ENTRA,
    { email: 'member@example.com', xms_edov: true, roles: ['board'] },
    'board/member@example.com',
  ],
  [
    'Entra ID, at a domain that the tenant does not own',
    ENTRA,
    { ...LEAD, xms_edov: false, roles: ['board'] },
    undefined,
  ],
  ['a provider that verifies no address', ENTRA, LEAD, undefined],
])('signing in with %s', async (_, client, claims, name) => {
  const project = await start(await standIn(client, claims))
  expect((await signIn(project))?.name).toBe(name)
})
