import { expect, test } from 'vitest'
import { approvalsStage, MINUTE_MS, PAYMENT } from '../support/approvals.js'
import { apiOf } from '../support/desktop.js'
import { Stage } from '../support/stage.js'

const YEAR_MS = 365 * 86_400_000

test('the stop after a denial is committed with the denial', async () => {
  let commitsLeft = Infinity
  const wrapStore = (store) => {
    const transact = store.transact.bind(store)
    const failing = (...work) =>
      commitsLeft-- > 0 ? transact(...work) : Promise.reject(new Error('Disk full.'))
    return Object.assign(store, { transact: failing })
  }
  const never = { says: 'Never.', steps: { pay: { does: 'pay' } }, verdict: 'forbid', onDeny: 'end-request' }
  const stage = await Stage.open({
    wrapStore,
    policy: {
      builtins: { 'untrusted-steering': 'off' },
      agents: { clerk: { tools: ['bank.pay', 'bank.balance'] } },
      tools: { 'bank.pay': { does: 'pay' }, 'bank.balance': { does: 'read' } },
      rules: { never },
    },
  })
  const clerk = await stage.agent('clerk')
  commitsLeft = 1
  await clerk.call('bank.pay')
  commitsLeft = Infinity
  expect(await clerk.call('bank.balance')).toMatchObject({ rule: 'stop' })
  expect(stage.received).toEqual([])
})

test.each(['request', 'token'])("a stop on a %s is its tenant's, and no other sees it", async (kind) => {
  const { stage, ops, as } = await approvalsStage()
  const name = kind === 'request' ? ops.scope.request : ops.scope.task
  await apiOf(stage)('operator', 'stops/add', { kind, name, reason: 'An inquiry.' })
  expect(await as('stranger', 'stops/list')).toEqual([])
  expect(await as('lead', 'stops/list')).toMatchObject([{ name, tenant: 'default' }])
})

test('after a clock that was a year ahead, tokens and holds still expire, across restarts too', async () => {
  const { stage, stateOf } = await approvalsStage()
  const correctTime = stage.clock.time
  stage.clock.time += YEAR_MS
  await (await stage.agent('ops')).call('web.read')
  stage.clock.time = correctTime
  await stage.restart()

  const { scope, call } = await stage.agent('ops', { ttlMs: 10 * MINUTE_MS })
  const { hold } = await call('bank.pay', PAYMENT)
  stage.clock.time += 9 * MINUTE_MS
  await stage.restart()
  expect(await stage.actAs(scope).verdict('web.read')).toBe('permit')
  stage.clock.time += 2 * MINUTE_MS
  await stage.restart()
  expect(await stage.actAs(scope).call('web.read')).toMatchObject({ rule: 'token' })
  await stage.clock.advance(stage.parts.holds.expiresMs)
  expect(stateOf(hold)).toBe('expired')
  expect((await stage.project.run('doctor')).stdout).toMatch(/Clock.*ahead of this machine's clock/s)
})

test('a clock that was set back and then corrected leaves no trace in later receipts', async () => {
  const { stage, ops } = await approvalsStage()
  stage.clock.time -= YEAR_MS
  await ops.call('web.read')
  stage.clock.time += YEAR_MS + MINUTE_MS
  await stage.restart()
  expect(stage.parts.ledger.now()).toBe(stage.clock.time)
})
