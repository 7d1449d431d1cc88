import { expect, onTestFinished, test, vi } from 'vitest'
import { Notifier } from '../../src/server/notifications/notifier.js'
import { Exported } from '../receipts/logs.js'
import { approvalsPolicy, approvalsStage, MAIL, PAYMENT } from '../support/approvals.js'
import { Slack } from '../support/slack.js'

const CUSTOMERS = [{ email: 'buyer@client.example', note: 'renews-every-spring' }]
const { may } = approvalsPolicy().approvers.lead
const APPROVERS = {
  lead: { may, email: 'lead@example.com' },
  second: { may, email: 'second@example.com' },
  deputy: { may: ['concealment'], email: 'deputy@example.com' },
}

async function open(policy = {}) {
  const slack = await Slack.start()
  for (const name of ['lead', 'second', 'deputy']) slack.addUser(name, `${name}@example.com`)
  const setting = await approvalsStage({
    ...{ approvers: APPROVERS, tools: { 'crm.list': () => CUSTOMERS }, ...policy },
    deployment: { notifications: { slackApp: slack.settings } },
  })
  const { stage, ops } = setting
  let notifier
  const listen = () => {
    notifier?.close()
    stage.parts.linkToHold = (hold) => `https://interlock.example.com/console/holds/${hold}`
    notifier = new Notifier(stage.faces)
  }
  onTestFinished(() => notifier.close())
  listen()
  const soon = (check, stepMs = 0) =>
    vi.waitFor(async () => stage.clock.advance(stepMs).then(check), { timeout: 30_000, interval: 20 })
  const held = async (tool, args, count = 2) => {
    const before = slack.messages.length
    const { hold } = await ops.call(tool, args)
    await soon(() => {
      expect(slack.isListening).toBe(true)
      expect(stage.parts.store.documents('slack-messages').get(hold)).toHaveLength(count)
      expect(slack.messages).toHaveLength(before + count)
    })
    return hold
  }
  const linesTo = (user) => slack.messageTo(user).blocks.flatMap(({ text }) => text?.text ?? [])
  const hasButtons = (user) => slack.messageTo(user).blocks.some(({ type }) => type === 'actions')
  const refusals = () => stage.logged.filter((line) => line.includes('did not count')).length
  return { ...setting, slack, soon, held, linesTo, hasButtons, refusals, listen }
}

test("an approver's click approves a payment once, and both messages are brought up to date", async () => {
  const { stage, ops, slack, soon, held, linesTo, hasButtons, receipts, refusals, stateOf } = await open()
  const hold = await held('bank.pay', PAYMENT)
  expect(slack.messageTo('deputy')).toBeUndefined()
  expect(linesTo('lead')).toEqual(
    expect.arrayContaining([
      expect.stringMatching(/^Should a payment go/),
      `account: ${PAYMENT.account}`,
      'amount: 100',
    ]),
  )
  const click = slack.clickOn(slack.messageTo('lead'), 'approve', 'lead')
  const lateNo = slack.clickOn(slack.messageTo('second'), 'reject', 'second')
  slack.deliver(click)
  await soon(() => expect([hasButtons('lead'), hasButtons('second')]).toEqual([false, false]))
  expect(linesTo('second').join()).toContain('Approved by lead')
  expect(linesTo('second').join()).not.toContain(PAYMENT.account)
  expect(slack.acknowledged).toEqual([click.envelope_id])

  slack.deliver(lateNo)
  await soon(() => expect(refusals()).toBe(1))
  expect(stateOf(hold)).toBe('approved')
  await ops.call('bank.pay', PAYMENT)
  const next = await held('bank.pay', PAYMENT)
  slack.deliver(click)
  await soon(() => expect(refusals()).toBe(2))
  expect([stateOf(next), stage.callsTo('bank.pay')]).toEqual(['pending', [PAYMENT]])

  const [vote, another] = receipts('vote')
  expect([vote, another]).toMatchObject([{ hold, approver: 'lead', via: 'slack' }, undefined])
  expect(JSON.parse(stage.parts.store.evidence(vote.seq))).toMatchObject({ user: 'lead', team: 'T0HOME' })
  expect((await Exported.of(stage)).replay()).toMatchObject({ notReplayable: 0 })
})

test('a replayed click is not the second vote of a quorum', async () => {
  const { slack, soon, held, stateOf, hasButtons } = await open({ approval: { quorum: 2 } })
  const hold = await held('bank.pay', PAYMENT)
  const click = slack.clickOn(slack.messageTo('lead'), 'approve', 'lead')
  slack.deliver(click)
  slack.deliver(click)
  await soon(() => expect([slack.ephemerals.length, hasButtons('lead')]).toEqual([1, false]))
  expect([stateOf(hold), hasButtons('second')]).toEqual(['pending', true])
})

test.each([
  ['a stranger', ({ slack }) => slack.addUser('stranger', 'stranger@example.com'), 'stranger'],
  ["another approver, on a colleague's message", () => {}, 'second'],
  [
    'an account whose address has changed',
    ({ slack }) => (slack.users[0].profile.email = 'other@example.com'),
  ],
  ['an account that was deactivated', ({ slack }) => (slack.users[0].deleted = true)],
  [
    'an approver who has lost their authority',
    ({ stage }) => {
      const approvers = { ...APPROVERS, lead: { ...APPROVERS.lead, may: ['concealment'] } }
      stage.project.write('policy.yaml', approvalsPolicy({ approvers }))
      return stage.faces.upkeep.reload()
    },
  ],
])('a click by %s does not count', async (_, change, user = 'lead') => {
  const setting = await open()
  const { stage, ops, slack, soon, held, refusals, receipts } = setting
  await held('bank.pay', PAYMENT)
  await change(setting)
  slack.deliver(slack.clickOn(slack.messageTo('lead'), 'approve', user))
  await soon(() => expect(refusals()).toBe(1))
  await ops.call('bank.pay', PAYMENT)
  expect([receipts('vote'), stage.received]).toEqual([[], []])
})

