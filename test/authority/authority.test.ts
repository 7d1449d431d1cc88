import { describe, expect, test } from 'vitest'
import { budgetFormat } from '../../src/policy/format/authority.js'
import { Stage, settle } from '../support/stage.js'

const HOUR_MS = 3_600_000
const trusted = { returns: { trusted: 'all' } }
const PAYMENT = { to: 'GB11', amount: '10.10' }

function open({ budget, limits, rules, tools, ...more } = {}, policy = {}) {
  return Stage.open({
    policy: {
      agents: {
        clerk: { tools: ['bank.pay', 'bank.balance', 'files.read'], calls: ['helper'], budget, limits },
        helper: { tools: ['bank.balance', 'bank.pay', 'bank.freeze'] },
      },
      approvers: { lead: { may: ['untrusted-steering', ...Object.keys(rules ?? {})] } },
      tools: {
        'bank.pay': {
          does: 'pay',
          target: { to: 'account' },
          steers: ['amount'],
          spend: 'amount',
          ...trusted,
        },
        'bank.balance': { does: 'read', ...trusted },
        'bank.freeze': { does: 'write', ...trusted },
        'files.read': { does: 'read', target: { path: 'path' }, ...trusted },
      },
      rules,
      ...policy,
    },
    tools,
    ...more,
  })
}

const derive = async (stage, parent, wanted) =>
  stage.actAs(await stage.transact(({ tasks }) => tasks.derive(parent.scope, wanted)))
const stop = (stage, kind, name, more) =>
  stage.transact(({ stops }) => stops.add({ kind, name, reason: 'A test.', by: 'test', ...more }))
const holdLarge = {
  large: {
    says: 'Large.',
    steps: { pay: { does: 'pay', when: 'double(pay.args.amount) > 1000' } },
    verdict: 'approve',
  },
}

describe('budgets', () => {
  test('200 parallel calls against a budget of 50 execute exactly 50, across a parent and its child', async () => {
    const stage = await open({ budget: { calls: 50 } })
    const clerk = await stage.agent('clerk')
    const helper = await derive(stage, clerk, { agent: 'helper' })
    const answers = await Promise.all(
      Array.from({ length: 200 }, (_, index) => (index % 2 ? clerk : helper).call('bank.pay', PAYMENT)),
    )
    expect(stage.received).toHaveLength(50)
    expect(answers.filter(({ rule }) => rule === 'budget')).toHaveLength(150)
  })

  test('spending is exact, and survives a refresh and a restart', async () => {
    const stage = await open({ budget: { spend: '0.3' } })
    let clerk = await stage.agent('clerk')
    expect(await clerk.verdict('bank.pay', { to: 'A', amount: 0.1 })).toBe('permit')
    await stage.restart()
    clerk = stage.actAs(await stage.transact(({ tasks }) => tasks.refresh(clerk.scope.task, { by: 'test' })))
    expect(await clerk.verdict('bank.pay', { to: 'A', amount: '0.200000000000000000001' })).toBe('deny')
    expect(await clerk.verdict('bank.pay', { to: 'A', amount: 0.2 })).toBe('permit')
    for (const amount of [0.01, -5, 'ten', undefined])
      expect(await clerk.verdict('bank.pay', { to: 'A', amount })).toBe('deny')
    expect(stage.callsTo('bank.pay').map(({ amount }) => amount)).toEqual([0.1, 0.2])
  })

  test.each([
    ['task', ['permit', 'permit', 'permit']],
    ['request', ['deny', 'permit', 'permit']],
    ['principal', ['deny', 'deny', 'permit']],
  ])('per %s', async (per, verdicts) => {
    const stage = await open({ budget: { calls: 1, per } })
    const first = await stage.agent('clerk')
    await first.call('bank.balance')
    const openings = [{ request: first.scope.request }, {}, { principal: 'another' }]
    for (const [index, opening] of openings.entries()) {
      expect(await (await stage.agent('clerk', opening)).verdict('bank.balance')).toBe(verdicts[index])
    }
  })

  test('a rate is a sliding window', async () => {
    const stage = await open({ budget: { rate: '2/h' } })
    const clerk = await stage.agent('clerk')
    const verdicts = []
    for (const minutes of [0, 40, 10, 11, 10, 30]) {
      await stage.clock.advance(minutes * 60_000)
      verdicts.push(await clerk.verdict('bank.balance'))
    }
    expect(verdicts).toEqual(['permit', 'permit', 'deny', 'permit', 'deny', 'permit'])
  })

  test('retries are repeats of calls that failed', async () => {
    const failing = ({ fail }) => (fail ? Promise.reject(new Error('No.')) : 'ok')
    const stage = await open({ budget: { retries: 1 }, tools: { 'bank.balance': failing } })
    const clerk = await stage.agent('clerk')
    const verdicts = []
    for (const fail of [false, false, true, true, true, false])
      verdicts.push(await clerk.verdict('bank.balance', { fail }))
    expect(verdicts).toEqual(['permit', 'permit', 'permit', 'permit', 'deny', 'permit'])
  })

  test('a payment held overnight resumes under a refreshed token and runs once, and runtime then runs on', async () => {
    const stage = await open({
      budget: { runtime: '30m' },
      rules: holdLarge,
      deployment: { holds: { wait: '0s', expires: '1d' } },
    })
    const evening = await stage.agent('clerk', { ttlMs: 600_000 })
    const large = { to: 'GB11', amount: 5000 }
    const { hold } = await evening.call('bank.pay', large)
    await stage.clock.advance(15 * HOUR_MS)
    await stage.vote(hold, 'lead')
    expect(await evening.call('bank.pay', large)).toMatchObject({ rule: 'token' })

    const morning = stage.actAs(
      await stage.transact(({ tasks }) => tasks.refresh(evening.scope.task, { by: 'test' }, HOUR_MS)),
    )
    expect(await morning.verdict('bank.pay', large, { resumes: hold })).toBe('permit')
    expect(await morning.verdict('bank.pay', large, { resumes: hold })).toBe('deny')
    expect(stage.callsTo('bank.pay')).toEqual([large])
    await stage.clock.advance(31 * 60_000)
    expect(await morning.call('bank.balance')).toMatchObject({ rule: 'budget' })
  })

  test("a token's own budget is added to its agent's, and never replaces it", async () => {
    const stage = await open({ budget: { calls: 2 } })
    for (const [asked, allowed] of [
      [1, 1],
      [9, 2],
    ]) {
      const clerk = await stage.agent('clerk', { budget: budgetFormat.parse({ calls: asked }) })
      const verdicts = await Promise.all([1, 2, 3].map(() => clerk.verdict('bank.balance')))
      expect(verdicts.filter((verdict) => verdict === 'permit')).toHaveLength(allowed)
    }
  })
})

