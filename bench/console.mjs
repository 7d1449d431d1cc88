// Times search and the console against a large store: npm run build && node bench/console.mjs [RECEIPTS] [EVENTS] [--postgres]
// The long request and the timed calls go through the real monitor. The rest of the log is filled in bulk.
import { execFileSync } from 'node:child_process'
import { appendFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Cancellation } from '../dist/base/cancellation.js'
import { Deployment } from '../dist/deployment/deployment.js'
import { serve } from '../dist/server/serve.js'
import { copyFromSqlite } from '../dist/store/postgres/from-sqlite.js'
import { Cluster } from '../test/support/postgres-cluster.mjs'
import { fillLog, PLACEHOLDER } from './support/long-log.mjs'
import { inBench, temporaryFolder } from './support/processes.mjs'
import { drive, median, timeMs } from './support/timing.mjs'

const [receiptCount = 1_000_000, eventCount = 10_000] = process.argv.slice(2).map(Number).filter(Boolean)
const BATCH = 200
const ROUNDS = 7
const CALLING_MS = 2000

const folder = temporaryFolder()
const config = join(folder, 'interlock.yaml')
const trusted = { returns: { trusted: 'all' } }
const tools = {
  'app.read': { does: 'read', reads: { page: 'page' }, returns: { labels: ['customer-data'] } },
  'app.send': { does: 'send', target: { to: 'email' }, ...trusted },
  'app.fetch': { does: 'read', target: { url: 'url' }, ...trusted },
  'app.look': { does: 'read', reads: { page: 'page' }, ...trusted },
}
const policy = {
  labels: { 'customer-data': { audience: 'internal' } },
  agents: { ops: { tools: Object.keys(tools) } },
  approvers: { lead: { may: ['disclosure', 'untrusted-steering'] } },
  tools,
}
writeFileSync(join(folder, 'policy.yaml'), JSON.stringify(policy))
writeFileSync(config, 'upstreams: { app: { command: none } }\n')

function connect(_, observer) {
  const inputSchema = { type: 'object', additionalProperties: true }
  const listed = Object.keys(tools).map((tool) => ({ name: tool.slice('app.'.length), inputSchema }))
  const result = { content: [{ type: 'text', text: 'Write to someone@elsewhere.example.' }] }
  return {
    async listTools() {
      observer.onTools(listed)
      return listed
    },
    call: async () => ({ status: 'answered', result, text: JSON.stringify(result) }),
    close: async () => {},
  }
}

async function start() {
  const deployment = new Deployment(config)
  const { monitor, url, close } = await serve(deployment, { port: 0, log() {}, connect })
  const { store, tasks } = monitor.parts
  const credential = readFileSync(deployment.data.credentialFile('approvers/lead'), 'utf8').trim()
  const headers = { authorization: `Bearer ${credential}`, 'content-type': 'application/json' }
  async function agent(principal) {
    const opening = { tenant: 'default', principal, agent: 'ops', by: 'bench', ttlMs: 3_600_000 }
    const scope = await store.transact(() => tasks.open(opening))
    const call = (tool, args) =>
      monitor.act(scope, { tool, args, waitMs: 0, caller: { cancellation: new Cancellation() } })
    return { call, request: scope.request }
  }
  async function ask(name, input) {
    const response = await fetch(`${url}/api/${name}`, {
      method: 'POST',
      headers,
      body: JSON.stringify(input),
    })
    if (!response.ok) throw new Error(await response.text())
    return response.json()
  }
  return { store, agent, ask, close, file: deployment.data.storeFile }
}

async function prepare() {
  const { agent, close, file } = await start()
  const model = await agent('model')
  const models = []
  for (const [tool, args] of [
    ['app.send', { to: `${PLACEHOLDER}@customers.example` }],
    ['app.fetch', { url: `https://docs.example.org/guides/${PLACEHOLDER}` }],
    ['app.look', { page: `notes/${PLACEHOLDER}` }],
  ])
    models.push((await model.call(tool, args)).receipt)
  const { call, request } = await agent('person')
  for (let done = 0; done < eventCount; done += BATCH)
    await Promise.all(Array.from({ length: BATCH }, (_, index) => call('app.read', { page: done + index })))
  const { hold } = await call('app.send', { to: 'someone@elsewhere.example' })
  await close()
  fillLog(file, models, receiptCount)
  return { request, hold, file }
}

