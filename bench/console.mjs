// Times the console against a large store: npm run build && node bench/console.mjs [RECEIPTS] [EVENTS]
// The long request goes through the real monitor. The rest of the log is filled in bulk, and is not a valid chain.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import { Cancellation } from '../dist/base/cancellation.js'
import { Deployment } from '../dist/deployment/deployment.js'
import { serve } from '../dist/server/serve.js'
import { INDEX_REQUESTS } from '../dist/store/sqlite/schema.js'

const [receiptCount = 1_000_000, eventCount = 10_000] = process.argv.slice(2).map(Number)
const BATCH = 200
const ROUNDS = 5

const folder = mkdtempSync(join(tmpdir(), 'interlock-bench-'))
const policy = {
  labels: { 'customer-data': { audience: 'internal' } },
  agents: { ops: { tools: ['app.read', 'app.send'] } },
  approvers: { lead: { may: ['disclosure', 'untrusted-steering'] } },
  tools: {
    'app.read': { does: 'read', returns: { labels: ['customer-data'] } },
    'app.send': { does: 'send', target: { to: 'email' } },
  },
}
writeFileSync(join(folder, 'policy.yaml'), JSON.stringify(policy))
writeFileSync(join(folder, 'interlock.yaml'), 'upstreams: { app: { command: none } }')
const deployment = new Deployment(join(folder, 'interlock.yaml'))

function connect(_, observer) {
  const tools = ['read', 'send'].map((name) => ({
    name,
    inputSchema: { type: 'object', additionalProperties: true },
  }))
  const result = { content: [{ type: 'text', text: 'Write to someone@elsewhere.example.' }] }
  return {
    async listTools() {
      observer.onTools(tools)
      return tools
    },
    call: async () => ({ status: 'answered', result, text: JSON.stringify(result) }),
    close: async () => {},
  }
}
const start = () => serve(deployment, { port: 0, log() {}, connect })

async function longRequest() {
  const { monitor, close } = await start()
  const opening = { tenant: 'default', principal: 'person', agent: 'ops', by: 'bench', ttlMs: 3_600_000 }
  const scope = await monitor.parts.store.transact(() => monitor.parts.tasks.open(opening))
  const call = (tool, args) =>
    monitor.act(scope, { tool, args, waitMs: 0, caller: { cancellation: new Cancellation() } })
  for (let done = 0; done < eventCount; done += BATCH)
    await Promise.all(Array.from({ length: BATCH }, (_, index) => call('app.read', { page: done + index })))
  const { hold } = await call('app.send', { to: 'someone@elsewhere.example' })
  await close()
  return { request: scope.request, hold }
}

function fillLog() {
  const database = new Database(deployment.data.storeFile)
  database
    .prepare(`WITH RECURSIVE next (n) AS (SELECT max(seq) + 1 FROM receipts UNION ALL SELECT n + 1 FROM next WHERE n < ?),
        model AS (SELECT * FROM receipts WHERE verdict = 'permit' LIMIT 1)
      INSERT INTO receipts (seq, time, kind, tenant, principal, agent, request, verdict, text)
      SELECT n, time, kind, tenant, principal, agent, 'req_' || (n / 20), verdict, json_set(text, '$.seq', n)
      FROM model, next`)
    .run(receiptCount)
  for (const sql of INDEX_REQUESTS) database.exec(sql)
  database.close()
}

try {
  const { request, hold } = await longRequest()
  fillLog()
  const { url, close } = await start()
  const credential = readFileSync(deployment.data.credentialFile('approvers/lead'), 'utf8').trim()
  const headers = { authorization: `Bearer ${credential}`, 'content-type': 'application/json' }
  const cases = [
    ['status, on every page', 'console/status', {}],
    ['inbox', 'holds/inbox', {}],
    ['outcome request', 'holds/outcome', { hold }],
    ['provenance graph', 'requests/show', { request }],
    ['timeline', 'activity/list', { request }],
    ['activity', 'activity/list', {}],
    ['activity, held only', 'activity/list', { verdict: 'hold' }],
    ['activity, by rule', 'activity/list', { rule: 'disclosure' }],
    ['activity, matching nothing', 'activity/list', { agent: 'nobody' }],
    ['approval counts', 'approvals/counts', {}],
    ['policy versions', 'policies/list', {}],
  ]
  const table = {}
  for (const [page, name, input] of cases) {
    const timesMs = []
    let body
    for (let round = 0; round < ROUNDS; round++) {
      const started = performance.now()
      const response = await fetch(`${url}/api/${name}`, {
        method: 'POST',
        headers,
        body: JSON.stringify(input),
      })
      body = await response.text()
      if (!response.ok) throw new Error(body)
      timesMs.push(Math.round(performance.now() - started))
    }
    table[page] = {
      'first ms': timesMs[0],
      'median ms': timesMs.sort((a, b) => a - b)[ROUNDS >> 1],
      bytes: body.length,
    }
  }
  console.log(`${receiptCount} receipts, and a request of ${eventCount} events`)
  console.table(table)
  await close()
} finally {
  rmSync(folder, { recursive: true, force: true })
}
