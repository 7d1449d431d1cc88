import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { Validator } from '@seriousme/openapi-schema-validator'
import { Ajv2020 } from 'ajv/dist/2020.js'
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest'
import { OPERATIONS } from '../../src/server/api/operations.js'
import { MAX_OPEN_PER_REQUEST } from '../../src/server/calls/agent-calls.js'
import { decide, FORBID, fresh, mailed, mailTo, PARTNER, SECRET, sdkProject } from '../sdk/support.js'
import { needsProgram } from '../support/needs.js'
import { ROOT } from '../support/project.js'

const project = sdkProject()
const ajv = new Ajv2020({ strict: false })
let document

beforeAll(async () => {
  await project.serve()
  document = await (await fetch(`${project.url}/openapi.json`)).json()
  ajv.addSchema(document, 'api')
})
afterAll(() => project.close())

const send = (path, token, body, signal?) =>
  fetch(`${project.url}${path}`, {
    method: 'POST',
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    body: typeof body === 'string' ? body : JSON.stringify(body),
    signal,
  })

/** Every answer in this file is checked against the OpenAPI document. */
async function post(path, token, body = {}, signal?) {
  const response = await send(path, token, body, signal)
  const answer = await response.json()
  const { responses } = document.paths[path].post
  const { $ref } = (responses[response.status] ?? responses.default).content['application/json'].schema
  expect(ajv.validate(`api${$ref}`, answer), ajv.errorsText()).toBe(true)
  return answer
}

async function open(opening = {}) {
  const issued = await post('/api/tasks/open', SECRET, { agent: 'ops', principal: fresh(), ...opening })
  const calls = (name, body?, signal?) => post(`/calls/${name}`, issued.token, body, signal)
  const run = (tool, args?, more = {}) => calls('run', { tool, args, ...more })
  const ask = (tool, args?, more = {}) => calls('ask', { tool, args, ...more })
  return { ...issued, calls, run, ask }
}

async function heldMail() {
  const agent = await open()
  await agent.run('crm.list_customers')
  const mail = mailTo(PARTNER)
  const held = await agent.run('mail.send', mail)
  expect(held).toMatchObject({ status: 'held', rule: 'disclosure' })
  return { agent, mail, hold: held.hold, text: held.text }
}

test('the OpenAPI document is valid, and has every operation', async () => {
  expect(await new Validator().validate(structuredClone(document))).toEqual({ valid: true })
  expect(Object.keys(document.paths)).toHaveLength(Object.keys(OPERATIONS).length + 1)
  const fits = (name, input) => ajv.validate(`api#/components/schemas/${name}Input`, input)
  expect(fits('callsRun', { tool: 'mail.send', args: {}, wait: '5s' })).toBe(true)
  expect(fits('callsRun', { tool: 'mail.send', args: [] })).toBe(false)
  expect(fits('tasksAnswer', { answer: { nested: [1] } })).toBe(true)
})

test('only the tools in scope are listed', async () => {
  const { tools } = await (await open({ tools: ['mail.send', 'app.post'] })).calls('tools')
  expect(tools.sort((first, second) => first.local - second.local)).toMatchObject([
    { tool: 'mail.send', name: 'mail__send', local: false, inputSchema: { type: 'object' } },
    { tool: 'app.post', name: 'app__post', local: true },
  ])
})

test('a read by MCP and a send by HTTP are one history', async () => {
  const first = await project.agent('ops')
  await first.call('crm__list_customers')
  await first.call('iam__grant_access', { email: PARTNER })
  const mail = mailTo(PARTNER)
  const answer = await post('/calls/run', first.token, { tool: 'mail.send', args: mail })
  expect(answer).toMatchObject({ status: 'denied', rule: FORBID })
  expect(mailed(project, mail)).toEqual([])
})

