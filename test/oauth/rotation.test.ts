import { createPrivateKey } from 'node:crypto'
import { rmSync } from 'node:fs'
import { decodeJwt, decodeProtectedHeader, SignJWT } from 'jose'
import { expect, test } from 'vitest'
import { Exported } from '../receipts/logs.js'
import { startGateway } from './support.js'

const DAY_MS = 86_400_000
const open = async (gateway) =>
  (await gateway.api('tasks/open', { agent: 'ops', principal: 'ann', ttl: '1d' })).token
const published = async ({ url }) =>
  (await (await fetch(`${url}/oauth/jwks`)).json()).keys.map(({ kid }) => kid)

test('earlier tokens outlive a rotation, and their key does not outlive them', async () => {
  const gateway = await startGateway()
  const before = await open(gateway)
  const leaked = await new SignJWT({ ...decodeJwt(before), exp: decodeJwt(before).exp + DAY_MS })
    .setProtectedHeader(decodeProtectedHeader(before))
    .sign(createPrivateKey(gateway.read('.interlock/keys/token/000001.pem')))
  const { key, retired } = await gateway.json('rotate', 'token')
  expect(decodeProtectedHeader(await open(gateway)).kid).toBe(key)
  await gateway.restart()
  await gateway.clock.advance(DAY_MS - 1000)
  expect(await gateway.verdict(before, 'notes__read')).toBe('permit')
  expect(await gateway.statusWith(leaked)).toBe('accepted')
  expect(await published(gateway)).toEqual([retired, key])

  const next = await gateway.api('keys/rotate', { role: 'token' })
  await gateway.clock.advance(2000)
  expect(await gateway.statusWith(leaked)).toBe('refused')
  expect(await published(gateway)).toEqual([key, next.key])
})

test('revoking ends every earlier key at once, and for good', async () => {
  const gateway = await startGateway()
  const tokens = [await open(gateway)]
  await gateway.api('keys/rotate', { role: 'token' })
  tokens.push(await open(gateway))
  const statuses = () => Promise.all(tokens.map(gateway.statusWith))
  expect(await statuses()).toEqual(['accepted', 'accepted'])
  await gateway.json('rotate', 'token', '--revoke')
  tokens.push(await open(gateway))
  expect(await statuses()).toEqual(['refused', 'refused', 'accepted'])
  await gateway.restart()
  expect(await statuses()).toEqual(['refused', 'refused', 'accepted'])
})

test('a rotation makes a new key after an old one was deleted', async () => {
  const gateway = await startGateway()
  await gateway.api('keys/rotate', { role: 'token' })
  rmSync(gateway.path('.interlock/keys/token/000001.pem'))
  await gateway.restart()
  const leaked = await open(gateway)
  await gateway.api('keys/rotate', { role: 'token', revoke: true })
  await gateway.restart()
  expect(await gateway.statusWith(leaked)).toBe('refused')
})

test("the decider's new key seals the next receipts, and the old one is kept", async () => {
  const gateway = await startGateway()
  const { key, retired } = await gateway.api('keys/rotate', { role: 'decider' })
  await open(gateway)
  const sealers = gateway.parts.store.receipts({ limit: 99 }).flatMap(({ seal }) => seal?.key ?? [])
  expect([...new Set(sealers)]).toEqual([retired, key])
  expect(gateway.parts.keys.decider.keys.map(({ id }) => id)).toEqual([retired, key])
  await expect(gateway.api('keys/rotate', { role: 'decider', revoke: true })).rejects.toThrow(
    'cannot be revoked',
  )
})

test('each rotation has a receipt, even one that a crash cut short, and the whole log verifies', async () => {
  const gateway = await startGateway()
  await gateway.verdict(await open(gateway), 'notes__read')
  const byApi = await gateway.api('keys/rotate', { role: 'decider' })
  const byCommand = await gateway.json('rotate', 'token')
  const revoked = await gateway.json('rotate', 'token', '--revoke')
  const cutShort = gateway.parts.keys.decider.rotate().id
  await gateway.restart()
  await gateway.verdict(await open(gateway), 'notes__read')

  const exported = await Exported.of({ parts: gateway.parts, project: gateway })
  expect(exported.receipts.filter(({ kind }) => kind === 'rotation')).toMatchObject([
    { ...byApi, by: 'operator' },
    ...[byCommand, revoked].map((each) => ({ ...each, endsAt: Date.parse(each.endsAt) })),
    { role: 'decider', key: cutShort, retired: byApi.key, by: 'interlock:start' },
  ])
  gateway.write('keys.txt', (await gateway.run('keys')).stdout)
  expect(await gateway.json('verify', 'export', '--keys', 'keys.txt', '--replay')).toMatchObject({
    ok: true,
    replay: { replayed: 2 },
  })
})
