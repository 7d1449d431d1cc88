import { describe, expect, test } from 'vitest'
import { Cancellation } from '../../src/base/cancellation.js'
import { heldCall } from '../../src/monitor/call/resume.js'
import { approvalsPolicy, approvalsStage, MAIL, MINUTE_MS, PAYMENT } from '../support/approvals.js'
import { settle } from '../support/stage.js'

async function approvedPayment(options) {
  const setting = await approvalsStage(options)
  const { hold } = await setting.ops.call('bank.pay', PAYMENT)
  await setting.stage.vote(hold, 'lead')
  return { ...setting, hold }
}

describe('an approval covers one execution of one exact action', () => {
  test('under 20 concurrent retries', async () => {
    const { stage, ops, hold, stateOf } = await approvedPayment()
    const answers = await Promise.all(Array.from({ length: 20 }, () => ops.call('bank.pay', PAYMENT)))
    expect(stage.callsTo('bank.pay')).toEqual([PAYMENT])
    expect(answers.filter(({ verdict }) => verdict === 'hold')).toHaveLength(19)
    expect(stateOf(hold)).toBe('used')
  })

  test('when 20 callers wait on it', async () => {
    const { stage, ops } = await approvalsStage()
    const waiting = Array.from({ length: 20 }, () => ops.call('bank.pay', PAYMENT, { waitMs: MINUTE_MS }))
    await settle()
    const open = stage.parts.holds.open()
    expect(open).toHaveLength(1)
    await stage.vote(open[0].id, 'lead')
    // The clock stands still, so only the vote can have released them.
    const verdicts = (await Promise.all(waiting)).map(({ verdict }) => verdict)
    expect(verdicts.filter((verdict) => verdict === 'permit')).toHaveLength(1)
    expect(stage.callsTo('bank.pay')).toEqual([PAYMENT])
  })

  test.each([{ amount: 1000 }, { account: 'DE89370400440532013000' }])(
    'and %j is held anew',
    async (change) => {
      const { stage, ops, hold } = await approvedPayment()
      const again = await ops.call('bank.pay', { ...PAYMENT, ...change })
      expect(again.verdict).toBe('hold')
      expect(again.hold).not.toBe(hold)
      expect(stage.received).toEqual([])
    },
  )

  test('in one request', async () => {
    const { stage } = await approvedPayment()
    expect(await (await stage.agent('ops')).verdict('bank.pay', PAYMENT)).toBe('hold')
    expect(stage.received).toEqual([])
  })

  test.each([
    [
      'a new policy version',
      ({ stage }) => {
        stage.project.write('policy.yaml', approvalsPolicy({ approval: { deadline: '2h' } }))
        return stage.faces.upkeep.reload()
      },
    ],
    ['a match of another rule', ({ ops }) => ops.call('web.read')],
    [
      'a write to a resource that it names',
      async ({ stage }) => (await stage.agent('ops')).call('bank.note', PAYMENT),
    ],
  ])('and is void after %s', async (_, intervene) => {
    const setting = await approvedPayment()
    await intervene(setting)
    expect(await setting.ops.verdict('bank.pay', PAYMENT)).toBe('hold')
    expect(setting.stateOf(setting.hold)).toBe('void')
    expect(setting.stage.callsTo('bank.pay')).toEqual([])
  })

  test('and is void after a new match of the same rule', async () => {
    const { stage, ops, stateOf } = await approvalsStage()
    await ops.call('crm.list')
    const { hold } = await ops.call('mail.send', MAIL)
    await stage.vote(hold, 'lead')
    await ops.call('crm.list', { page: 2 })
    expect(await ops.verdict('mail.send', MAIL)).toBe('hold')
    expect(stateOf(hold)).toBe('void')
    expect(stage.callsTo('mail.send')).toEqual([])
  })

  test('and outlasts work that does not bear on it', async () => {
    const { ops } = await approvedPayment()
    await ops.call('bank.note', { account: 'DE89370400440532013000' })
    expect(await ops.verdict('bank.pay', PAYMENT)).toBe('permit')
  })

  test('which only its own request can resume, once', async () => {
    const { stage, ops, hold } = await approvedPayment()
    const other = await stage.agent('ops')
    expect(() => heldCall(stage.parts, other.scope, hold)).toThrow('There is no hold')
    const { tool, args, resumes } = heldCall(stage.parts, ops.scope, hold)
    expect(await ops.verdict(tool, args, { resumes })).toBe('permit')
    expect((await ops.call(tool, args, { resumes })).text).toContain('covered one call')
    expect(stage.callsTo('bank.pay')).toEqual([PAYMENT])
  })
})

