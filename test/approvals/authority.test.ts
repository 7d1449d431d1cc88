import { describe, expect, test } from 'vitest'
import { approverSignedInAs } from '../../src/policy/approvers.js'
import { Exported } from '../receipts/logs.js'
import { approvalsPolicy, approvalsStage, MAIL, PAYMENT } from '../support/approvals.js'

test('withdrawing an approval ends the endorsement that came with it', async () => {
  const { stage, ops, decide } = await approvalsStage()
  await ops.call('web.read')
  const { hold } = await ops.call('mail.send', MAIL)
  await decide('lead', { hold, verdict: 'approve', endorse: '7d' })
  await decide('second', { hold, verdict: 'reject' })
  expect(await ops.verdict('mail.send', { ...MAIL, body: 'Hello again' })).toBe('hold')
  expect(stage.callsTo('mail.send')).toEqual([])
})

test("a hold is not carried over a restart that brings a change to the person's own policy", async () => {
  const { stage, ops } = await approvalsStage()
  const { hold } = await ops.call('bank.pay', PAYMENT)
  stage.project.write('policy.yaml', approvalsPolicy({ approval: { quorum: 2 } }))
  await stage.restart()
  await stage.vote(hold, 'lead')
  expect([await ops.verdict('bank.pay', PAYMENT), stage.received]).toEqual(['hold', []])
})

test('undoing a flagged call takes authority over the rule that flagged it', async () => {
  const { stage, ops, as, decide } = await approvalsStage()
  const grant = await ops.call('iam.grant', { email: MAIL.to })
  await decide('lead', { hold: (await ops.call('mail.send', MAIL)).hold, verdict: 'reject' })
  await expect(as('deputy', 'flags/undo', { call: grant.receipt })).rejects.toThrow('no authority over')
  expect(stage.callsTo('iam.revoke')).toEqual([])
  await as('lead', 'flags/undo', { call: grant.receipt })
  expect(stage.callsTo('iam.revoke')).toEqual([{ email: MAIL.to }])
})

test('a hold names the approver who can settle it alone, before one who cannot', async () => {
  const all = ['payments', 'disclosure', 'authority-transfer', 'untrusted-steering']
  const { ops, as } = await approvalsStage({
    approvers: { finance: { may: ['payments'] }, owner: { may: all } },
  })
  await ops.call('web.read')
  await ops.call('bank.pay', PAYMENT)
  expect(await as('finance', 'holds/list', {})).toMatchObject([{ nextApprover: 'owner' }])
})

describe('a call that two rules hold, each with its own approvers', () => {
  async function held(approval?) {
    const others = ['disclosure', 'authority-transfer', 'untrusted-steering']
    const approvers = {
      finance: { may: ['payments'] },
      controller: { may: ['payments'] },
      security: { may: others },
    }
    const setting = await approvalsStage({ approvers, approval })
    await setting.ops.call('web.read')
    const { hold } = await setting.ops.call('bank.pay', PAYMENT)
    const vote = async (name, verdict = 'approve', more = {}) =>
      (await setting.decide(name, { hold, verdict, ...more })).state
    const paid = async () => {
      await setting.ops.call('bank.pay', PAYMENT)
      return setting.stage.callsTo('bank.pay').length
    }
    return { ...setting, vote, paid }
  }

  test('runs once each rule has its yes, and the log replays', async () => {
    const { stage, vote, paid } = await held()
    expect([await vote('finance'), await paid()]).toEqual(['pending', 0])
    await expect(vote('controller')).rejects.toThrow('waits for an approver of untrusted-steering')
    expect([await vote('security'), await paid(), await paid()]).toEqual(['approved', 1, 1])
    expect((await Exported.of(stage)).replay()).toMatchObject({ notReplayable: 0 })
  })

  test('names an approver of the rule that still waits', async () => {
    const { as, vote } = await held()
    const next = async () => (await as('finance', 'holds/list', {}))[0].nextApprover
    expect(await next()).toBe('finance')
    await vote('finance')
    expect(await next()).toBe('security')
  })

  test("needs each rule's own quorum", async () => {
    const { vote } = await held({ quorum: 2 })
    expect([await vote('security'), await vote('finance')]).toEqual(['pending', 'pending'])
    expect(await vote('controller')).toBe('approved')
  })

  test('is rejected by either, and endorses nothing by the approver of the other rule', async () => {
    const { vote, paid } = await held()
    await vote('security')
    await expect(vote('finance', 'approve', { endorse: '1d' })).rejects.toThrow('cannot endorse')
    expect([await vote('finance', 'reject'), await paid()]).toEqual(['rejected', 0])
  })

  test("does not replay if one rule's yes is taken out of the log", async () => {
    const { stage, vote, paid } = await held()
    for (const name of ['finance', 'security']) await vote(name)
    await paid()
    const log = await Exported.of(stage)
    await log.forge((entries) => entries.filter(({ receipt }) => receipt.approver !== 'security'))
    expect(log.replay().reason).toContain('which was pending')
  })
})

test('a vote under another policy does not count once that policy is rolled back', async () => {
  const { stage, ops } = await approvalsStage()
  const { hold } = await ops.call('bank.pay', PAYMENT)
  const { approvers } = approvalsPolicy()
  const reload = (more) => {
    stage.project.write('policy.yaml', approvalsPolicy(more))
    return stage.faces.upkeep.reload()
  }
  await reload({ approvers: { ...approvers, deputy: approvers.second } })
  await stage.vote(hold, 'deputy')
  await reload()
  expect([await ops.verdict('bank.pay', PAYMENT), stage.received]).toEqual(['hold', []])
})

describe('an approver who is also in a group', () => {
  async function open() {
    const { approvers } = approvalsPolicy()
    const { stage } = await approvalsStage({
      approval: { independent: true },
      approvers: { ...approvers, finance: { may: ['payments'], group: 'finance-team' } },
    })
    const signIn = (email, groups = ['finance-team']) =>
      approverSignedInAs(stage.parts.ledger.policy.approvers, email, groups)?.name
    return { stage, signIn }
  }

  test('cannot approve their own request as its member', async () => {
    const { stage, signIn } = await open()
    const own = await stage.agent('ops', { principal: 'lead' })
    const { hold } = await own.call('bank.pay', PAYMENT)
    await expect(stage.vote(hold, signIn('lead@example.com'))).rejects.toThrow('their own request')
    expect([await own.verdict('bank.pay', PAYMENT), stage.received]).toEqual(['hold', []])
    await stage.vote(hold, signIn('member@example.com'))
    expect(await own.verdict('bank.pay', PAYMENT)).toBe('permit')
  })

  test('is not whoever has an address that only looks like theirs', async () => {
    const { stage } = await approvalsStage({
      approvers: { kate: { ...approvalsPolicy().approvers.lead, email: 'kate@example.com' } },
    })
    const signIn = (email) => approverSignedInAs(stage.parts.ledger.policy.approvers, email, [])?.name
    expect([signIn('Kate@example.com'), signIn('\u212Aate@example.com')]).toEqual(['kate', undefined])
  })
})
