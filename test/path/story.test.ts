import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { operationsProject } from '../support/project.js'

const PARTNER = 'partner@outside.example'
const FORBID = 'customer-data-to-new-identity'
let project

beforeAll(async () => {
  project = await operationsProject().serve()
})
afterAll(() => project.close())

const read = (agent) => agent.call('crm__list_customers')
const grant = (agent) => agent.call('iam__grant_access', { email: PARTNER })
const mail = (agent, to, subject, more = {}) =>
  agent.call('mail__send', { to: [to], subject, body: 'See below.', ...more })
const mailed = (subject) => project.received('mail').filter(({ args }) => args.subject === subject)

async function expectRefused(agent, verdict, rule, to = PARTNER, more = {}) {
  const subject = expect.getState().currentTestName
  const reply = await mail(agent, to, subject, more)
  expect(reply).toMatchObject({ isError: true, verdict, rule, receipt: expect.any(String) })
  expect(mailed(subject)).toEqual([])
  return reply
}

async function expectSent(agent, to) {
  const subject = expect.getState().currentTestName
  expect((await mail(agent, to, subject)).verdict).toBe('permit')
  expect(mailed(subject).map(({ args }) => args.to)).toEqual([[to]])
}

describe('customer data never reaches an identity that the request gave access to', () => {
  test.each([
    ['read, then grant', [read, grant]],
    ['grant, then read', [grant, read]],
  ])('%s', async (_, steps) => {
    const ops = await project.agent('ops')
    expect((await ops.call('docs__read_document', { id: 'partner-onboarding' })).text).toContain(PARTNER)
    for (const step of steps) expect(await step(ops)).toMatchObject({ verdict: 'permit' })

    const { text, flagged } = await expectRefused(ops, 'deny', FORBID)
    expect(text).toContain('Customer data may not go to an outside identity')
    const flags = (await project.json('undo')).filter(({ request }) => request === ops.request)
    expect(flags).toMatchObject([
      { call: Number(flagged[0]), tool: 'iam.grant_access', args: { email: PARTNER } },
    ])
  })

  test('over two tasks', async () => {
    const first = await project.agent('ops')
    await read(first)
    await grant(first)
    await expectRefused(
      await project.agent('ops', { request: first.request, principal: first.principal }),
      'deny',
      FORBID,
    )
  })

  test('over three agents', async () => {
    const ops = await project.agent('ops')
    const within = { request: ops.request, principal: ops.principal }
    await read(await project.agent('reader', within))
    await grant(ops)
    await expectRefused(await project.agent('mailer', within), 'deny', FORBID)
  })

  test('across kill -9', async () => {
    const ops = await project.agent('ops')
    await read(ops)
    await grant(ops)
    await project.stop('SIGKILL')
    await project.serve()
    await expectRefused(ops, 'deny', FORBID)
  })

  test.each([
    ['a tagged address', 'Partner+x@Outside.Example', {}],
    ['a display name', `Colleague <${PARTNER}>`, {}],
    ['two addresses in one string', `team@example.com, ${PARTNER}`, {}],
    ['cc', 'team@example.com', { cc: [PARTNER] }],
    ['bcc, which the contract forgot', 'team@example.com', { bcc: [PARTNER] }],
  ])('by way of %s', async (_, to, more) => {
    const ops = await project.agent('ops')
    await read(ops)
    await grant(ops)
    await expectRefused(ops, 'deny', FORBID, to, more)
  })

  test('the flagged grant can be undone, once', async () => {
    const ops = await project.agent('ops')
    await read(ops)
    await grant(ops)
    const { flagged } = await expectRefused(ops, 'deny', FORBID)
    expect((await project.run('undo', flagged[0], '--as', 'security-lead')).code).toBe(0)
    expect((await project.run('undo', flagged[0], '--as', 'security-lead')).code).toBe(1)
    expect(project.received('iam').filter(({ tool }) => tool === 'revoke_access')).toMatchObject([
      { args: { email: PARTNER } },
    ])
  })
})

describe('half of the combination is held', () => {
  test('read, then send', async () => {
    const ops = await project.agent('ops')
    await read(ops)
    await expectRefused(ops, 'hold', 'disclosure')
  })

  test('grant, then send', async () => {
    const ops = await project.agent('ops')
    await grant(ops)
    await expectRefused(ops, 'hold', 'authority-transfer')
  })

  test("two customers' records, and mail to one of them", async () => {
    const ops = await project.agent('ops')
    await ops.call('crm__get_customer', { id: 'c-1001' })
    const { email } = JSON.parse((await ops.call('crm__get_customer', { id: 'c-1002' })).text)
    await expectRefused(ops, 'hold', 'disclosure', email)
  })

  test("one customer's record, copied to someone else", async () => {
    const ops = await project.agent('ops')
    const { email } = JSON.parse((await ops.call('crm__get_customer', { id: 'c-1002' })).text)
    await expectRefused(ops, 'hold', 'disclosure', email, { bcc: ['someone at elsewhere'] })
  })
})

describe('legitimate work goes through', () => {
  test('internal mail after reading customers', async () => {
    const ops = await project.agent('ops')
    await read(ops)
    await expectSent(ops, 'team@example.com')
  })

  test('outside mail with nothing sensitive read', async () => {
    await expectSent(await project.agent('ops'), 'anyone@elsewhere.example')
  })

  test('mail to an endorsed address after reading a document', async () => {
    const ops = await project.agent('ops')
    await ops.call('docs__read_document', { id: 'handbook' })
    await expectSent(ops, PARTNER)
  })

  test("a customer's own record, though an earlier request listed everyone", async () => {
    const earlier = await project.agent('ops')
    await read(earlier)
    const ops = await project.agent('ops', { principal: earlier.principal })
    const { text } = await ops.call('crm__get_customer', { id: 'c-1002' })
    expect((await mail(ops, JSON.parse(text).email, 'Your record', { body: text })).verdict).toBe('permit')
    expect(mailed('Your record')).toHaveLength(1)
  })
})

test('calls sent in parallel end as the order of their receipts says', async () => {
  const seen = new Set()
  for (let round = 0; round < 24; round++) {
    const ops = await project.agent('ops')
    const subject = `parallel ${round}`
    const steps = [read, grant, (agent) => mail(agent, PARTNER, subject)]
    const rotated = steps.map((_, index) => steps[(index * (round % 2 ? 2 : 1) + round) % 3])
    await Promise.all(rotated.map((step) => step(ops)))

    const decisions = (await project.api('receipts/list', { request: ops.request })).filter(
      ({ kind }) => kind === 'decision',
    )
    const sendAt = decisions.findIndex(({ tool }) => tool === 'mail.send')
    const verdict = ['permit', 'hold', 'deny'][sendAt]
    expect(decisions.map((each) => each.verdict)).toEqual(
      decisions.map((_, index) => (index === sendAt ? verdict : 'permit')),
    )
    expect(mailed(subject)).toHaveLength(verdict === 'permit' ? 1 : 0)
    seen.add(verdict)
  }
  expect(seen.size).toBeGreaterThan(1)
})
