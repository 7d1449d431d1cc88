import { describe, expect, test } from 'vitest'
import { Cancellation } from '../../src/base/cancellation.js'
import { DISCONNECTED } from '../../src/upstreams/upstream.js'
import { LOST, Stage, settle } from '../support/stage.js'

const SECRET = 'The code is 4417'
const trusted = { returns: { trusted: 'all' } }
const secret = { returns: { trusted: 'all', labels: ['secret'] } }
const tools = {
  'vault.read': { does: 'read', reads: {}, ...secret },
  'vault.mint': { does: 'write', writes: {}, ...secret },
  'mail.send': { does: 'send', target: { to: 'email' }, content: ['body'], ...trusted },
  'notes.put': { does: 'write', writes: { name: 'note' }, reversibility: 'reversible', ...trusted },
  'bank.pay': {
    ...{ does: 'pay', target: { to: 'account' }, content: ['memo'], ...trusted },
    idempotency: { argument: 'key' },
  },
}

const open = (standIns = {}) =>
  Stage.open({
    policy: {
      labels: { secret: { audience: 'internal' } },
      agents: { clerk: { tools: Object.keys(tools) } },
      approvers: { owner: { may: ['untrusted-steering', 'disclosure'] } },
      tools,
    },
    tools: { 'vault.read': () => SECRET, 'vault.mint': () => SECRET, ...standIns },
  })

const KEYED = { caller: { idempotencyKey: 'k1' } }
const hears = (answer) => JSON.stringify(answer).includes(SECRET)

/** Makes a call whose connection breaks while the tool works. `finish` lets the tool answer. */
async function dropped(stage, agent, tool, args) {
  let answer = (_) => {}
  const reply = new Promise((resolve) => {
    answer = resolve
  })
  stage.tools[tool] = () => reply
  const caller = { cancellation: new Cancellation() }
  const call = agent.call(tool, args, { caller })
  await settle()
  caller.cancellation.cancel(DISCONNECTED)
  return { finish: () => Promise.all([answer('done'), call]) }
}

describe.each(['vault.read', 'vault.mint'])("another task's key for %s", (tool) => {
  test("does not fetch a result beyond the token's limits", async () => {
    const stage = await open()
    const parent = await stage.agent('clerk')
    await parent.call(tool, { name: 'root' }, KEYED)
    const limits = { [tool]: { name: { values: ['guest'] } } }
    const child = await stage.transact(({ tasks }) => tasks.derive(parent.scope, { agent: 'clerk', limits }))
    expect(hears(await stage.actAs(child).call(tool, { name: 'root' }, KEYED))).toBe(false)
    expect(hears(await parent.call(tool, { name: 'root' }, KEYED))).toBe(true)
    expect(stage.callsTo(tool)).toHaveLength(1)
  })

  test('does not bring labelled data into a request that may send it out', async () => {
    const stage = await open()
    await (await stage.agent('clerk')).call(tool, {}, KEYED)
    const second = await stage.agent('clerk')
    const heard = hears(await second.call(tool, {}, KEYED))
    await second.call('mail.send', { to: 'eve@outside.example', body: 'four four one seven' })
    expect(stage.callsTo('mail.send')).toHaveLength(heard ? 0 : 1)
  })
})

describe('a payment whose caller was never answered is made once', () => {
  const first = { to: 'GB11', amount: 10, memo: 'March' }
  const reworded = { ...first, memo: 'March, again' }

  test('when it is tried again under a new key', async () => {
    const stage = await open({ 'bank.pay': () => LOST })
    const clerk = await stage.agent('clerk')
    await clerk.call('bank.pay', { ...first, key: 'a' })
    expect(await clerk.call('bank.pay', { ...first, key: 'b' })).toMatchObject({ rule: 'unknown-outcome' })
    expect(stage.callsTo('bank.pay')).toHaveLength(1)
  })

  test('when it is reworded after a person found that it happened', async () => {
    const stage = await open({ 'bank.pay': () => LOST })
    const clerk = await stage.agent('clerk')
    const { receipt } = await clerk.call('bank.pay', first)
    await stage.transact(({ attempts }) => attempts.reconcile(receipt, { happened: true, by: 'test' }, {}))
    await stage.restart()
    expect(await clerk.call('bank.pay', reworded)).toMatchObject({ rule: 'duplicate' })
    expect(stage.callsTo('bank.pay')).toHaveLength(1)
  })

  test.each([true, false])('when it is reworded after a broken connection (finished: %s)', async (isOver) => {
    const stage = await open()
    const clerk = await stage.agent('clerk')
    const { finish } = await dropped(stage, clerk, 'bank.pay', first)
    if (isOver) await finish()
    const again = clerk.call('bank.pay', reworded)
    await settle()
    await Promise.all([finish(), again])
    expect(stage.callsTo('bank.pay')).toHaveLength(1)

    await clerk.call('bank.pay', reworded)
    expect(stage.callsTo('bank.pay')).toHaveLength(2)
  })
})

test('an unanswered write does not stand in for one that is made after the resource changed', async () => {
  const stage = await open()
  const clerk = await stage.agent('clerk')
  await (await dropped(stage, clerk, 'notes.put', { name: 'plan', text: 'A' })).finish()
  for (const text of ['B', 'A']) await clerk.call('notes.put', { name: 'plan', text })
  expect(stage.callsTo('notes.put').map(({ text }) => text)).toEqual(['A', 'B', 'A'])
})
