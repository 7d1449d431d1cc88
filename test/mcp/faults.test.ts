// One test for each kind of fault that MCP gateways have shipped, each through the real command.
import { join } from 'node:path'
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest'
import { serveFixture } from '../fixtures/every-feature/http.mjs'
import { ROOT } from '../support/project.js'
import { fixtureOverStdio, isRunning, PATIENT, post, projectWith, READ, serveForTest } from './support.js'

const AWKWARD = ['odd name/é', 'x'.repeat(80)]
const faulty = (name) => ({
  command: process.execPath,
  args: [join(ROOT, 'test/fixtures/faulty-server.mjs'), name],
  shared: true,
})
let project
let agent

beforeAll(async () => {
  const tools = [
    ...['a', 'b'].flatMap((name) =>
      ['raw', 'slow', 'huge', 'spawn', ...AWKWARD].map((tool) => `${name}.${tool}`),
    ),
    ...['confirm', 'test_tool_with_progress', 'test_tool_with_logging', 'test_trigger_tool_change'].map(
      (tool) => `talker.${tool}`,
    ),
  ]
  project = await projectWith(
    { a: faulty('a'), b: faulty('b'), talker: fixtureOverStdio('talker', 'legacy', { mayAsk: 'choices' }) },
    {
      ...Object.fromEntries(tools.map((tool) => [tool, READ])),
      'b.crash': { does: 'write', reversibility: 'reversible' },
    },
  ).serve()
  agent = await project.agent('all')
})
afterAll(() => project.close())

const callOf = (name, args = {}, id = 1) => ({
  jsonrpc: '2.0',
  id,
  method: 'tools/call',
  params: { name, arguments: args },
})
const send = (body, headers) => post(project, agent.token, body, headers)
const json = async (body) => (await send(body)).json()
const listed = async () => (await json({ jsonrpc: '2.0', id: 1, method: 'tools/list' })).result.tools
const raw = async (result) => (await json(callOf('a__raw', { result: JSON.stringify(result) }))).result
const lines = (name) =>
  project
    .read(`${name}.log`)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))

test('every page of tools is listed, though the upstream repeats a cursor', async () => {
  expect((await listed()).map(({ name }) => name)).toEqual(expect.arrayContaining(['a__raw', 'a__slow']))
  expect(lines('a').filter(({ method }) => method === 'tools/list')).toHaveLength(2)
})

test('shared, long and odd names become distinct and safe, and each reaches its own tool', async () => {
  const names = (await listed()).map(({ name }) => name)
  expect(names.filter((name) => !/^[\w-]{1,64}$/.test(name))).toEqual([])
  const answers = await Promise.all(
    names.filter((name) => /odd|xxx/.test(name)).map((name) => agent.call(name)),
  )
  expect(answers.map(({ text }) => text).sort()).toEqual(
    ['a', 'b'].flatMap((name) => AWKWARD.map((tool) => `${name} ran ${tool}`)),
  )
})

test("progress, logging, list changes and mid-call requests reach the caller, and the call's own reach nobody else", async () => {
  const listen = async () => {
    const client = await project.connect((await project.agent('all')).token, {
      capabilities: { elicitation: {} },
    })
    const heard = new Set()
    for (const name of ['message', 'tools/list_changed'])
      client.setNotificationHandler(`notifications/${name}`, () => heard.add(name))
    client.setRequestHandler('elicitation/create', () => heard.add('question') && { action: 'decline' })
    await client.setLoggingLevel('debug')
    return { client, heard }
  }
  const [caller, bystander] = [await listen(), await listen()]
  for (const tool of [
    'test_tool_with_progress',
    'test_tool_with_logging',
    'confirm',
    'test_trigger_tool_change',
  ])
    await caller.client.callTool(
      { name: `talker__${tool}` },
      { onprogress: () => caller.heard.add('progress') },
    )
  await expect
    .poll(() => [...caller.heard], PATIENT)
    .toEqual(['progress', 'message', 'question', 'tools/list_changed'])
  await expect.poll(() => [...bystander.heard], PATIENT).toEqual(['tools/list_changed'])
})

test("a cancellation reaches the upstream under the upstream's own id", async () => {
  const pending = send(callOf('a__slow', { text: 'to cancel' }, 'mine'))
  const { id } = await vi.waitUntil(
    () => lines('a').find(({ params }) => params?.arguments?.text === 'to cancel'),
    PATIENT,
  )
  await send({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 'mine' } })
  await expect
    .poll(() => lines('a').findLast(({ method }) => method === 'notifications/cancelled'), PATIENT)
    .toMatchObject({ params: { requestId: id } })
  expect(await (await pending).text()).toBe('')
})