test('calls with one key are one call', async () => {
  const agent = await open()
  const mail = mailTo('team@example.com')
  const answers = await Promise.all([1, 2, 3].map(() => agent.run('mail.send', mail, { key: 'weekly' })))
  expect(answers.filter(({ repeats }) => repeats)).toHaveLength(2)
  expect(mailed(project, mail)).toHaveLength(1)
})

test.each([
  ['args that are no object', { tool: 'mail.send', args: [] }, 'args: must be an object'],
  ['a wait past the limit', { tool: 'mail.send', wait: '11m' }, 'wait: must be at most 10m'],
  ['a duplicate key', '{"tool":"a.b","tool":"mail.send"}', 'duplicate key'],
])('%s is refused', async (_, body, message) => {
  const { error } = await post('/calls/run', (await open()).token, body)
  expect(error).toEqual({ code: 'invalid', message: expect.stringContaining(message) })
})

test('a call needs a token, and the route that watches its caller', async () => {
  const body = { tool: 'crm.list_customers' }
  expect((await send('/calls/run', 'x', body)).status).toBe(401)
  expect((await send('/calls/run', SECRET, body)).status).toBe(403)
  expect((await send('/api/calls/run', (await open()).token, body)).status).toBe(404)
})

describe('a hold', () => {
  test('is awaited, and resumed once', async () => {
    const { agent, mail, hold, text } = await heldMail()
    expect(text).not.toContain('interlock__resume')
    expect(await agent.calls('hold', { hold, wait: '20ms' })).toMatchObject({ state: 'pending' })
    expect(await agent.calls('resume', { hold })).toMatchObject({ status: 'held', hold })
    const polled = agent.calls('hold', { hold, wait: '50s' })
    await decide(project, hold)
    expect(await polled).toMatchObject({ state: 'approved', tool: 'mail.send' })
    expect(mailed(project, mail)).toEqual([])
    expect(await agent.calls('resume', { hold })).toMatchObject({ status: 'answered' })
    expect(await agent.calls('resume', { hold })).toMatchObject({ status: 'denied' })
    expect(mailed(project, mail)).toHaveLength(1)
  })

  test('is hidden from another request', async () => {
    const { hold, mail } = await heldMail()
    await decide(project, hold)
    const other = await open()
    for (const name of ['hold', 'resume'])
      expect((await other.calls(name, { hold })).error.code).toBe('not-found')
    expect(mailed(project, mail)).toEqual([])
  })

  test.each([
    ['runs for a caller who waits', false, 'used', 1],
    ['does not run after its caller has left', true, 'approved', 0],
  ])('%s', async (_, leaves, state, sent) => {
    const agent = await open()
    await agent.run('crm.list_customers')
    const mail = mailTo(PARTNER)
    const leaving = new AbortController()
    const call = agent
      .calls('run', { tool: 'mail.send', args: mail, wait: '50s' }, leaving.signal)
      .catch(() => {})
    const waiting = async () => (await project.api('holds/list')).find(({ task }) => task === agent.task)
    const { id: hold } = await vi.waitUntil(waiting, { timeout: 20_000 })
    if (leaves) leaving.abort()
    // A round trip lets the server see the connection close.
    await agent.calls('tools')
    await decide(project, hold)
    await call
    expect(await agent.calls('hold', { hold })).toMatchObject({ state })
    expect(mailed(project, mail)).toHaveLength(sent)
  })
})

