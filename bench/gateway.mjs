// Latency and throughput of tools/call through the gateway, beside a direct connection to the same server.
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { connect, measure } from './support/load.mjs'

const here = (name) => fileURLToPath(new URL(name, import.meta.url))
const MAIN = here('../dist/cli/main.js')
const cwd = mkdtempSync(join(tmpdir(), 'interlock-bench-'))
const children = []

async function start(...args) {
  const child = spawn(process.execPath, args, { cwd, stdio: ['ignore', 'pipe', 'inherit'] })
  children.push(child)
  const [line] = await once(createInterface(child.stdout), 'line')
  return JSON.parse(line).url
}

async function report(name, client, prefix) {
  const call = (index) =>
    client.call(
      index % 4 === 3
        ? { name: `${prefix}send`, arguments: { to: 'team@example.com', body: `Report ${index}` } }
        : { name: `${prefix}read`, arguments: { id: `c-${index}` } },
    )
  await measure(call, 4000, 32)
  const { p50Us, p99Us } = await measure(call, 2000, 1)
  const { perSecond } = await measure(call, 16_000, 32)
  await client.close()
  return [
    name,
    { 'p50 µs': Math.round(p50Us), 'p99 µs': Math.round(p99Us), 'calls/s at 32': Math.round(perSecond) },
  ]
}

try {
  const direct = await start(here('support/echo-server.mjs'), 'http')
  const policy = {
    organisation: { domains: ['example.com'] },
    labels: { 'customer-data': { audience: 'internal' } },
    agents: { bench: { tools: ['echo.read', 'echo.send'] } },
    approvers: { lead: { may: ['disclosure', 'untrusted-steering'] } },
    tools: {
      'echo.read': { does: 'read', returns: { labels: ['customer-data'], trusted: ['$.email'] } },
      'echo.send': { does: 'send', target: { to: 'email' }, content: ['body'] },
    },
  }
  writeFileSync(join(cwd, 'policy.yaml'), JSON.stringify(policy))
  writeFileSync(
    join(cwd, 'interlock.yaml'),
    JSON.stringify({ upstreams: { echo: { url: `${direct}/mcp` } } }),
  )
  const gateway = await start(MAIN, 'serve', '--port', '0', '--json')
  const token = execFileSync(process.execPath, [MAIN, 'token', '--agent', 'bench', '--principal', 'bench'], {
    cwd,
  })

  const rows = [
    await report('direct', connect(direct), ''),
    await report('Interlock', connect(gateway, String(token).trim()), 'echo__'),
  ]
  console.table(Object.fromEntries(rows))
} finally {
  for (const child of children.reverse()) {
    child.kill()
    await once(child, 'exit')
  }
  rmSync(cwd, { recursive: true })
}