describe('scopes', () => {
  const limits = {
    'bank.pay': { to: { values: ['A', 'B'] }, amount: { max: 100 } },
    'files.read': { path: { under: './inbox' } },
  }

  test('limits hold for values, amounts and paths', async () => {
    const stage = await open({ limits })
    const clerk = await stage.agent('clerk')
    const outside = [
      ['bank.pay', { to: 'C', amount: 1 }],
      ['bank.pay', { to: ['A', 'C'], amount: 1 }],
      ['bank.pay', { to: 'A', amount: '100.01' }],
      ['bank.pay', { amount: 1 }],
      ['files.read', { path: 'inbox/../other' }],
      ['files.read', { path: 'inbox-two/a' }],
    ]
    for (const [tool, args] of outside)
      expect(await clerk.call(tool, args)).toMatchObject({ verdict: 'deny', rule: 'scope' })
    expect(stage.received).toEqual([])
    expect(await clerk.verdict('bank.pay', { to: 'A', amount: 100 })).toBe('permit')
    expect(await clerk.verdict('files.read', { path: 'inbox/a' })).toBe('permit')
  })

  test('a child lies within its parent and its own agent, and joins the request', async () => {
    const stage = await open({ limits })
    const clerk = await stage.agent('clerk', { ttlMs: 60_000 })
    const helper = await derive(stage, clerk, { agent: 'helper' })
    expect(helper.scope).toMatchObject({
      tools: ['bank.pay', 'bank.balance'],
      request: clerk.scope.request,
      expiresAt: clerk.scope.expiresAt,
    })
    expect(await helper.verdict('bank.pay', { to: 'C', amount: 1 })).toBe('deny')

    const wider = [
      { tools: ['bank.freeze'] },
      { tools: ['files.read'] },
      { tools: ['*'] },
      { ttlMs: 120_000 },
      { limits: { 'bank.pay': { amount: { max: '101' } } } },
    ]
    for (const wanted of wider)
      await expect(derive(stage, clerk, { agent: 'helper', ...wanted })).rejects.toMatchObject({
        code: 'refused',
      })
    await expect(derive(stage, helper, { agent: 'clerk' })).rejects.toMatchObject({ code: 'refused' })
  })

  test('a child cannot be refreshed past its parent', async () => {
    const stage = await open()
    const clerk = await stage.agent('clerk', { ttlMs: 60_000 })
    const helper = await derive(stage, clerk, { agent: 'helper' })
    const refresh = () =>
      stage.transact(({ tasks }) => tasks.refresh(helper.scope.task, { by: 'test' }, HOUR_MS))
    expect((await refresh()).expiresAt).toBe(clerk.scope.expiresAt)
    await stage.clock.advance(60_000)
    await expect(refresh()).rejects.toThrow('parent has expired')
  })

  test('setting the clock back does not revive a token', async () => {
    const stage = await open()
    const clerk = await stage.agent('clerk', { ttlMs: 60_000 })
    await stage.clock.advance(61_000)
    await clerk.call('bank.balance')
    await stage.clock.advance(-HOUR_MS)
    expect(await clerk.call('bank.balance')).toMatchObject({ rule: 'token' })
  })

  test("one tenant's token reaches nothing of another's", async () => {
    const once = {
      says: 'Once.',
      scope: 'tenant',
      steps: { a: { tool: 'bank.balance' }, b: { tool: 'bank.balance' } },
      verdict: 'forbid',
    }
    const stage = await open({ budget: { per: 'principal', calls: 2 }, rules: { ...holdLarge, once } })
    const [ours, theirs] = [await stage.agent('clerk'), await stage.agent('clerk', { tenant: 'other' })]
    const caller = { idempotencyKey: 'same' }
    for (const clerk of [ours, theirs]) {
      expect(await clerk.verdict('bank.balance')).toBe('permit')
      expect((await clerk.call('bank.pay', PAYMENT, { caller })).repeats).toBeUndefined()
    }

    const stranger = await stage.agent('clerk', { tenant: 'other', principal: 'stranger' })
    const { hold } = await stranger.call('bank.pay', { to: 'A', amount: 5000 })
    const notFound = { code: 'not-found' }
    await expect(stage.vote(hold, 'lead')).rejects.toMatchObject(notFound)
    await expect(
      stage.agent('clerk', { tenant: 'other', request: ours.scope.request }),
    ).rejects.toMatchObject(notFound)
    await expect(
      stage.transact(({ conversation }) => conversation.send(theirs.scope, ours.scope.task, 'Hello')),
    ).rejects.toMatchObject(notFound)
    await stop(stage, 'agent', 'clerk', { tenant: 'default' })
    expect(await stranger.verdict('bank.pay', PAYMENT)).toBe('permit')
  })
})