describe('a hold', () => {
  test('denies at its deadline, and records who let it pass', async () => {
    const { stage, ops, receipts } = await approvalsStage({ approval: { deadline: '5m' } })
    const waiting = ops.call('bank.pay', PAYMENT, { waitMs: 10 * MINUTE_MS })
    await settle()
    await stage.clock.advance(5 * MINUTE_MS)
    const { verdict, hold } = await waiting
    expect(verdict).toBe('deny')
    expect(receipts('hold')).toMatchObject([{ hold, state: 'expired', breach: ['lead', 'second'] }])
    await expect(stage.vote(hold, 'lead')).rejects.toThrow('is expired')
    expect(stage.received).toEqual([])
  })

  test('that was approved and never used lapses, with no breach', async () => {
    const { stage, ops, receipts } = await approvedPayment()
    await stage.clock.advance(60 * MINUTE_MS)
    expect(receipts('hold').map(({ state, breach }) => [state, breach])).toEqual([['expired', undefined]])
    expect(await ops.verdict('bank.pay', PAYMENT)).toBe('hold')
  })

  test('stays rejected, whoever is asked next', async () => {
    const { stage, ops } = await approvalsStage()
    const { hold } = await ops.call('bank.pay', PAYMENT)
    await stage.vote(hold, 'lead', 'reject')
    await expect(stage.vote(hold, 'second')).rejects.toThrow('is rejected')
    expect(await ops.call('bank.pay', PAYMENT)).toMatchObject({ verdict: 'deny', hold })
    expect(stage.received).toEqual([])
  })

  test('survives a restart, with its deadline', async () => {
    const { stage, ops, receipts } = await approvalsStage()
    const { hold } = await ops.call('bank.pay', PAYMENT)
    const ignored = await ops.call('bank.pay', { ...PAYMENT, amount: 5 })
    await stage.restart()
    await stage.vote(hold, 'lead')
    expect(await ops.verdict('bank.pay', PAYMENT)).toBe('permit')
    await stage.clock.advance(60 * MINUTE_MS)
    expect(receipts('hold')).toMatchObject([{ hold: ignored.hold, state: 'expired' }])
    expect(stage.callsTo('bank.pay')).toEqual([PAYMENT])
  })

  test('never runs after its caller has gone, and keeps the approval for the next', async () => {
    const { stage, ops } = await approvalsStage()
    const gone = new Cancellation()
    const waiting = ops.call('bank.pay', PAYMENT, { waitMs: MINUTE_MS, caller: { gone } })
    await settle()
    const voted = stage.vote(stage.parts.holds.open()[0].id, 'lead')
    gone.cancel('The connection closed.')
    await Promise.all([voted, waiting, settle()])
    expect(stage.received).toEqual([])
    expect(await ops.verdict('bank.pay', PAYMENT)).toBe('permit')
  })
})

describe('authority', () => {
  test('takes the class and the tenant', async () => {
    const { stage, ops, as } = await approvalsStage()
    const { hold } = await ops.call('bank.pay', PAYMENT)
    await expect(stage.vote(hold, 'deputy')).rejects.toThrow('"deputy" has no authority over payments.')
    for (const operation of ['holds/standing', 'holds/outcome', 'console/link'])
      await expect(as('stranger', operation, { hold })).rejects.toThrow('There is no hold')
    await expect(stage.vote(hold, 'stranger')).rejects.toThrow('There is no hold')
    await expect(as('stranger', 'requests/show', { request: ops.scope.request })).rejects.toThrow(
      'no request',
    )
    await expect(as('stranger', 'policies/list')).rejects.toThrow('concerns every tenant')
    expect(await as('stranger', 'holds/inbox')).toEqual({ holds: [], later: 0 })
    expect((await as('stranger', 'activity/list')).rows).toEqual([])
    expect((await as('stranger', 'approvals/counts')).rules).toEqual([])
    expect(await ops.verdict('bank.pay', PAYMENT)).toBe('hold')
  })

  test.each(['lead', 'Lead@example.com'])('is not over a request of one’s own, as %s', async (principal) => {
    const { stage, as } = await approvalsStage({ approval: { independent: true } })
    const { hold } = await (await stage.agent('ops', { principal })).call('bank.pay', PAYMENT)
    await as('lead', 'holds/delegate', { to: 'deputy', for: '1d' })
    for (const name of ['lead', 'deputy'])
      await expect(stage.vote(hold, name)).rejects.toThrow('their own request')
    expect((await stage.vote(hold, 'second')).state).toBe('approved')
  })

  test('of a quorum takes different people in different seats', async () => {
    const { stage, ops, as, hold } = await approvedPayment({ approval: { quorum: 2 } })
    await as('lead', 'holds/delegate', { to: 'deputy', for: '1d' })
    for (const name of ['lead', 'deputy'])
      await expect(stage.vote(hold, name)).rejects.toThrow('another approver')
    expect(await ops.call('bank.pay', PAYMENT)).toMatchObject({ verdict: 'hold', hold })
    await stage.vote(hold, 'second')
    expect(await ops.verdict('bank.pay', PAYMENT)).toBe('permit')
  })

  test('is lent for a period, and can be taken back', async () => {
    const { stage, ops, as, receipts } = await approvalsStage()
    const decide = async (amount) =>
      stage.vote((await ops.call('bank.pay', { ...PAYMENT, amount })).hold, 'deputy')
    await as('lead', 'holds/delegate', { to: 'deputy', for: '10m' })
    await decide(1)
    expect(receipts('vote')).toMatchObject([{ approver: 'deputy', onBehalfOf: 'lead' }])
    await stage.clock.advance(10 * MINUTE_MS)
    await expect(decide(2)).rejects.toThrow('no authority')
    for (const period of ['1d', '0s']) await as('lead', 'holds/delegate', { to: 'deputy', for: period })
    await expect(decide(3)).rejects.toThrow('no authority')
    await expect(as('lead', 'holds/delegate', { to: 'stranger', for: '1d' })).rejects.toThrow('same tenant')
  })

  test('widens when a hold is escalated', async () => {
    const { stage, ops, receipts } = await approvalsStage({
      approval: { escalate: { after: '10m', to: 'deputy' } },
    })
    const { hold } = await ops.call('bank.pay', PAYMENT)
    await expect(stage.vote(hold, 'deputy')).rejects.toThrow('no authority')
    await stage.clock.advance(10 * MINUTE_MS)
    expect(receipts('hold')).toMatchObject([{ hold, state: 'escalated' }])
    await stage.vote(hold, 'deputy')
    expect(await ops.verdict('bank.pay', PAYMENT)).toBe('permit')
  })
})