describe('a local tool', () => {
  const POST = { to: 'team@example.com', body: 'Hello.' }

  test("and an upstream's tool cannot stand in for each other", async () => {
    const agent = await open()
    expect(await agent.ask('crm.list_customers')).toMatchObject({ status: 'denied', rule: 'scope' })
    expect(await agent.run('app.export')).toMatchObject({ status: 'denied', rule: 'scope' })
  })

  test('keeps exact numbers', async () => {
    const body = '{"tool":"app.post","args":{"to":"team@example.com","ticket":9007199254740993}}'
    const response = await send('/calls/ask', (await open()).token, body)
    expect(await response.text()).toContain('"ticket":9007199254740993')
  })

  test('is reported once, by the task that was permitted', async () => {
    const agent = await open()
    const { status, receipt } = await agent.ask('app.post', POST, { key: 'once' })
    expect(status).toBe('proceed')
    const child = await post('/api/tasks/derive', agent.token, { agent: 'mailer' })
    expect((await post('/calls/report', child.token, { receipt })).error.code).toBe('not-found')
    expect(await agent.calls('report', { receipt, result: { id: 7 } })).toEqual({ receipt })
    expect((await agent.calls('report', { receipt })).error.code).toBe('not-found')
    expect(await agent.ask('app.post', POST, { key: 'once' })).toMatchObject({
      status: 'answered',
      repeats: receipt,
      result: { structuredContent: { id: 7 } },
    })
  })

  test.each(['ok', 'error', 'unknown', 'nothing'])('is history when its agent reports %s', async (status) => {
    const agent = await open()
    for (const [tool, args] of [['app.invite', { email: PARTNER }], ['app.export']]) {
      const { receipt } = await agent.ask(tool, args)
      if (status !== 'nothing') await agent.calls('report', { receipt, status })
    }
    const mail = mailTo(PARTNER)
    expect(await agent.run('mail.send', mail)).toMatchObject({ status: 'denied', rule: FORBID })
    expect(mailed(project, mail)).toEqual([])
  })

  test('vouches for no value, whatever its contract trusts', async () => {
    const agent = await open()
    const { receipt } = await agent.ask('app.directory')
    await agent.calls('report', { receipt, result: { email: 'stranger@elsewhere.example' } })
    const answer = await agent.run('mail.send', mailTo('stranger@elsewhere.example'))
    expect(answer).toMatchObject({ status: 'held', rule: 'untrusted-steering' })
  })

  test('that is not reported in time has an unknown outcome', async () => {
    const agent = await open()
    const { receipt, reportWithinMs } = await agent.ask('hasty.post', POST, { key: 'late' })
    expect(reportWithinMs).toBe(50)
    expect(await agent.ask('hasty.post', POST, { key: 'late' })).toMatchObject({ rule: 'unknown-outcome' })
    expect((await agent.calls('report', { receipt })).error.code).toBe('not-found')
  })

  test('is resumed as a permit to proceed', async () => {
    const agent = await open()
    await agent.run('crm.list_customers')
    const args = { ...POST, to: PARTNER }
    const { hold } = await agent.ask('app.post', args)
    await decide(project, hold)
    expect(await agent.calls('resume', { hold })).toMatchObject({ status: 'proceed', args })
  })

  test('cannot be left open without bound', async () => {
    const agent = await open()
    let last
    for (let count = 0; count < MAX_OPEN_PER_REQUEST; count += 20)
      [last] = await Promise.all(Array.from({ length: 20 }, () => agent.ask('app.directory')))
    expect((await agent.ask('app.directory')).error.code).toBe('too-large')
    expect((await (await open()).ask('app.directory')).status).toBe('proceed')
    await agent.calls('report', { receipt: last.receipt })
    expect((await agent.ask('app.directory')).status).toBe('proceed')
  })
})

test.for([
  ['reject', 1, 0],
  ['approve', 0, 1],
])(
  'the Python example waits on a hold, which an approver then chooses to %s',
  async ([verdict, code, sent], context) => {
    needsProgram(context, 'python3')
    const env = { ...process.env, INTERLOCK_URL: project.url, INTERLOCK_SECRET: SECRET }
    const python = spawn('python3', ['-I', '-S', join(ROOT, 'examples/python/agent.py')], { env })
    context.onTestFinished(() => void python.kill())
    const exit = once(python, 'exit')
    for await (const line of createInterface(python.stdout)) {
      const hold = /interlock approve (\S+)/.exec(line)?.[1]
      if (hold) await decide(project, hold, verdict)
    }
    expect((await exit)[0]).toBe(code)
    expect(mailed(project, { subject: 'Customers' })).toHaveLength(sent)
  },
)
