import { expect, test } from 'vitest'
import { button, consoleForFile, expectAccessible, page, press, see, seeNo, visit } from './browser.js'
import { DESK_POLICY, Desk } from './desk.js'

const desk = consoleForFile(new Desk())

const ALL_PINNED = 'Every tool is as it was pinned'

test('Changed tools follows, and a definition that changes while it is read must be read again', async () => {
  await visit('tools')
  await see(ALL_PINNED)
  desk.write('interlock.lock', desk.read('interlock.lock').replace('A tool of the desk.', 'An older tool.'))
  await desk.api('server/reload')
  await seeNo(ALL_PINNED)
  await button('Accept as shown').waitFor()

  await page.route('**/tools/changes', async (route) => {
    const [change] = await desk.api('tools/changes')
    await route.fulfill({ json: [{ ...change, digest: 'another' }] })
  })
  await see('It changed again')
  expect(await button('Accept as shown').count()).toBe(0)
  await page.unrouteAll({ behavior: 'wait' })
  await press('Accept as shown')
  await see(ALL_PINNED)
  await visit('activity')
  await see('approver:security-lead accepted changed tools')
})

test('Policy and Reach follow a reload, and Activity shows it', async () => {
  const withAgent = (name) =>
    desk.changePolicy({ agents: { ...DESK_POLICY.agents, [name]: { tools: ['desk.read'] } } })
  await visit('reach')
  await see('spare')
  await withAgent('newcomer')
  await see('newcomer')
  await visit('policy')
  await see('In force')
  await withAgent('latecomer')
  const { policy } = await desk.api('server/in-force')
  await page.locator('li', { hasText: policy }).getByText('In force').waitFor()
  await visit('activity')
  await see(`Policy ${policy} is in force`)
})

test('a request that is left open shows a later refusal, and a later stop', async () => {
  const ops = await desk.agent('ops')
  await visit(`requests/${ops.request}`)
  await see('Nothing was refused')
  await desk.heldMail({}, ops)
  await see('See the hold')
  await desk.json('stop', 'request', ops.request, '--reason', 'A drill.')
  await press('Release: this request')
  await button('Stop: this request').waitFor()
  expect((await ops.call('desk__read', { id: 'index' })).verdict).toBe('permit')
})

test("the operator's stop says who can release it, and is in Activity", async () => {
  await desk.json('stop', 'agent', 'spare', '--reason', 'It misbehaves.')
  await visit('agents')
  await see('Quarantined')
  await see('only the operator can release it: interlock unstop agent spare')
  expect(await button('Release').count()).toBe(0)
  await expectAccessible()
  await expect(desk.as('colleague', 'stops/remove', { kind: 'agent', name: 'spare' })).rejects.toThrow(
    'only the operator',
  )
  await desk.json('unstop', 'agent', 'spare')
  await seeNo('Quarantined')
  await visit('activity')
  await see('operator stopped the agent spare')
  await see('It misbehaves.')
})

test('Activity shows a repeat as one, and no argument as a recipient', async () => {
  const { client, call } = await desk.agent('ops')
  const payment = { name: 'desk__pay', arguments: { account: 'GB29NWBK60161331926819', amount: 5 } }
  for (const _ of [1, 2])
    await client.callTool({ ...payment, _meta: { 'interlock/idempotency-key': 'once' } })
  await call('desk__send', { to: 'team@example.com', bcc: 'hidden@elsewhere.example', body: 'Hi' })
  await visit('activity')
  await see('desk.pay was not run again')
  const rows = await page.locator('.receipts a').allInnerTexts()
  expect(rows.filter((row) => /^desk\.pay →/.test(row))).toHaveLength(desk.got('pay').length)
  expect(rows).toContain('desk.send → hidden@elsewhere.example and team@example.com')
  expect(rows.join()).not.toMatch(/\((?:amount|bcc)\)/)
})

test("an outage or a proxy's page gives a plain message, which goes when the server is back", async () => {
  const { hold } = await desk.heldMail()
  await visit(`holds/${hold}`)
  await button('Approve once').waitFor()
  await page.route('**/console/api/**', (route) =>
    route.fulfill({ status: 502, body: '<h1>Bad Gateway</h1>' }),
  )
  await see('Interlock does not answer: a proxy before it says 502.')
  await page.unrouteAll({ behavior: 'wait' })
  await seeNo('does not answer')

  await desk.stop('SIGKILL')
  await press('Approve once')
  await page.getByRole('region', { name: 'Decision' }).getByText('Interlock does not answer.').waitFor()
  await desk.serve()
  await seeNo('does not answer')
  await press('Approve once')
  await see('Approved.')
})
