// Two nodes, with each step of a piece of work sent to the node that did not have the step before.
import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, readFileSync } from 'node:fs'
import { request } from 'node:http'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'
import { afterAll, beforeEach, expect, onTestFinished, test } from 'vitest'
import { TASKS_EXTENSION } from '../../src/base/mcp.js'
import { SEQ_BLOCK } from '../../src/store/postgres/schema.js'
import { eventually, httpServer } from '../../src/upstreams/testing/harness.js'
import { fixtureOverStdio, MODERN, modernRequest, READ } from '../mcp/support.js'
import { register, startProvider } from '../oauth/support.js'
import { Fleet, POLICY } from '../support/fleet.mjs'
import { postgresForFile } from '../support/postgres.js'
import { PROGRAMS } from '../support/postgres-cluster.mjs'
import { signedVote } from '../support/votes.js'

const TWO_ROUNDS = 'test_input_required_result_multi_round'
const SEND = { does: 'send', target: { id: 'email' }, returns: { trusted: 'all' } }
const tools = {
  ...POLICY.tools,
  't.north': SEND,
  [`q.${TWO_ROUNDS}`]: READ,
  'own.note': { does: 'write', inert: ['id'] },
}
const hurried = { says: 'Ask first.', steps: { it: { tool: 't.left' } }, verdict: 'approve' }
const steps = { read: { does: 'read', label: 'secret' }, act: { tool: 't.south' } }
const policy = {
  ...{ labels: POLICY.labels, tools, agents: { worker: { tools: Object.keys(tools) } } },
  approvers: { lead: { may: [...POLICY.approvers.lead.may, 'hurried'] } },
  rules: {
    risky: POLICY.rules.risky,
    'after-secret': { ...POLICY.rules['after-secret'], steps },
    hurried: { ...hurried, approval: { deadline: '2s' } },
  },
}
const settings = {
  upstreams: { q: fixtureOverStdio('q', 'modern', { mayAsk: 'elicitation' }), own: { local: true } },
  ...{ holds: { wait: '0s' }, recorder: { separate: true, every: '100ms' }, retention: '30d' },
}

const postgres = postgresForFile()
const fleet = new Fleet()
let store
let database
let started

beforeEach(() => {
  started ??= (async () => {
    store = await postgres.newDatabase()
    await (await fleet.configure(true, settings, policy)).start(0, store)
    await fleet.start(1, store)
    database = await postgres.connect(store)
  })()
  return started
})
afterAll(() => fleet.close())

const ran = (id) => fleet.received.filter((call) => call.id === id)
const receiptsOf = ({ request }) => fleet.api(0, 'receipts/list', { request })
const ask = (node, { token }, name, input) => fleet.post(node, `/calls/${name}`, token, input)

async function tablesHolding(text) {
  const tables = await database.query("SELECT tablename FROM pg_tables WHERE schemaname = 'interlock'")
  const found = []
  for (const { tablename } of tables.rows) {
    const query = `SELECT FROM interlock.${tablename} each WHERE strpos(each::text, $1) > 0`
    if ((await database.query(query, [text])).rowCount) found.push(tablename)
  }
  return found
}

/** An official client whose calls begin on node 0, and whose every other message goes to node 1. */
async function splitClient({ token }, options) {
  const client = new Client(
    { name: 'split', version: '1' },
    { ...options, capabilities: { elicitation: {} } },
  )
  const fetchSplit = (_, init) => {
    const { method, params } = JSON.parse(init.body ?? '{}')
    return fetch(`${fleet.nodes[method === 'tools/call' && !params.requestState ? 0 : 1].url}/mcp`, init)
  }
  const requestInit = { headers: { authorization: `Bearer ${token}` } }
  const url = new URL(`${fleet.nodes[0].url}/mcp`)
  await client.connect(new StreamableHTTPClientTransport(url, { requestInit, fetch: fetchSplit }))
  onTestFinished(() => client.close())
  return client
}

function inBackground(node, ...args) {
  const child = fleet.spawn(node, store, args)
  const exited = once(child, 'exit')
  onTestFinished(async () => void (child.kill() && (await exited)))
  const lines = []
  createInterface(child.stdout).on('line', (line) => lines.push(line))
  return lines
}