const cpuUsOf = async (work) => {
  const before = process.cpuUsage()
  await work()
  const { user, system } = process.cpuUsage(before)
  return user + system
}
const rounded = (number) => Number(number.toPrecision(3))

async function timePages(ask, { request, hold }) {
  const search = (input, rows) => ['activity/list', input, rows]
  const cases = {
    'search, one mail long ago': search({ target: 'someone@elsewhere.example' }, 1),
    'search, an address': search({ target: 'Name66296@customers.example' }),
    'search, no such address': search({ target: 'nobody@customers.example' }, 0),
    'search, a domain with a third of all calls': search({ target: 'customers.example' }, 100),
    'search, common terms that never meet': search({ target: 'customers.example', tool: 'app.fetch' }, 0),
    'search, a resource': search({ resource: 'page:notes/name82134' }),
    'search, a week ago': search({ principal: 'person-7', untilTime: Date.now() - 7 * 86_400_000 }),
    'search, held only': search({ verdict: 'hold' }, 1),
    activity: search({}, 100),
    'status, on every page': ['console/status', {}],
    inbox: ['holds/inbox', {}],
    'approval counts': ['approvals/counts', {}],
    'policy versions': ['policies/list', {}],
    "a long request's hold": ['holds/outcome', { hold }],
    'its graph': ['requests/show', { request }],
    'its timeline': search({ request }, 100),
  }
  const table = {}
  for (const [page, [name, input, expected]] of Object.entries(cases)) {
    const timesMs = []
    let rows
    for (let round = 0; round < ROUNDS; round++)
      timesMs.push(await timeMs(async () => ({ rows } = await ask(name, input))))
    if (expected !== undefined && rows.length !== expected)
      throw new Error(`${page} gave ${rows.length} rows.`)
    table[page] = {
      'first ms': rounded(timesMs[0]),
      'median ms': rounded(median(timesMs)),
      rows: rows?.length,
    }
  }
  console.table(table)
}

async function timeCalls({ agent, ask, store }) {
  const { call } = await agent('caller')
  let count = 0
  const send = async () => {
    const { verdict } = await call('app.send', { to: `live${count++}@live.example` })
    if (verdict !== 'permit') throw new Error(`A timed call got ${verdict}.`)
  }
  const table = {}
  const time = async (name, beside = async () => {}) => {
    let isCalling = true
    const other = beside(() => isCalling)
    const { p50Us, p99Us } = await drive([send], { ms: CALLING_MS })
    isCalling = false
    await other
    table[name] = { 'p50 ms': rounded(p50Us / 1000), 'p99 ms': rounded(p99Us / 1000) }
  }
  await time('calls, warming up')
  await time('calls alone')
  await time('calls while one search follows another', async (isCalling) => {
    while (isCalling()) await ask('activity/list', { target: 'Name66296@customers.example' })
  })
  console.table(table)
  await store.indexer.catchUp()
}

const cluster = new Cluster()
try {
  const prepared = await prepare()
  if (process.argv.includes('--postgres')) {
    const url = await (await cluster.create()).newDatabase()
    await copyFromSqlite(prepared.file, url)
    rmSync(prepared.file)
    appendFileSync(config, `store: ${url}\n`)
  }
  let server
  const startMs = await timeMs(async () => (server = await start()))
  let indexUs
  const indexMs = await timeMs(async () => (indexUs = await cpuUsOf(() => server.store.indexer.catchUp())))
  console.log(`${receiptCount} receipts, and a request of ${eventCount} events`)
  console.log(`The first start took ${rounded(startMs)} ms. Indexing then took ${rounded(indexMs / 1000)} s,`)
  console.log(`and ${rounded((2 * indexUs) / receiptCount)} µs of this process's CPU for each call.`)
  await timePages(server.ask, prepared)
  const log = [
    inBench('../dist/cli/main.js'),
    'log',
    '--config',
    config,
    '--target',
    'name66296@customers.example',
  ]
  console.log(
    `"interlock log --target" took ${rounded(await timeMs(() => execFileSync(process.execPath, log)))} ms.`,
  )
  await timeCalls(server)
  await server.close()
} finally {
  await cluster.remove()
}