test('output schemas, _meta, unknown fields and structured-only results pass unchanged', async () => {
  const tool = (await listed()).find(({ name }) => name === 'a__raw')
  expect(tool).toMatchObject({ outputSchema: { required: ['n'] }, _meta: { a: 1 }, 'x-unknown': 2 })
  const result = { structuredContent: { n: 1 }, _meta: { b: 2 }, 'x-unknown': 3 }
  expect(await raw(result)).toEqual({ content: [], ...result })
})

test('an error result is not held to the output schema', async () => {
  const result = { content: [{ type: 'text', text: 'No.' }], isError: true }
  expect(await raw(result)).toEqual(result)
})

test('an oversized reply or body fails alone, and the limit is named', async () => {
  expect((await agent.call('a__huge')).text).toContain('64 MiB')
  const response = await send(callOf('a__slow', { text: 'x'.repeat(16 * 1024 * 1024) }))
  expect([response.status, (await response.json()).error.message]).toEqual([
    413,
    expect.stringContaining('16 MiB'),
  ])
  expect((await agent.call('a__slow', { text: 'alive', delayMs: 0 })).text).toBe('alive')
  expect(lines('a').filter(({ method }) => method === 'initialize')).toHaveLength(1)
})

test('integers above 2^53 keep their digits in both directions', async () => {
  const call = callOf('a__raw', { n: 0, result: '{"content":[],"n":9007199254740995}' })
  const response = await send(JSON.stringify(call).replace('"n":0', '"n":9007199254740993'))
  expect(await response.text()).toContain('"n":9007199254740995')
  expect(project.read('a.log')).toContain('"n":9007199254740993')
})

// Their cap and expiry are in upstreams.test.ts.
test('child processes and their children end with the gateway', async () => {
  const own = await serveForTest({ a: faulty('a') }, { 'a.spawn': READ })
  const pids = JSON.parse((await (await own.agent('all')).call('a__spawn')).text)
  expect(pids.filter(isRunning)).toHaveLength(2)
  await own.stop()
  await expect.poll(() => pids.filter(isRunning), PATIENT).toEqual([])
})

test('an upstream that died comes back, harms no other, and is not sent the uncertain write again', async () => {
  expect((await agent.call('b__crash'))._meta['interlock/outcome'].status).toBe('unknown')
  expect((await agent.call('a__slow', { text: 'unharmed', delayMs: 0 })).text).toBe('unharmed')
  await expect
    .poll(async () => (await agent.call('b__slow', { text: 'back', delayMs: 0 })).text, PATIENT)
    .toBe('back')
  expect((await agent.call('b__crash')).rule).toBe('unknown-outcome')
  expect(lines('b').filter(({ params }) => params?.name === 'crash')).toHaveLength(1)
})

test('a session that the upstream has forgotten is replaced', async () => {
  const fixture = await serveFixture('legacy')
  onTestFinished(fixture.close)
  const { call } = await (await serveForTest({ up: { url: fixture.url } }, { 'up.echo': READ })).agent('all')
  fixture.forgetSessions()
  await expect.poll(async () => (await call('up__echo')).text, PATIENT).toBe('{}')
  expect(fixture.received.filter(({ method }) => method === 'initialize')).toHaveLength(2)
})

test("noise on a server's standard output is skipped and logged", () => {
  expect(project.serverLog).toContain('a: Skipped output that is not MCP: Listening')
})

test('replies do not cross between clients or calls that share an id', async () => {
  const tokens = [agent.token, agent.token, (await project.agent('all')).token]
  const replies = tokens.map(async (token, index) => {
    const response = await post(
      project,
      token,
      callOf('a__slow', { text: `${index}`, delayMs: 90 - 40 * index }),
    )
    return (await response.json()).result.content[0].text
  })
  expect(await Promise.all(replies)).toEqual(['0', '1', '2'])
})

const SNEAKED = JSON.stringify(callOf('a__slow', { text: 'sneaked', delayMs: 0 }))

test.each([
  ['a member in another case', SNEAKED.replace('"name"', '"Name":"crash","name"')],
  ['a duplicate member', SNEAKED.replace('"name"', '"name":"a__crash","name"')],
  ['a duplicate argument', SNEAKED.replace('"text"', '"text":"judged","text"')],
  ['a batch', `[${SNEAKED}]`],
])('%s is refused, and nothing is forwarded', async (_, body) => {
  expect(await json(body)).toHaveProperty('error')
  expect(project.read('a.log')).not.toContain('sneaked')
})

test('a content type in another case does not skip the policy', async () => {
  const response = await send(callOf('a__crash'), { 'content-type': 'Application/json' })
  expect((await response.json()).result._meta['interlock/decision'].verdict).toBe('deny')
  expect(lines('a').filter(({ params }) => params?.name === 'crash')).toEqual([])
})