test.each([
  ['2025', {}],
  ['2026', MODERN],
])("a %s client answers a tool's questions through another node", async (_, options) => {
  const task = await fleet.open(0, 'answerer')
  const client = await splitClient(task, options)
  client.setRequestHandler('elicitation/create', () => ({
    action: 'accept',
    content: { name: 'Ana', color: 'red' },
  }))
  const { content } = await client.callTool({ name: `q__${TWO_ROUNDS}`, arguments: {} })
  expect(content[0].text).toMatch(/Ana.*red/)
  expect((await receiptsOf(task)).filter(({ kind }) => kind === 'decision')).toHaveLength(1)
})

test('a requestState works through another node once, and only for its own task', async () => {
  const [task, other] = [await fleet.open(0, 'paused'), await fleet.open(0, 'paused')]
  const call = (node, { token }, more) =>
    modernRequest(
      fleet.nodes[node],
      token,
      'tools/call',
      { name: `q__${TWO_ROUNDS}`, ...more },
      { elicitation: {} },
    )
  const { requestState } = (await call(0, task)).result
  expect((await call(1, other, { requestState })).error.code).toBe(-32602)
  expect((await call(1, task, { requestState })).result.resultType).toBe('input_required')
  expect((await call(1, task, { requestState })).error.code).toBe(-32602)
  expect((await call(1, task, { requestState: 'node_0.gone' })).error.message).toContain('has gone')
})

test('a share made on one node stands on the other, until the first ends it', async () => {
  const task = await fleet.api(0, 'rolling/token', { agent: 'worker' }, 'desktop')
  const send = (node) => fleet.call(node, task, 'north', { id: 'friend@elsewhere.example' })
  const asLead = (name, input) => fleet.api(0, name, input, 'approvers/lead')
  await fleet.call(0, task, 'secret')
  const { hold } = await send(1)
  const vote = { hold, verdict: 'approve', share: '1h' }
  await asLead('holds/decide', await signedVote(asLead, join(fleet.folder, 'node-0'), vote))
  await fleet.call(0, task, 'save', { id: 'draft' })
  await fleet.call(0, task, 'load', { id: 'draft' })
  // The first is the approved call itself.
  for (const node of [0, 1]) expect((await send(node)).verdict).toBe('permit')
  expect(await fleet.api(1, 'holds/shares')).toMatchObject([{ id: hold }])
  await asLead('holds/unshare', { hold })
  expect((await send(1)).verdict).toBe('hold')
  expect(ran('friend@elsewhere.example')).toHaveLength(2)
})

test("a 2025 client's cancellation, and a task's, reach the node that runs the call", async () => {
  const task = await fleet.open(0, 'canceller')
  const giveUp = new AbortController()
  const call = (name) => ({ name: `t__${name}`, arguments: { id: name, hangs: true } })
  const running = once(fleet, 'call')
  ;(await splitClient(task)).callTool(call('look'), { signal: giveUp.signal }).catch(() => {})
  await running
  giveUp.abort()
  await eventually(async () => expect((await receiptsOf(task)).at(-1).kind).toBe('outcome'))

  const send = (node, method, params) =>
    modernRequest(fleet.nodes[node], task.token, method, params, { extensions: { [TASKS_EXTENSION]: {} } })
  const { taskId, statusMessage } = (await send(1, 'tools/call', call('risky'))).result
  const asLead = (name, input) => fleet.api(1, name, input, 'approvers/lead')
  const vote = { hold: /hold_\w+/.exec(statusMessage)[0], verdict: 'approve' }
  await asLead('holds/decide', await signedVote(asLead, join(fleet.folder, 'node-0'), vote))
  const polled = send(0, 'tasks/get', { taskId })
  await eventually(() => expect(ran('risky')).toHaveLength(1))
  await send(1, 'tasks/cancel', { taskId })
  await polled
  await eventually(async () =>
    expect((await send(1, 'tasks/get', { taskId })).result.status).toBe('completed'),
  )
})

