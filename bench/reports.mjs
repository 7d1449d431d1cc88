// The long reports, on one request in observe mode whose calls have distinct results of 5 to 50 KB.
// Usage: node bench/reports.mjs [--calls N] [--untrusted] [--main FILE] [--keep FOLDER]
// Results are trusted, as in parts/long-request.mjs, or with --untrusted only in one field. --main is the command of
// another version, and --keep saves the log for the next run. Times are CPU times, of the command and the server.
import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { parseArgs } from 'node:util'
import { bearer, connect, post } from './support/clients.mjs'
import { startEcho } from './support/interlock.mjs'
import { cpuUs, inBench, startServer, stop, stopAll, temporaryFolder } from './support/processes.mjs'
import { randomOf } from './support/random.mjs'
import { figure } from './support/rows.mjs'
import { drive } from './support/timing.mjs'
import { agentOf, LONG_SIZES, longRequestPolicy, policyOf } from './support/workload.mjs'

const text = { type: 'string' }
const { values } = parseArgs({
  options: { calls: text, main: text, keep: text, untrusted: { type: 'boolean' } },
})
const { calls = 20_000, main = inBench('../dist/cli/main.js'), keep: folder = temporaryFolder() } = values
const CALLS_PER_OUTSIDER = 100
const HOLDS = 10
const PAGES = 200
const TELL_USAGE = `data:text/javascript,import { writeSync } from 'node:fs';
  process.on('exit', () => writeSync(3, JSON.stringify(process.resourceUsage())))`
const random = randomOf(1, 'reports')
const { upstream } = await startEcho()

async function serveIn(home, policy, settings) {
  mkdirSync(home, { recursive: true })
  const deployment = { upstreams: { echo: upstream }, data: 'data', notifications: { desktop: 'never' } }
  writeFileSync(join(home, 'policy.yaml'), JSON.stringify(policy))
  writeFileSync(join(home, 'interlock.yaml'), JSON.stringify({ ...deployment, ...settings }))
  const { child, url } = await startServer([resolve(main), 'serve', '--port', '0', '--json'], home)
  const operator = bearer(readFileSync(join(home, 'data/credentials/operator'), 'utf8').trim())
  const client = async () => {
    const opening = { agent: 'bench', principal: 'ada', ttl: '1h' }
    const { token } = await post(url, '/api/tasks/open', opening, operator)
    return connect(url, { token, prefix: 'echo__' })
  }
  return { home, child, client }
}

function run({ home, child }, ...args) {
  const beforeUs = cpuUs(child)
  const options = { cwd: home, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit', 'pipe'] }
  const { status, output } = spawnSync(
    process.execPath,
    ['--import', TELL_USAGE, resolve(main), ...args],
    options,
  )
  // `audit` finds fault with observe mode.
  if (status > Number(args[0] === 'audit')) throw new Error(`${args[0]} failed: ${output[1]}`)
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(output[3])
  const serverUs = cpuUs(child) - beforeUs
  return { text: output[1], seconds: (userCPUTime + systemCPUTime + serverUs) / 1e6, serverUs, maxRSS }
}

function report(server, ...args) {
  const { seconds, serverUs, maxRSS } = run(server, ...args)
  const usage = `${figure(seconds)} s, of which ${figure(serverUs / 1e6)} in the server; ${figure(maxRSS / 1024)} MB`
  console.log(`${args.join(' ').padEnd(48)}${usage}`)
}

const sendOut = (callTool, to = `someone@outsider-${random.below(5)}.example`) =>
  callTool('send', { to, body: random.words(12) })

const isNew = !existsSync(join(folder, 'long'))
const policy = values.untrusted ? policyOf() : longRequestPolicy
const long = await serveIn(join(folder, 'long'), policy, { mode: 'observe' })
if (isNew) {
  const callTool = await long.client()
  const agents = LONG_SIZES.map((bytes) => agentOf(random, callTool, { bytes }))
  for (let made = 0; made < calls; made += CALLS_PER_OUTSIDER) {
    await drive(agents, { calls: CALLS_PER_OUTSIDER - 1 })
    await sendOut(callTool, values.untrusted ? undefined : 'outsider')
  }
  console.log(`${figure(Number(calls))} calls took ${figure(cpuUs(long.child) / 1e6)} s of the server.`)
  writeFileSync(join(long.home, 'keys.txt'), run(long, 'keys').text)
  report(long, 'export', 'export')
}
report(long, 'verify', 'export', '--keys', 'keys.txt', '--replay')
report(long, 'what-if', '--policy', 'policy.yaml')
report(long, 'what-if', '--policy', 'policy.yaml', '--since', '1s')
report(long, 'audit')
report(long, 'observed')
await stop(long.child)
console.log(`The store has ${figure(statSync(join(long.home, 'data/interlock.db')).size / 1e6)} MB.`)

const held = await serveIn(temporaryFolder(), policyOf(), { holds: { wait: '0s' } })
const callTool = await held.client()
await drive([agentOf(random, callTool, { bytes: 27_000, sends: false })], { calls: PAGES })
for (let count = 0; count < HOLDS; count++) await sendOut(callTool)
for (const _run of ['first', 'again']) report(held, 'holds')
await stopAll()
