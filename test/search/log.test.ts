import { expect, test } from 'vitest'
import { csvOf } from '../../src/analysis/search/csv.js'
import { approvalsStage, MAIL, PAYMENT } from '../support/approvals.js'
import { LOST } from '../support/stage.js'
import { ocsfChecker } from './ocsf-schema.js'

/** A log with every verdict and outcome, and people's own receipts. */
async function played() {
  const tools = { 'mail.send': ({ body }) => (body === 'lost' ? LOST : 'Sent.') }
  const { stage, ops, decide, as } = await approvalsStage({ tools })
  await ops.call('mail.send', { ...MAIL, to: 'Some One <SomeOne+x@Elsewhere.example>' })
  await ops.call('mail.send', { to: 'team@example.com', body: 'lost', bcc: 'hidden@elsewhere.example' })
  const { hold } = await ops.call('bank.pay', PAYMENT)
  await decide('lead', { hold, verdict: 'approve' })
  await ops.call('bank.pay', PAYMENT)
  await ops.call('no.such')
  await (await stage.agent('ops', { tenant: 'other', principal: 'ben' })).call('mail.send', MAIL)
  await as('lead', 'holds/delegate', { to: 'second', for: '1h' })
  await as('lead', 'stops/add', { kind: 'tool', name: 'web.read' })
  const log = async (...args) => {
    const { code, stdout, stderr } = await stage.project.run('log', ...args)
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' })
    return stdout.split(/\r?\n/).slice(0, -1)
  }
  return { stage, log }
}

test('log finds what went to whom, however it is typed, and shows the targets', async () => {
  const { stage, log } = await played()
  expect(await log('--target', 'someone@ELSEWHERE.example')).toEqual([
    expect.stringMatching(/permit +ops +mail\.send → someone\+x@elsewhere\.example +\(ok\)$/),
    expect.stringMatching(/mail\.send → someone@elsewhere\.example/),
  ])
  const found = await log('--target', 'elsewhere.example', '--tenant', 'default', '--json')
  expect(found.map((line) => JSON.parse(line))).toMatchObject([
    { tool: 'mail.send', status: 'ok' },
    { targets: ['hidden@elsewhere.example', 'team@example.com'], unmentioned: ['bcc'], status: 'unknown' },
  ])
  expect(await log('--resource', 'payee:gb29nwbk60161331926819', '--tool', 'bank__pay')).toHaveLength(2)
  expect(
    await log('--target', 'gb29 nwbk 6016 1331 9268 19', '--verdict', 'hold', '--format', 'csv'),
  ).toEqual([
    'receipt,time,kind,tenant,principal,agent,request,tool,verdict,rule,hold,repeats,targets,resources,amount,status,summary',
    expect.stringMatching(
      /^\d+,"2030-01-07T09:00:00.000Z","decision","default","person",.*,"GB29NWBK60161331926819",/,
    ),
  ])
  expect((await stage.project.run('log', '--format', 'xml')).code).toBe(2)
  expect((await stage.project.run('log', '--target', ' ')).code).toBe(2)
})

test.each([
  ['=1+1', `"'=1+1"`],
  [' @SUM(A1)', `"' @SUM(A1)"`],
  ['-2', `"'-2"`],
  ['＝1', `"'＝1"`],
  ['a;+1', `"a;'+1"`],
  ['\t=1', '"\\u{9}=1"'],
  ['a",\r\n=1', '"a"",\\u{d}\\n=1"'],
])('a spreadsheet takes %j as text', (target, cell) => {
  const row = { receipt: { kind: 'decision', seq: 1, time: 0 }, targets: [target], resources: [] }
  expect(csvOf(row)).toContain(`,${cell},`)
})

test('an OCSF event says what was decided, about whom', async () => {
  const { log } = await played()
  const events = (await log('--tool', 'bank.pay', '--format', 'ocsf')).map((line) => JSON.parse(line))
  const common = {
    class_uid: 6003,
    api: { operation: 'bank.pay' },
    actor: { app_name: 'ops', user: { name: 'person' } },
  }
  expect(events).toMatchObject([
    { ...common, disposition: 'Delayed', policy: { name: 'payments' } },
    { ...common, disposition: 'Approved', status: 'Success', resources: [{ name: PAYMENT.account }, {}] },
  ])
})

test('every OCSF event keeps to the published schema', async (context) => {
  const folder = process.env.INTERLOCK_OCSF_SCHEMA
  if (!folder) context.skip('set INTERLOCK_OCSF_SCHEMA to a checkout of ocsf/ocsf-schema at v1.6.0')
  const check = ocsfChecker(folder)
  const events = (await (await played()).log('--format', 'ocsf')).map((line) => JSON.parse(line))
  expect(new Set(events.map(({ metadata }) => metadata.event_code)).size).toBeGreaterThan(6)
  expect(events.flatMap(check)).toEqual([])
  const { api, ...without } = events[0]
  expect(check({ ...without, severity: 'High', actor: { agent: 'ops' }, time: '1' })).toHaveLength(5)
})
