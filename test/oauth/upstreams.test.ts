import { readdirSync, readFileSync, statSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { Cancellation } from '../../src/base/cancellation.js'
import { Permit } from '../../src/catalogue/permit.js'
import { Browser, startGateway, startProvider, startUpstream } from './support.js'

async function start(more) {
  const at = await startProvider()
  const upstream = await startUpstream(at)
  const gateway = await startGateway({}, { upstream, oauth: { ...at.client, scope: 'notes', ...more } })
  return { at, upstream, gateway }
}

function filesHolding(gateway, text) {
  const files = readdirSync(gateway.folder, { recursive: true }).map((name) => gateway.path(name))
  // Closing any descriptor of a lock file would release this process's lock on it.
  return files.filter(
    (file) => statSync(file).isFile() && !file.endsWith('server.lock') && readFileSync(file).includes(text),
  )
}

test("a shared upstream gets the gateway's own token, renewed as needed, and never the client's", async () => {
  const { at, upstream, gateway } = await start()
  const agent = await gateway.agent('ops')
  expect((await agent.call('notes__read', { name: 'token' })).text).toBe('I got [redacted].')
  const [{ token }] = upstream.calls

  await (await at.provider.ClientCredentials.find(token)).destroy()
  expect((await agent.call('notes__list')).text).toContain('401')
  expect((await agent.call('notes__read')).text).toBe('a note')
  expect(upstream.calls).toHaveLength(2)
  expect(new Set(upstream.authorizations)).toEqual(
    new Set(upstream.calls.map((call) => `Bearer ${call.token}`)),
  )
  expect(upstream.authorizations.join()).not.toContain(agent.token)
  expect(filesHolding(gateway, token)).toEqual([])

  at.tokenSeconds = 2
  await gateway.restart()
  expect(await gateway.verdict((await gateway.agent('ops')).token, 'notes__read')).toBe('permit')
  await sleep(2000)
  expect(await gateway.verdict((await gateway.agent('ops')).token, 'notes__read')).toBe('permit')
  expect(upstream.calls[3].token).not.toBe(upstream.calls[2].token)
})

test('each principal signs in once, and their calls go under their own account', async () => {
  const { at, upstream, gateway } = await start({
    per: 'principal',
    scope: ['openid', 'offline_access', 'notes'],
  })
  const call = (principal, tenant = 'default') =>
    gateway.parts.catalogue.call(new Permit('notes.read', { name: principal }, { tenant, principal }), {
      cancellation: new Cancellation(),
    })
  const wayForward = {
    status: 'unsent',
    reason: expect.stringContaining('interlock sign-in notes --principal'),
  }
  expect(await call('ann')).toEqual(wayForward)
  expect(upstream.authorizations).toEqual([])

  for (const principal of ['ann', 'bob']) {
    const { url } = await gateway.json('sign-in', 'notes', '--principal', principal)
    at.person = `${principal}@notes.example`
    expect((await new Browser().open(url)).text).toContain(principal)
    expect((await new Browser().agreeAt(url)).text).toContain('Signed in to notes')
    expect((await new Browser().open(url)).status).toBe(404)
  }
  const accepted = await gateway.run('accept', '--yes')
  expect(accepted, accepted.stderr).toMatchObject({ code: 0 })
  await gateway.restart()
  await Promise.all([call('ann'), call('bob')])
  expect(upstream.calls.map(({ name, account }) => [name, account]).sort()).toEqual([
    ['ann', 'ann@notes.example'],
    ['bob', 'bob@notes.example'],
  ])
  expect([await call('eve'), await call('ann', 'south')]).toEqual([wayForward, wayForward])

  const [bob, eve] = [
    await gateway.agent('ops', { principal: 'bob' }),
    await gateway.agent('ops', { principal: 'eve' }),
  ]
  expect((await bob.call('notes__read', { name: 'token' })).text).toBe('I got [redacted].')
  expect((await eve.call('notes__read')).text).toContain('interlock sign-in notes')
  expect(upstream.calls.slice(2)).toMatchObject([{ account: 'bob@notes.example' }])
  expect(upstream.authorizations.join()).not.toContain(bob.token)

  const { token } = upstream.calls.find(({ name }) => name === 'ann')
  const holders = filesHolding(gateway, token)
  expect(holders).toEqual([expect.stringMatching(/credentials.upstreams/)])
  if (process.platform !== 'win32') expect(statSync(holders[0]).mode & 0o777).toBe(0o600)

  await (await at.provider.AccessToken.find(token)).destroy()
  expect((await call('ann')).status).toBe('unsent')
  const afterRefresh = await Promise.all([call('ann'), call('ann'), call('ann')])
  expect(afterRefresh.map(({ status }) => status)).toEqual(['answered', 'answered', 'answered'])
  expect(upstream.calls.at(-1).account).toBe('ann@notes.example')

  const renewed = await at.provider.AccessToken.find(upstream.calls.at(-1).token)
  await Promise.all([renewed.destroy(), at.provider.RefreshToken.revokeByGrantId(renewed.grantId)])
  await call('ann')
  expect(await call('ann')).toEqual(wayForward)
  expect(gateway.logged.join()).not.toContain(token)

  const { url } = await gateway.api('upstreams/sign-in', { upstream: 'notes', principal: 'ann' })
  await gateway.clock.advance(3_600_000)
  expect((await new Browser().open(url)).status).toBe(404)
})
