import { expect, test, vi } from 'vitest'
import { fetchPublic } from '../../src/server/oauth/public-fetch.js'
import { Browser, REDIRECT, register, startSignIn } from './support.js'

// The real one reaches only public addresses, and a test has none.
vi.mock('../../src/server/oauth/public-fetch.js')

test('a client that is named by its published description signs in without registering', async () => {
  const { gateway, signIn } = await startSignIn()
  const client_id = 'https://app.example/client.json'
  const steps = await register(gateway)
  const open = (more) => new Browser().open(steps.address({ client_id, ...more }))
  fetchPublic.mockResolvedValue(JSON.stringify({ client_id, client_name: 'App', redirect_uris: [REDIRECT] }))

  expect((await open()).text).toContain('as app.example describes it')
  const granted = await steps.redeem(await steps.code({ client_id }), { client_id })
  expect(await gateway.verdict(granted.access_token, 'notes__read')).toBe('permit')
  expect((await open({ redirect_uri: 'https://app.example/other' })).status).toBe(400)
  expect((await open({ client_id: 'https://other.example/client.json' })).text).toContain('its own address')

  await gateway.restart({ signIn: { ...signIn, clientDocuments: false } })
  fetchPublic.mockClear()
  expect((await open()).status).toBe(400)
  expect(fetchPublic).not.toHaveBeenCalled()
})
