import { allowInsecureRequests, discovery, None, tokenRevocation } from 'openid-client'
import { expect, onTestFinished, test } from 'vitest'
import { REVOCATIONS } from '../../src/server/admission.js'
import { Exported } from '../receipts/logs.js'
import { approvalsStage, MINUTE_MS, PAYMENT } from '../support/approvals.js'
import { settle } from '../support/stage.js'
import { register, secret, startGateway, startSignIn } from './support.js'

const WORK = { agent: 'ops', principal: 'ann' }

async function revoke({ url }, fields) {
  const response = await fetch(`${url}/oauth/revoke`, { method: 'POST', body: new URLSearchParams(fields) })
  return { status: response.status, ...(await response.json()) }
}

test('a stock client finds the endpoint and ends its sign-in, and the others carry on', async () => {
  const { gateway } = await startSignIn()
  const [client, other] = [await register(gateway), await register(gateway, { client_name: 'Other' })]
  const [mine, theirs] = [await client.signIn(), await other.signIn()]
  const token = mine.refresh_token
  expect(await revoke(gateway, { token, client_id: other.client_id })).toMatchObject({
    error: 'invalid_grant',
  })
  expect(await gateway.statusWith(mine.access_token)).toBe('accepted')

  const options = { algorithm: 'oauth2', execute: [allowInsecureRequests] }
  const found = await discovery(new URL(gateway.url), client.client_id, undefined, None(), options)
  await tokenRevocation(found, token, { token_type_hint: 'access_token' })
  expect(await client.refresh(mine)).toMatchObject({ error: 'invalid_grant' })
  await expect(gateway.verdict(mine.access_token, 'notes__read')).rejects.toThrow()
  expect(gateway.upstream.calls).toEqual([])
  await gateway.verdict((await other.refresh(theirs)).access_token, 'notes__read')
  expect(gateway.upstream.calls).toHaveLength(1)
})

test('a second use of a refresh token ends the access token that the first one got', async () => {
  const { gateway } = await startSignIn()
  const client = await register(gateway)
  const first = await client.signIn()
  const { access_token } = await client.refresh(first)
  await client.refresh(first)
  expect(await gateway.statusWith(access_token)).toBe('refused')
})

test('an access token ends with what was derived from it, for as long as it would have lasted', async () => {
  const gateway = await startGateway()
  const root = await gateway.api('tasks/open', { ...WORK, ttl: '1d' })
  const derive = ({ token }) => gateway.api('tasks/derive', { agent: 'ops', ttl: '1d' }, token)
  const child = await derive(root)
  const tokens = [root, child, await derive(child)].map(({ token }) => token)
  const statuses = () => Promise.all(tokens.map(gateway.statusWith))
  expect(await revoke(gateway, { token: child.token })).toEqual({ status: 200 })
  expect(await statuses()).toEqual(['accepted', 'refused', 'refused'])

  await gateway.restart()
  await gateway.clock.advance(23 * 60 * MINUTE_MS)
  await revoke(gateway, { token: (await gateway.api('tasks/open', WORK)).token })
  expect(await statuses()).toEqual(['accepted', 'refused', 'refused'])
  const { token } = await gateway.api('tasks/refresh', { task: child.task })
  expect(await gateway.verdict(token, 'notes__read')).toBe('permit')
  const exported = await Exported.of({ parts: gateway.parts, project: gateway })
  expect(exported.receipts.find(({ kind }) => kind === 'revocation')).toMatchObject({ task: child.task })
  expect(exported.replay()).toMatchObject({ replayed: 1 })
})

test('an invalid token is no error, and a wrong client or a flood revokes nothing', async () => {
  const launchers = { rival: { secret: secret(), tenant: 'south' } }
  const gateway = await startGateway({ launchers })
  const { token } = await gateway.api('tasks/open', WORK)
  for (const invalid of ['nonsense', 'a.b', `${token}x`])
    expect(await revoke(gateway, { token: invalid, token_type_hint: 'unheard-of' })).toEqual({ status: 200 })
  expect(await revoke(gateway, {})).toMatchObject({ status: 400, error: 'invalid_request' })
  const as = (client_secret) => revoke(gateway, { token, client_id: 'rival', client_secret })
  expect(await as(secret())).toMatchObject({ status: 401, error: 'invalid_client' })
  expect(await as(launchers.rival.secret)).toMatchObject({ status: 400, error: 'invalid_request' })

  const { atOnce } = REVOCATIONS
  onTestFinished(() => void Object.assign(REVOCATIONS, { atOnce }))
  REVOCATIONS.atOnce = 1
  await revoke(gateway, { token: (await gateway.api('tasks/derive', { agent: 'ops' }, token)).token })
  expect((await revoke(gateway, { token })).status).toBe(503)
  expect(await gateway.statusWith(token)).toBe('accepted')
})

test('a token that is revoked after it was authenticated neither runs a held call nor derives', async () => {
  const { stage, ops } = await approvalsStage()
  const waiting = ops.call('bank.pay', PAYMENT, { waitMs: MINUTE_MS })
  await settle()
  await stage.transact(({ revocations }) => revocations.add(ops.scope, 'test'))
  await stage.vote(stage.parts.holds.open()[0].id, 'lead')
  expect(await waiting).toMatchObject({ verdict: 'deny', rule: 'token' })
  expect(stage.received).toEqual([])
  await expect(stage.transact(({ tasks }) => tasks.derive(ops.scope, { agent: 'ops' }))).rejects.toThrow(
    'revoked',
  )
})
