import { afterAll, beforeEach, expect, test, vi } from 'vitest'
import { Fleet, POLICY } from '../support/fleet.mjs'
import { postgresForFile } from '../support/postgres.js'

const pay = { does: 'write', inert: ['id', 'try'] }
const tools = { ...POLICY.tools, 'own.pay': pay, 'hasty.pay': pay }
const once = {
  says: 'Each is paid once.',
  scope: 'tenant',
  steps: { earlier: { tool: 'own.pay', when: 'earlier.status != "error"' }, pay: { tool: 'own.pay' } },
  order: [['earlier', 'pay']],
  same: [['earlier.args.id', 'pay.args.id']],
  verdict: 'forbid',
}
const never = { says: 'Never.', steps: { it: { tool: 't.risky' } }, verdict: 'forbid', onDeny: 'end-request' }
const policy = {
  ...{ labels: POLICY.labels, tools, agents: { worker: { tools: Object.keys(tools) } } },
  ...{ builtins: { 'untrusted-steering': 'off' }, rules: { once, never } },
}
const upstreams = { own: { local: true }, hasty: { local: true, timeout: '2s' } }

const postgres = postgresForFile()
const fleet = new Fleet()
let store
let started

beforeEach(() => {
  started ??= (async () => {
    store = await postgres.newDatabase()
    await (await fleet.configure(true, { upstreams }, policy)).start(0, store)
    await fleet.start(1, store)
  })()
  return started
})
afterAll(() => fleet.close())

const calls = (node, { token }, name, body) => fleet.post(node, `/calls/${name}`, token, body)
const outcomeOf = async (call) =>
  (await fleet.api(0, 'receipts/list', { afterSeq: call })).find((each) => each.call === call)?.status

test('the stop after a denial on one node binds the other', async () => {
  const task = await fleet.open(0, 'stopped')
  expect(await fleet.call(0, task, 'risky', { id: 'stopped' })).toMatchObject({ rule: 'never' })
  expect(await fleet.call(1, task, 'work', { id: 'stopped' })).toMatchObject({ rule: 'stop' })
  expect(fleet.received).toEqual([])
})

test('a call that is settled on one node as not having happened may be made on the other', async () => {
  const task = await fleet.open(0, 'settler')
  const ask = (attempt) => calls(1, task, 'ask', { tool: 'own.pay', args: { id: 'order', try: attempt } })
  const { receipt } = await ask(1)
  await calls(1, task, 'report', { receipt, status: 'unknown' })
  expect(await ask(2)).toMatchObject({ status: 'denied', rule: 'once' })
  await fleet.api(0, 'outcomes/reconcile', { call: receipt, happened: false })
  expect(await ask(3)).toMatchObject({ status: 'proceed' })
})

test('local calls outlive their node: one is reported to another node, and one ends as unknown', async () => {
  const task = await fleet.open(0, 'survivor')
  const reported = await calls(1, task, 'ask', { tool: 'own.pay', args: { id: 'reported' } })
  const lost = await calls(1, task, 'ask', { tool: 'hasty.pay', args: { id: 'lost' } })
  await fleet.end(1)
  await vi.waitFor(async () => expect(await outcomeOf(lost.receipt)).toBe('unknown'), {
    timeout: 45_000,
    interval: 250,
  })
  await calls(0, task, 'report', { receipt: reported.receipt })
  expect(await outcomeOf(reported.receipt)).toBe('ok')

  await fleet.run(0, store, 'export', 'log')
  expect(await fleet.verify(0, store, 'log', '--replay')).toMatchObject({ code: 0 })
})