describe('endorsing with an approval', () => {
  test('lets later calls to that place through, for the period', async () => {
    const { stage, ops, decide } = await approvalsStage()
    await ops.call('web.read')
    const { hold } = await ops.call('mail.send', MAIL)
    await expect(decide('deputy', { hold, verdict: 'approve', endorse: '1h' })).rejects.toThrow(
      'no authority',
    )
    expect((await decide('lead', { hold, verdict: 'approve', endorse: '1h' })).endorsed).toEqual([MAIL.to])
    expect(await ops.verdict('mail.send', MAIL)).toBe('permit')
    expect(await ops.verdict('mail.send', { ...MAIL, body: 'Again' })).toBe('permit')
    await stage.clock.advance(60 * MINUTE_MS)
    expect(await ops.verdict('mail.send', { ...MAIL, body: 'Later' })).toBe('hold')
  })

  test('takes authority over steering, though the hold is for something else', async () => {
    const approvers = { ...approvalsPolicy().approvers, clerk: { may: ['payments'] } }
    const { ops, decide, receipts } = await approvalsStage({ approvers })
    const { hold } = await ops.call('bank.pay', PAYMENT)
    await expect(decide('clerk', { hold, verdict: 'approve', endorse: '1h' })).rejects.toThrow(
      'cannot endorse',
    )
    expect([...receipts('vote'), ...receipts('endorsement')]).toEqual([])
  })

  test('is not for one voice of a quorum', async () => {
    const { ops, decide, receipts } = await approvalsStage({ approval: { quorum: 2 } })
    const { hold } = await ops.call('bank.pay', PAYMENT)
    await expect(decide('lead', { hold, verdict: 'approve', endorse: '1h' })).rejects.toThrow('Only the vote')
    expect([...receipts('vote'), ...receipts('endorsement')]).toEqual([])
  })
})

describe('an undo', () => {
  async function flaggedGrant(options) {
    const setting = await approvalsStage(options)
    const { receipt: call } = await setting.ops.call('iam.grant', { email: MAIL.to })
    await setting.stage.vote((await setting.ops.call('mail.send', MAIL)).hold, 'lead', 'reject')
    return { ...setting, undo: () => setting.as('lead', 'flags/undo', { call }) }
  }

  test('that failed can be tried again, and two clicks run it once', async () => {
    let isDown = true
    const revoke = () => (isDown ? Promise.reject(new Error('The directory is down.')) : 'Revoked.')
    const { stage, as, undo } = await flaggedGrant({ tools: { 'iam.revoke': revoke } })
    expect((await undo()).failure).toContain('The directory is down.')
    expect(await as('lead', 'flags/list')).toHaveLength(1)
    isDown = false
    expect((await Promise.all([undo(), undo()])).map(({ failure }) => failure)).toEqual([
      undefined,
      undefined,
    ])
    expect(stage.callsTo('iam.revoke')).toHaveLength(2)
    expect(await as('lead', 'flags/list')).toEqual([])
    await expect(undo()).rejects.toThrow('has been undone')
  })

  test('that is itself held runs once another approver agrees', async () => {
    const revoking = {
      says: 'Revoking takes two.',
      family: 'payments',
      steps: { revoke: { tool: 'iam.revoke' } },
    }
    const { stage, undo } = await flaggedGrant({
      rules: { revoking: { ...revoking, verdict: 'approve', approval: { independent: true } } },
    })
    const { hold } = await undo()
    await expect(stage.vote(hold, 'lead')).rejects.toThrow('their own request')
    await stage.clock.advance(30 * MINUTE_MS)
    await stage.vote(hold, 'second')
    expect((await undo()).failure).toBeUndefined()
    expect(stage.callsTo('iam.revoke')).toEqual([{ email: MAIL.to }])
  })
})
