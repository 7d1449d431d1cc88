import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { createServer, request } from 'node:http'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { FEATURES } from '../../src/upstreams/mcp/features.js'
import { serveFixture } from '../fixtures/every-feature/http.mjs'
import { tools } from '../fixtures/every-feature/offerings.mjs'
import { cannotRun } from '../support/needs.js'
import { READ, serveForTest } from './support.js'

const TOOLS = [...Object.keys(tools), ...FEATURES.keys()]

/** The Node and the script that run the official suite. `.ci/run` installs both. */
function needsSuite(context) {
  const folder = process.env.INTERLOCK_CONFORMANCE ?? ''
  const node =
    Number.parseInt(process.versions.node, 10) >= 22 ? process.execPath : join(folder, 'node/bin/node')
  const script = join(folder, 'node_modules/@modelcontextprotocol/conformance/dist/index.js')
  if (folder && existsSync(node) && existsSync(script)) return { node, script }
  const reason =
    'set INTERLOCK_CONFORMANCE to a folder with the MCP conformance suite and Node 22 or later (see .ci/run)'
  return cannotRun(context, reason)
}

/** The suite sends no token, so this adds one. A Host or Origin that is not its own is passed on as it came. */
async function withToken(project, token) {
  const proxy = createServer((incoming, outgoing) => {
    const rawHeaders = incoming.rawHeaders.map((text) => text.replace(`:${port}`, `:${project.port}`))
    const headers = [...rawHeaders, 'authorization', `Bearer ${token}`]
    const onward = request(
      `${project.url}/mcp`,
      { method: incoming.method, headers, agent: false },
      (response) => {
        outgoing.writeHead(response.statusCode, response.headers).flushHeaders()
        response.pipe(outgoing)
      },
    )
    outgoing.on('close', () => onward.destroy())
    incoming.pipe(onward.on('error', () => outgoing.destroy()))
  }).listen(0, '127.0.0.1')
  await once(proxy, 'listening')
  const { port } = proxy.address()
  onTestFinished(() => proxy.close().closeAllConnections())
  return `http://127.0.0.1:${port}/mcp`
}

/** The failed checks of each scenario. */
async function runSuite({ node, script }, url, revision, folder) {
  const args = [script, 'server', '--url', url, '--requirements', revision, '--output-dir', folder]
  await new Promise((resolve) => execFile(node, args, { maxBuffer: 1 << 26 }, resolve))
  return new Map(
    readdirSync(folder).map((name) => [
      name.replace(/^server-|-\d{4}-\d\d-\d\dT.*$/g, ''),
      JSON.parse(readFileSync(join(folder, name, 'checks.json'), 'utf8'))
        .filter(({ status }) => status === 'FAILURE')
        .map(({ id, errorMessage }) => `${id}: ${errorMessage}`),
    ]),
  )
}

test.for([
  { revision: '2025-11-25', era: 'legacy', required: 32 },
  { revision: '2026-07-28', era: 'modern', required: 40 },
])(
  'every scenario of $revision that passes directly passes through the gateway',
  { timeout: 300_000 },
  async ({ revision, era, required }, context) => {
    const suite = needsSuite(context)
    const fixture = await serveFixture(era)
    onTestFinished(fixture.close)
    const project = await serveForTest(
      { fixture: { url: fixture.url, prefix: false, mayAsk: ['elicitation', 'sampling', 'roots'] } },
      Object.fromEntries(TOOLS.map((tool) => [`fixture.${tool}`, READ])),
    )
    const { token } = await project.api('tasks/open', { agent: 'all', principal: 'suite' })
    const direct = await runSuite(suite, fixture.url, revision, project.path('direct'))
    const mediated = await runSuite(
      suite,
      await withToken(project, token),
      revision,
      project.path('mediated'),
    )

    const passing = [...direct].filter(([, failures]) => failures.length === 0).map(([name]) => name)
    expect(passing.length).toBeGreaterThanOrEqual(required)
    expect(Object.fromEntries(passing.map((name) => [name, mediated.get(name)]))).toEqual(
      Object.fromEntries(passing.map((name) => [name, []])),
    )
  },
)