describe('stops', () => {
  test.each([
    ['agent', () => 'clerk'],
    ['token', ({ task }) => task],
    ['request', ({ request }) => request],
    ['tool', () => 'bank.pay'],
    ['effect', () => 'pay'],
  ])('of a %s cancel running calls and holds, bind children, and survive a restart', async (kind, nameIn) => {
    const stage = await open({
      rules: holdLarge,
      tools: { 'bank.pay': ({ slow }) => (slow ? new Promise(() => {}) : 'paid') },
    })
    const clerk = await stage.agent('clerk')
    const helper = await derive(stage, clerk, { agent: 'helper' })
    const running = helper.call('bank.pay', { ...PAYMENT, slow: true })
    const waiting = helper.call('bank.pay', { to: 'A', amount: 5000 }, { waitMs: HOUR_MS })
    await settle()

    await stop(stage, kind, nameIn(clerk.scope))
    expect((await running).outcome).toMatchObject({
      status: 'unknown',
      reason: expect.stringContaining('stopped'),
    })
    expect((await waiting).verdict).toBe('deny')
    expect(stage.parts.holds.open()).toEqual([])
    await stage.restart()
    expect(await helper.call('bank.pay', PAYMENT)).toMatchObject({ verdict: 'deny', rule: 'stop' })
    expect(stage.received).toHaveLength(1)

    await stage.transact(({ stops }) => stops.remove({ kind, name: nameIn(clerk.scope) }, 'test'))
    expect(await helper.verdict('bank.pay', PAYMENT)).toBe('permit')
  })

  test('a call that was permitted in the same commit as the stop is not dispatched', async () => {
    const stage = await open()
    const clerk = await stage.agent('clerk')
    const answer = clerk.call('bank.pay', PAYMENT)
    while (stage.parts.runningCalls.all.length === 0) await Promise.resolve()
    await stop(stage, 'agent', 'clerk')
    expect(await answer).toMatchObject({ verdict: 'permit', outcome: { status: 'unsent' } })
    expect(stage.received).toEqual([])
  })

  test('a stopped token cannot be refreshed or derived from, and a stop can expire', async () => {
    const stage = await open()
    const clerk = await stage.agent('clerk')
    await stop(stage, 'token', clerk.scope.task, { expiresAt: stage.clock.time + HOUR_MS })
    await expect(derive(stage, clerk, { agent: 'helper' })).rejects.toThrow('stopped')
    await expect(
      stage.transact(({ tasks }) => tasks.refresh(clerk.scope.task, { by: 'test' })),
    ).rejects.toThrow('stopped')
    await stage.clock.advance(HOUR_MS)
    expect(await clerk.verdict('bank.balance')).toBe('permit')
  })
})

