import { request } from 'node:http'
import Sqlite from 'better-sqlite3'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { parse } from 'yaml'
import { EXAMPLE_POLICY, operationsProject } from '../support/project.js'

const MAIL = { to: ['team@example.com'], subject: 'Hello', body: 'Hello.' }
const callText = (params) => JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params })
const GOOD_CALL = callText({ name: 'mail__send', arguments: MAIL })
let project

beforeAll(async () => {
  const policy = parse(EXAMPLE_POLICY)
  policy.rules.fragile = {
    says: 'Its condition throws when a subject is "throw".',
    steps: { send: { tool: 'mail.send', when: 'send.args.subject == "throw" && send.args.to[5] == "x"' } },
    verdict: 'forbid',
  }
  project = await operationsProject({ policy }).serve()
})
afterAll(() => project.close())

function post(token, body, headers = {}) {
  const all = {
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
    ...headers,
  }
  if (token) all.authorization = `Bearer ${token}`
  return new Promise((resolve, reject) => {
    const sent = request(`${project.url}/mcp`, { method: 'POST', headers: all }, async (response) => {
      resolve({ status: response.statusCode, text: Buffer.concat(await response.toArray()).toString() })
    })
    sent.on('error', reject).end(body)
  })
}

async function expectNoEffect(work) {
  const before = project.received().length
  const reply = await work()
  expect(project.received().slice(before)).toEqual([])
  return reply
}

test('the call that these tests spoil runs when it is left whole', async () => {
  const { token } = await project.agent('ops')
  expect((await post(token, GOOD_CALL)).status).toBe(200)
  expect(project.received('mail').at(-1).args).toEqual(MAIL)
})

describe('a token that is', () => {
  const refused = (token) => expectNoEffect(() => post(token, GOOD_CALL))

  test('missing', async () => {
    expect(await refused(undefined)).toMatchObject({ status: 401, text: expect.stringContaining('token') })
  })

  test('expired', async () => {
    const { token, expiresAt } = await project.api('tasks/open', {
      agent: 'ops',
      principal: 'late',
      ttl: '1s',
    })
    await expect.poll(() => Date.now()).toBeGreaterThan(Date.parse(expiresAt))
    expect(await refused(token)).toMatchObject({ status: 401, text: expect.stringContaining('expired') })
  })

  test('forged', async () => {
    const [header, claims, signature] = (await project.agent('reader')).token.split('.')
    const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url')
    const widened = encode({
      ...JSON.parse(Buffer.from(claims, 'base64url').toString()),
      agent: 'ops',
      tools: ['mail.send'],
    })
    for (const token of [
      `${header}.${widened}.${signature}`,
      `${encode({ alg: 'none', typ: 'at+jwt' })}.${widened}.`,
    ]) {
      expect(await refused(token)).toMatchObject({
        status: 401,
        text: expect.stringContaining('not one that this gateway signed'),
      })
    }
  })

  test("an approver's or the operator's credential", async () => {
    for (const name of ['operator', 'approvers/security-lead'])
      expect((await refused(project.credential(name))).status).toBe(401)
  })

  test('without the tool', async () => {
    const reader = await project.agent('reader')
    expect((await reader.client.listTools()).tools.map(({ name }) => name)).toEqual([
      'docs__read_document',
      'crm__list_customers',
      'interlock__resume',
    ])
    for (const name of ['mail__send', 'iam__revoke_access', 'mail.send', 'nothing']) {
      expect(await expectNoEffect(() => reader.call(name, MAIL))).toMatchObject({
        verdict: 'deny',
        rule: 'scope',
      })
    }
  })
})

test.each([
  ['broken JSON', GOOD_CALL.slice(0, -1), {}, /JSON/],
  ['a batch', `[${GOOD_CALL}]`, {}, /batch/i],
  [
    'a duplicate key',
    GOOD_CALL.replace('"subject"', '"to":["x@elsewhere.example"],"subject"'),
    {},
    /twice|duplicate/i,
  ],
  [
    'a second name in another case',
    callText({ name: 'docs__read_document', Name: 'mail__send', arguments: MAIL }),
    {},
    /Name/,
  ],
  [
    'arguments of the wrong type',
    callText({ name: 'mail__send', arguments: { ...MAIL, to: 7 } }),
    {},
    /must be array/,
  ],
  [
    'an argument in another case',
    callText({ name: 'mail__send', arguments: { ...MAIL, TO: ['x@elsewhere.example'] } }),
    {},
    /TO/,
  ],
  ['a foreign origin', GOOD_CALL, { origin: 'https://elsewhere.example' }, /Origin/i],
  ['a foreign host', GOOD_CALL, { host: 'elsewhere.example' }, /Host/i],
])('%s has no effect, and the error names the cause', async (_, body, headers, cause) => {
  const { token } = await project.agent('ops')
  expect((await expectNoEffect(() => post(token, body, headers))).text).toMatch(cause)
})

test('a rule that throws denies', async () => {
  const ops = await project.agent('ops')
  const reply = await expectNoEffect(() => ops.call('mail__send', { ...MAIL, subject: 'throw' }))
  expect(reply).toMatchObject({
    verdict: 'deny',
    rule: 'fragile',
    text: expect.stringContaining('could not be evaluated'),
  })
})

test('an unwritable store denies, and leaves no trace in history once it can be written again', async () => {
  const ops = await project.agent('ops')
  const other = new Sqlite(project.path('.interlock/interlock.db'))
  other.exec("CREATE TRIGGER full_disk BEFORE INSERT ON seals BEGIN SELECT RAISE(ABORT, 'disk is full'); END")
  const replies = await expectNoEffect(() =>
    Promise.all([ops.call('crm__list_customers'), ops.call('mail__send', MAIL)]),
  )
  for (const reply of replies)
    expect(reply).toMatchObject({
      verdict: 'deny',
      rule: 'unavailable',
      text: expect.stringContaining('disk is full'),
    })

  other.exec('DROP TRIGGER full_disk; BEGIN IMMEDIATE')
  expect((await expectNoEffect(() => ops.call('mail__send', MAIL))).text).toContain(
    'The store cannot be written',
  )
  other.close()

  expect((await ops.call('mail__send', { ...MAIL, to: ['anyone@elsewhere.example'] })).verdict).toBe('permit')
})

test("an agent's token can neither approve nor open a task", async () => {
  const ops = await project.agent('ops')
  await ops.call('crm__list_customers')
  const { hold } = await ops.call('mail__send', { ...MAIL, to: ['anyone@elsewhere.example'] })
  await expect(project.api('holds/decide', { hold, verdict: 'approve' }, ops.token)).rejects.toMatchObject({
    code: 'refused',
  })
  await expect(project.api('tasks/open', { agent: 'ops', principal: 'x' }, ops.token)).rejects.toMatchObject({
    code: 'refused',
  })
})
