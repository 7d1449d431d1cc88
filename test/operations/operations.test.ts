import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:http'
import Sqlite from 'better-sqlite3'
import { Agent, request } from 'undici'
import { expect, onTestFinished, test } from 'vitest'
import { needsProgram } from '../support/needs.js'
import { Project, scriptedServer } from '../support/project.js'

function deployed(settings) {
  const project = new Project({
    'post.json': JSON.stringify([{ name: 'read', inputSchema: { type: 'object' } }]),
    'interlock.yaml': { upstreams: { post: scriptedServer('post') }, ...settings },
    'policy.yaml': { agents: { clerk: { tools: ['post.read'] } }, tools: { 'post.read': { does: 'read' } } },
  })
  onTestFinished(() => project.close())
  return project
}

const statusOf = async (url, options) => {
  const { statusCode, body } = await request(url, options)
  await body.dump()
  return statusCode
}

test('listening beyond loopback is refused without TLS or a public address', async () => {
  // The refusal comes before anything listens.
  expect(await deployed({ host: '0.0.0.0' }).run('serve')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('needs "tls"'),
  })
  expect(await deployed({ host: '0.0.0.0', tls: 'elsewhere' }).run('serve')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('needs "url"'),
  })
})

test('with a certificate it serves TLS, and commands still reach it', async (context) => {
  needsProgram(context, 'openssl')
  const project = deployed({ tls: { cert: 'cert.pem', key: 'key.pem' } })
  const selfSigned =
    'req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1'
  execFileSync('openssl', selfSigned.split(' '), { cwd: project.folder, stdio: 'ignore' })
  await project.serve()
  const { token } = await project.json('token', '--agent', 'clerk', '--principal', 'person')
  const { body } = await request(`${project.url}/mcp`, {
    dispatcher: new Agent({ connect: { ca: project.read('cert.pem') } }),
    method: 'POST',
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'post__read' } }),
  })
  expect(project.url).toMatch(/^https:/)
  expect(await body.text()).toContain('done read')
})

test('it is not ready while the store is unwritable, or while it drains, and a running call finishes', async () => {
  const project = await deployed({ drain: '2s' }).serve()
  const readiness = () => statusOf(`${project.url}/readyz`, { headers: { host: 'node-7:7411' } })
  const other = new Sqlite(project.path('.interlock/interlock.db'))
  other.exec('BEGIN IMMEDIATE')
  expect(await readiness()).toBe(503)
  other.close()
  await expect.poll(readiness, { timeout: 10_000 }).toBe(200)

  const running = (await project.agent('clerk')).call('post__read', { delayMs: 3000 })
  await expect.poll(() => project.received().length, { timeout: 20_000 }).toBe(1)
  const stopped = project.stop()
  await expect.poll(readiness).toBe(503)
  expect((await running).text).toBe('done read')
  await stopped
})

test('metrics, logs and spans tell of each call, and of none of its arguments', async () => {
  let spans = ''
  const collector = createServer(async (incoming, response) => {
    spans += Buffer.concat(await incoming.toArray())
    response.end('{}')
  })
  await once(collector.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => collector.close())
  const project = await deployed({
    metrics: true,
    logs: 'json',
    tracing: { url: `http://127.0.0.1:${collector.address().port}` },
  }).serve()
  const clerk = await project.agent('clerk')
  const [inMeta, inHeader] = ['a', 'b'].map((digit) => ({
    traceId: digit.repeat(32),
    parentSpanId: digit.repeat(16),
  }))
  const traceparent = ({ traceId, parentSpanId }) => `00-${traceId}-${parentSpanId}-01`
  await clerk.client.callTool({
    name: 'post__read',
    arguments: { note: 'private words' },
    _meta: { traceparent: traceparent(inMeta) },
  })
  await statusOf(`${project.url}/mcp`, {
    method: 'POST',
    headers: {
      authorization: `Bearer ${clerk.token}`,
      'content-type': 'application/json',
      traceparent: traceparent(inHeader),
    },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'private words' } }),
  })

  const scrape = (credential) =>
    request(`${project.url}/metrics`, { headers: { authorization: `Bearer ${credential}` } })
  expect((await scrape(clerk.token)).statusCode).toBe(401)
  const metrics = await (await scrape(project.credential('metrics'))).body.text()
  expect(metrics).toContain('interlock_decisions_total{tool="post.read",verdict="permit",rule=""} 1')
  expect(metrics).toContain('interlock_decisions_total{tool="unknown",verdict="deny",rule="scope"} 1')

  await project.stop()
  expect(project.serverLog.trim().split('\n').map(JSON.parse)).toMatchObject([
    { verdict: 'deny', rule: 'scope', agent: 'clerk' },
  ])
  expect(JSON.parse(spans).resourceSpans[0].scopeSpans[0].spans).toMatchObject([
    { ...inMeta, name: 'execute_tool post.read' },
    { ...inHeader, name: 'execute_tool unknown' },
  ])
  expect(`${metrics}${spans}${project.serverLog}`).not.toContain('private words')
})