describe('safe states', () => {
  const forbidPay = (onDeny) => ({
    rules: { never: { says: 'Never.', steps: { pay: { does: 'pay' } }, verdict: 'forbid', onDeny } },
  })

  test('a rule can end the request', async () => {
    const stage = await open(forbidPay('end-request'))
    const clerk = await stage.agent('clerk')
    await clerk.call('bank.pay', PAYMENT)
    expect(await clerk.call('bank.balance')).toMatchObject({ rule: 'stop' })
    expect(await (await stage.agent('clerk')).verdict('bank.balance')).toBe('permit')
  })

  test('a rule can call a tool that the agent does not hold, with a receipt', async () => {
    const stage = await open(forbidPay({ tool: 'bank.freeze', args: { account: 'main' } }))
    await (await stage.agent('clerk')).call('bank.pay', PAYMENT)
    expect(stage.received).toEqual([{ tool: 'bank.freeze', args: { account: 'main' } }])
    expect(
      stage.parts.store.receipts({ agent: 'interlock:safe-state', verdict: 'permit', limit: 9 }),
    ).toHaveLength(1)
  })

  test('a missed deadline denies, and enters the safe state for faults', async () => {
    const slowFact = { does: 'read', facts: { open: { tool: 'bank.balance', value: 'result' } } }
    const stage = await Stage.open({
      policy: {
        onFault: 'quarantine-agent',
        agents: { clerk: { tools: ['bank.statement'] } },
        tools: { 'bank.statement': slowFact, 'bank.balance': { does: 'read' } },
      },
      tools: { 'bank.balance': () => new Promise(() => {}) },
      deployment: { deadline: '2s' },
    })
    const answer = (await stage.agent('clerk')).call('bank.statement')
    await settle()
    await stage.clock.advance(2000)
    expect(await answer).toMatchObject({ verdict: 'deny', text: expect.stringContaining('deadline') })
    expect(stage.callsTo('bank.statement')).toEqual([])
    await expect(stage.agent('clerk')).rejects.toThrow('has been stopped')
  })
})

describe('a rolling request', () => {
  const person = { tenant: 'default', principal: 'person' }
  const fetchScope = (stage) => stage.transact(({ rolling }) => rolling.scopeFor(person, 'clerk'))

  test('stays under a stop on its token when the policy changes', async () => {
    const stage = await open()
    await stop(stage, 'token', (await fetchScope(stage)).task)
    stage.project.write('policy.yaml', `${stage.project.read('policy.yaml')}\nvalues: { edited: true }\n`)
    await stage.faces.upkeep.reload()
    await expect(fetchScope(stage)).rejects.toThrow('stopped')
  })

  test("does not renew its principal's budget by a pause", async () => {
    const stage = await open({ budget: { per: 'principal', spend: '15' } })
    await stage.actAs(await fetchScope(stage)).call('bank.pay', PAYMENT)
    await stage.clock.advance(HOUR_MS)
    const later = stage.actAs(await fetchScope(stage))
    expect(await later.call('bank.pay', PAYMENT)).toMatchObject({ rule: 'budget' })
    expect(stage.received).toHaveLength(1)
  })

  test('that has ended runs no call that was waiting in it', async () => {
    const stage = await open({ rules: holdLarge })
    const waiting = stage
      .actAs(await fetchScope(stage))
      .call('bank.pay', { to: 'A', amount: 5000 }, { waitMs: HOUR_MS })
    await settle()
    await stage.transact(({ rolling }) => rolling.renew(person, 'test'))
    await stage.vote(stage.parts.holds.open()[0].id, 'lead')
    expect(await waiting).toMatchObject({ verdict: 'deny', rule: 'token' })
    expect(stage.received).toEqual([])
  })
})