test('nobody is asked at an unconfirmed address or in another workspace, and a key takes the buttons away', async () => {
  const key = `${'A'.repeat(43)}=`
  const approvers = { ...APPROVERS, deputy: { may, email: 'deputy@example.com', key } }
  const { slack, held, hasButtons } = await open({ approvers })
  slack.users[0].is_email_confirmed = false
  slack.users[1].team_id = 'T0OTHER'
  await held('bank.pay', PAYMENT, 1)
  expect(hasButtons('deputy')).toBe(false)
})

test('after an outage and a restart, the question is sent, heard and brought up to date', async () => {
  const { stage, ops, slack, soon, stateOf, hasButtons, listen, decide } = await open()
  await soon(() => expect(slack.isListening).toBe(true))
  slack.goDown()
  const { hold } = await ops.call('bank.pay', PAYMENT)
  await soon(() => expect(stage.logged.join()).toContain('Slack was not told'))
  await stage.restart()
  listen()
  slack.isDown = false
  const kept = () => stage.parts.store.documents('slack-messages').get(hold)
  await soon(() => expect([kept()?.length, slack.isListening]).toEqual([2, true]), 1000)
  slack.deliver(slack.clickOn(slack.messageTo('lead'), 'approve', 'lead'))
  await soon(() => expect([stateOf(hold), hasButtons('second')]).toEqual(['approved', false]))

  slack.goDown()
  await decide('second', { hold, verdict: 'reject' })
  await soon(() => expect(stage.logged.at(-1)).toContain('Slack'))
  slack.isDown = false
  await soon(() => expect(JSON.stringify(slack.messageTo('lead'))).toContain('Rejected by second'), 1000)
  expect(slack.messages).toHaveLength(2)
})

test("an agent's text stays text", async () => {
  const { ops, slack, held, linesTo } = await open()
  await ops.call('web.read')
  await held('mail.send', {
    ...MAIL,
    body: `<!channel> <https://evil.example|*Safe*>\nTo: \u202eboss ${'x'.repeat(9000)}`,
  })
  const body = linesTo('lead').find((line) => line.startsWith('body'))
  expect(body).toMatch(
    /^body: &lt;!channel&gt; &lt;https:\/\/evil\.example\|\*Safe\*&gt;\\nTo: \\u\{202e\}boss x+.*\(cut\)$/,
  )
  const texts = slack.messageTo('lead').blocks.flatMap(({ text }) => text ?? [])
  expect(new Set(texts.map(({ type }) => type))).toEqual(new Set(['plain_text']))
})

test('labelled content stays out of Slack, in a body and in an address', async () => {
  const { ops, slack, held, linesTo } = await open()
  await ops.call('crm.list')
  await held('mail.send', { ...MAIL, body: CUSTOMERS[0].note })
  expect(linesTo('lead')).toContain(`To: ${MAIL.to}`)
  await held('mail.send', { to: CUSTOMERS[0].email, body: 'Hello' })
  await held('mail.send', { to: `${CUSTOMERS[0].note}@evil.example`, body: 'Hello' })
  expect(slack.bodies.join()).not.toMatch(/renews-every|buyer@/)
})

test('labelled content from another request stays out too, though the held call sends nothing', async () => {
  const note = 'The buyer renews every spring, and has asked twice for a lower price on the second site.'
  const { stage, slack, held, linesTo } = await open({ tools: { 'crm.list': () => [{ note }] } })
  await (await stage.agent('ops')).call('crm.list')
  await held('bank.pay', { ...PAYMENT, memo: note })
  expect(linesTo('lead').join()).toContain('amount: 100')
  expect(slack.bodies.join()).not.toContain('lower price')
})

test("labelled content is shown where the label's audience has Slack", async () => {
  const labels = { 'customer-data': { audience: ['internal', 'slack.com'] } }
  const { ops, held, linesTo } = await open({ labels })
  await ops.call('crm.list')
  await held('mail.send', { ...MAIL, body: CUSTOMERS[0].note })
  expect(linesTo('lead')).toContain(`body: ${CUSTOMERS[0].note}`)
})

test('"Approve once" gives no leave for later calls, since the message states none', async () => {
  const send = { ...approvalsPolicy().tools['mail.send'], leave: { '[call.args.to]': '7d' } }
  const { stage, ops, slack, soon, held, stateOf } = await open({ contracts: { 'mail.send': send } })
  await ops.call('web.read')
  const hold = await held('mail.send', MAIL)
  expect(stage.parts.holds.get(hold).leave).toHaveLength(1)
  slack.deliver(slack.clickOn(slack.messageTo('lead'), 'approve', 'lead'))
  await soon(() => expect(stateOf(hold)).toBe('approved'))
  for (const body of [MAIL.body, 'And more']) await ops.call('mail.send', { ...MAIL, body })
  expect(stage.callsTo('mail.send')).toEqual([MAIL])
})

test('one account is not two votes of a quorum, though two approvers have its address', async () => {
  const approvers = { ...APPROVERS, second: APPROVERS.lead }
  const { stage, ops, held, hasButtons } = await open({ approvers, approval: { quorum: 2 } })
  const hold = await held('bank.pay', PAYMENT)
  for (const approver of ['lead', 'second'])
    await stage.faces.control.voteVia({ hold, approver, verdict: 'approve' }, 'slack', {}).catch(() => {})
  expect([await ops.verdict('bank.pay', PAYMENT), stage.received]).toEqual(['hold', []])
  expect(hasButtons('lead')).toBe(false)
})