test('a local call is reported through another node, once, by its own task', async () => {
  const [task, other] = [await fleet.open(0, 'reporter'), await fleet.open(0, 'reporter')]
  const { receipt } = await ask(0, task, 'ask', { tool: 'own.note', args: { id: 'local' } })
  const report = { receipt, result: `${'long '.repeat(200_000)}the-end` }
  await expect(ask(1, other, 'report', report)).rejects.toThrow('404')
  expect(await ask(1, task, 'report', report)).toEqual({ receipt })
  await expect(ask(1, task, 'report', report)).rejects.toThrow('404')
  expect((await receiptsOf(task)).at(-1)).toMatchObject({ call: receipt, status: 'ok' })
  expect(await tablesHolding('the-end')).toEqual(['evidence'])
})

test('a person signs in with each step on another node, and a code works once', async () => {
  const pair = new Fleet()
  onTestFinished(() => pair.close())
  let turn = 0
  const balancer = await httpServer((asked, answer) => {
    const { method, headers } = asked
    const onward = request(pair.nodes[turn++ % 2].url + asked.url, { method, headers }, (given) =>
      given.pipe(answer.writeHead(given.statusCode, given.headers)),
    )
    asked.pipe(onward)
  })
  const url = new URL(balancer.spec.url).origin
  const signIn = { ...(await startProvider()).client, agent: 'worker', allow: ['example.com'] }
  const shared = await postgres.newDatabase()
  await (await pair.configure(true, { url, signIn })).start(0, shared)
  await pair.start(1, shared)
  const token = async (fields) =>
    (await fetch(`${url}/oauth/token`, { method: 'POST', body: new URLSearchParams(fields) })).json()
  const client = await register({ url, token })

  const code = await client.code()
  const refreshed = await client.refresh(await client.redeem(code))
  for (const node of [0, 1])
    expect((await pair.call(node, { token: refreshed.access_token }, 'look')).verdict).toBe('permit')
  expect(await client.redeem(code)).toMatchObject({ error: 'invalid_grant' })
  expect(await client.refresh(refreshed)).toMatchObject({ error: 'invalid_grant' })
})

test('calls with one key are one effect, on whichever nodes they arrive', async () => {
  const task = await fleet.open(0, 'keyed')
  const call = (node, id = 'keyed') =>
    fleet.call(node, task, 'work', { id }, { 'interlock/idempotency-key': 'one' })
  const answers = [...(await Promise.all([0, 1, 0, 1].map((node) => call(node)))), await call(1)]
  expect(answers).toMatchObject(answers.map(() => ({ verdict: 'permit', isError: false })))
  expect(ran('keyed')).toHaveLength(1)
  expect((await call(1, 'other')).rule).toBe('arguments')
  for (const node of [0, 1]) await fleet.call(node, task, 'work', { id: 'twice' })
  expect(ran('twice')).toHaveLength(2)
})

test('a rolling request ends on both nodes, and neither that nor a probe waits for other work', async () => {
  const desktop = await fleet.api(0, 'rolling/token', { agent: 'worker' }, 'desktop')
  const [{ principal }] = await receiptsOf(desktop)
  // As a transaction under way does. Work with no claim would wait for it.
  const busy = await postgres.connect(store)
  await busy.query("SELECT pg_advisory_lock_shared(hashtextextended('fleet', 0))")
  onTestFinished(() => busy.end())
  expect((await fleet.call(1, desktop, 'look')).verdict).toBe('permit')
  await fleet.api(0, 'rolling/new', { principal })
  await expect(fleet.call(1, desktop, 'look')).rejects.toThrow('401')
  expect((await fetch(`${fleet.nodes[1].url}/readyz`)).status).toBe(200)
  expect((await fleet.api(1, 'console/link', {}, 'approvers/lead')).path).toContain('#link=')
})

test('a hold is told of, however long its commit takes', async () => {
  const told = []
  const webhook = await httpServer((asked, answer) => told.push(asked.url) && answer.end())
  const lone = new Fleet()
  onTestFinished(() => lone.close())
  const own = await postgres.newDatabase()
  const notifications = { slack: webhook.spec.url }
  await (await lone.configure(true, { notifications, holds: { wait: '0s' } })).start(0, own)
  await (await postgres.connect(own)).query(`
    CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.3); RETURN NEW; END';
    CREATE TRIGGER dawdle BEFORE INSERT ON interlock.documents FOR EACH ROW
      WHEN (NEW.kind = 'hold') EXECUTE FUNCTION dawdle()`)
  expect((await lone.call(0, await lone.open(0, 'told'), 'risky')).verdict).toBe('hold')
  await eventually(() => expect(told).toHaveLength(1))
})

test('a console session of one node works on the other, and shows what both did', async () => {
  const post = (node, path, body = {}, more = {}) => {
    const headers = { 'content-type': 'application/json', ...more }
    return fetch(`${fleet.nodes[node].url}/console/${path}`, {
      method: 'POST',
      body: JSON.stringify(body),
      headers,
    })
  }
  const { path } = await fleet.api(0, 'console/link', {}, 'approvers/lead')
  const opened = await post(1, 'sign-in', { link: path.split('#link=')[1] })
  const session = {
    cookie: opened.headers.get('set-cookie').split(';')[0],
    'interlock-proof': (await opened.json()).proof,
  }
  const read = async (name) => (await post(0, `api/${name}`, {}, session)).json()
  const task = await fleet.open(0, 'watched')
  for (const node of [0, 1]) await fleet.call(node, task, 'look')
  // As after hours in which only probes came.
  await database.query(`SELECT nextval('interlock.blocks') FROM generate_series(1, ${2 ** 20 / SEQ_BLOCK})`)

  const { rows } = await read('activity/list')
  expect(rows.filter(({ receipt }) => receipt.request === task.request && receipt.tool)).toHaveLength(2)
  expect(await read('policies/list')).toHaveLength(1)
  expect(await read('fleet/nodes')).toMatchObject(
    [0, 1].map((node) => ({ place: expect.stringContaining(`node-${node}`), isAlive: true, behind: 0 })),
  )
})

test('log --follow prints each receipt of both nodes once, in order', async () => {
  const lines = inBackground(1, 'log', '--follow', '--json', '--tenant', 'followed')
  const tasks = await Promise.all(
    [0, 1, 2, 3].map((each) => fleet.open(0, `p${each}`, { tenant: 'followed' })),
  )
  await eventually(() => expect(lines).toHaveLength(4))
  const work = async (task, lane) => {
    for (let count = 0; count < 20; count++) await fleet.call((lane + count) % 2, task, 'look')
  }
  await Promise.all(tasks.map(work))
  const all = await fleet.api(0, 'receipts/list', { tenant: 'followed' })
  await eventually(() => expect(lines.map((line) => JSON.parse(line))).toEqual(all))
})

test("erasure on one node empties the store and the other node's memory, and keeps the labels", async () => {
  const [task, bystander] = [
    await fleet.open(0, 'forgotten', { goal: 'erased-goal' }),
    await fleet.open(0, 'kept'),
  ]
  await fleet.call(1, bystander, 'look', { id: 'kept-words' })
  await fleet.call(0, task, 'secret', { id: 'erased-read' })
  await fleet.call(1, task, 'work', { id: 'erased-write' })
  const { hold } = await fleet.call(1, task, 'risky', { id: 'erased-hold' })
  expect(await fleet.api(0, 'evidence/erase', { principal: 'forgotten' })).toMatchObject({
    closedHolds: 1,
    unsettled: [],
  })
  expect([await tablesHolding('erased-'), await tablesHolding('kept-words')]).toEqual([[], ['evidence']])
  expect((await fleet.call(1, task, 'south')).rule).toBe('after-secret')
  await expect(ask(1, task, 'resume', { hold })).rejects.toThrow('erased')
})

test('a separate recorder signs for both nodes, and a dump with a data folder is a backup', async () => {
  const task = await fleet.open(0, 'restored')
  await fleet.call(1, task, 'secret')
  const lines = inBackground(0, 'recorder', '--state', 'recorder')
  await eventually(() => expect(lines).toHaveLength(1))
  await fleet.call(1, task, 'look', { id: 'recorded' })
  expect(await fleet.run(0, store, 'export', 'audit')).toMatchObject({ code: 0 })
  expect(readFileSync(join(fleet.folder, 'audit/evidence.jsonl'), 'utf8')).toContain('recorded')
  expect(await fleet.verify(0, store, 'audit', '--require', 'checkpointed', '--replay')).toMatchObject({
    code: 0,
  })

  expect((await fleet.run(0, store, 'backup', 'copy')).stderr).toContain('pg_dump')
  const filter = (path) => !/server\.\w+$|\.tmp$/.test(path)
  cpSync(join(fleet.folder, 'node-0'), join(fleet.folder, 'node-2'), { recursive: true, filter })
  const restored = await postgres.newDatabase()
  const input = execFileSync(join(PROGRAMS, 'pg_dump'), ['--format=custom', store], { maxBuffer: 1 << 26 })
  execFileSync(join(PROGRAMS, 'pg_restore'), ['--dbname', restored], { input })
  await fleet.start(2, restored)
  expect((await fleet.call(2, task, 'south')).rule).toBe('after-secret')
  await fleet.end(2)
  expect(await fleet.run(2, restored, 'recorder', '--state', 'anew', '--once')).toMatchObject({ code: 0 })
  await fleet.run(2, restored, 'export', 'restored')
  expect(await fleet.verify(2, restored, 'restored', '--replay')).toMatchObject({ code: 0 })
})

test('a token that is revoked on one node runs nothing on the other', async () => {
  const task = await fleet.open(0, 'withdrawn')
  await fleet.call(1, task, 'look')
  const body = new URLSearchParams({ token: task.token })
  expect((await fetch(`${fleet.nodes[0].url}/oauth/revoke`, { method: 'POST', body })).status).toBe(200)
  // It is turned away at the door or denied in its transaction, as the news comes before it or with it.
  await fleet.call(1, task, 'look', { id: 'withdrawn' }).catch(() => {})
  expect(ran('withdrawn')).toEqual([])
  await expect(fleet.call(1, task, 'look')).rejects.toThrow('revoked')
})

test('revoking the token key binds the other node, which serves again once it has the new one', async () => {
  const old = await fleet.open(0, 'revoked')
  await fleet.call(1, old, 'look')
  await expect(fleet.api(0, 'keys/rotate', { role: 'token' })).rejects.toThrow('other nodes')
  await fleet.api(0, 'keys/rotate', { role: 'token', revoke: true })
  for (const node of [0, 1]) await fleet.call(node, old, 'look', { id: 'revoked' }).catch(() => {})
  expect(ran('revoked')).toEqual([])
  await expect(ask(1, old, 'tools', {})).rejects.toThrow('401')
  expect((await fetch(`${fleet.nodes[1].url}/readyz`)).status).toBe(503)

  await fleet.end(1, 'SIGTERM')
  await fleet.api(0, 'keys/rotate', { role: 'decider' })
  expect((await fleet.run(1, store, 'serve', '--port', '0')).stderr).toContain('keys/decider')
  fleet.giveKeys(1)
  await fleet.start(1, store)
  await expect(fleet.call(1, old, 'look')).rejects.toThrow('401')
  expect((await fleet.call(1, await fleet.open(0, 'revoked'), 'look')).verdict).toBe('permit')
})

test('a hold expires, once, after the node that made it has died', async () => {
  const task = await fleet.open(0, 'orphaned')
  const { hold } = await fleet.call(1, task, 'left')
  await fleet.end(1)
  const closings = async () => (await receiptsOf(task)).filter(({ kind }) => kind === 'hold')
  await eventually(async () =>
    expect(await closings()).toMatchObject([{ hold, state: 'expired', breach: ['lead'] }]),
  )
  await eventually(async () =>
    expect(await fleet.api(0, 'fleet/nodes')).toMatchObject([{ isAlive: true }, { isAlive: false }]),
  )
  expect((await fleet.run(0, store, 'fleet')).stdout).toMatch(/node-0 .* up to date\n.*node-1 .* lost\n$/)
})

test("retention on one node erases the other's old requests, and the log still verifies", async () => {
  await fleet.call(0, await fleet.open(0, 'aged'), 'look', { id: 'aged-words' })
  const later = 'const{now}=Date;Date.now=()=>now()+31*864e5'
  fleet.env = { NODE_OPTIONS: `--import=data:text/javascript,${later}` }
  await fleet.start(1, store)
  await eventually(async () => expect(await tablesHolding('aged-words')).toEqual([]))
  await fleet.call(0, await fleet.open(1, 'young'), 'look', { id: 'young-words' })
  expect(await tablesHolding('young-words')).toEqual(['evidence'])
  await fleet.run(0, store, 'recorder', '--state', 'recorder', '--once')
  await fleet.run(0, store, 'export', 'aged')
  expect(await fleet.verify(0, store, 'aged', '--replay')).toMatchObject({ code: 0 })
})
