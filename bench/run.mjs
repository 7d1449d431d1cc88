// Runs Interlock and its peers side by side. See README.md in this folder.
import { execSync, spawn, spawnSync } from 'node:child_process'
import { randomInt } from 'node:crypto'
import { once } from 'node:events'
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { availableParallelism, cpus, loadavg } from 'node:os'
import { resolve } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { Command, InvalidArgumentError } from 'commander'
import { judged, lineOf } from './support/rows.mjs'

const here = (name) => fileURLToPath(new URL(name, import.meta.url))

/** Each part is a file in parts/, and has a process of its own so that no heap or compiled code is inherited. */
const PARTS = [
  { group: 'gateway', name: 'gateway-http', needsPeers: true },
  { group: 'gateway', name: 'gateway-stdio', needsPeers: true, loopbackOnly: true },
  { group: 'gateway', name: 'gateway-models', needsPeers: true, loopbackOnly: true },
  { group: 'decide', name: 'decide-rules', needsPeers: true, inProcess: true },
  { group: 'decide', name: 'decide-ancestors', inProcess: true },
  { group: 'growth', name: 'growth-decision', inProcess: true },
  { group: 'growth', name: 'growth-events' },
  { group: 'growth', name: 'growth-rules' },
  { group: 'startup', name: 'startup' },
  { group: 'memory', name: 'memory', onlyWhenNamed: true },
  { group: 'memory', name: 'long-request', onlyWhenNamed: true },
  { group: 'interfaces', name: 'interfaces-cli' },
  { group: 'interfaces', name: 'interfaces-api' },
  { group: 'interfaces', name: 'interfaces-results' },
]
const NAMES = [...new Set(PARTS.flatMap(({ group, name }) => [group, name]))]
const LOOPBACK_ONLY = 'bwrap --unshare-net --unshare-pid --die-with-parent --dev-bind / / --proc /proc'.split(
  ' ',
)

function seedOf(text) {
  if (/^\d+$/.test(text) && Number(text) < 2 ** 32) return Number(text)
  throw new InvalidArgumentError('Write a whole number below 4294967296.')
}

function installPeers() {
  const lock = readFileSync(here('package-lock.json'), 'utf8')
  const stamp = here('node_modules/.installed-lock')
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === lock) return
  execSync('npm ci --ignore-scripts --no-audit --no-fund', { cwd: here('.'), stdio: ['ignore', 2, 2] })
  writeFileSync(stamp, lock)
}

function whyNoNamespace() {
  const [program, ...flags] = LOOPBACK_ONLY
  const { error, status, stderr } = spawnSync(program, [...flags, 'true'], { encoding: 'utf8' })
  if (status === 0) return undefined
  return `it needs a network namespace from bubblewrap (${error?.message ?? stderr.trim()})`
}

let runningPart
process.on('exit', () => runningPart?.kill())
process.on('SIGTERM', () => process.exit(1))

async function* rowsOf({ name, loopbackOnly, inProcess }, settings) {
  const skipped = loopbackOnly && whyNoNamespace()
  if (skipped) return yield { measure: name, skipped }
  const [program, ...args] = [
    ...(loopbackOnly ? LOOPBACK_ONLY : []),
    ...[process.execPath, '--expose-gc', here('support/part.mjs')],
    JSON.stringify({ ...settings, part: name }),
  ]
  if (inProcess && settings.profile)
    args.unshift('--cpu-prof', `--cpu-prof-dir=${resolve(settings.profile, name)}`)
  // Node 20's optimiser can crash on calls into cedar-wasm that it has inlined.
  if (name === 'decide-rules') args.unshift('--no-turbo-inline-js-wasm-calls')
  const child = spawn(program, args, { stdio: ['ignore', 'pipe', 'inherit'] })
  runningPart = child
  const closed = once(child, 'close')
  for await (const line of createInterface(child.stdout)) yield JSON.parse(line)
  const [code, signal] = await closed
  if (code !== 0) yield { measure: name, failed: `it ended with ${signal ?? `exit code ${code}`}` }
}

const program = new Command('npm run bench --')
  .argument('[names...]', `any of ${NAMES.join(', ')} (default: all but memory)`)
  .option('--seed <number>', 'what the inputs are drawn from (default: random)', seedOf)
  .option('--quick', 'tiny sizes, which show only that the benchmarks work')
  .option('--profile <folder>', "write Interlock's CPU profiles there")
  .option('--json', 'print one JSON object')
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
const { args: names } = program
const { seed = randomInt(2 ** 32), quick = false, profile, json } = program.opts()
const unknown = names.find((name) => !NAMES.includes(name))
if (unknown) program.error(`There is no benchmark "${unknown}". Choose from ${NAMES.join(', ')}.`)

const parts = PARTS.filter(({ group, name, onlyWhenNamed }) =>
  names.length === 0 ? !onlyWhenNamed : names.includes(group) || names.includes(name),
)
if (parts.some(({ needsPeers }) => needsPeers)) installPeers()

const say = (line) => json || console.log(line)
const machine = `${availableParallelism()} × ${cpus()[0]?.model}, Node ${process.version}, load ${loadavg()[0].toFixed(1)}`
say(`Seed ${seed}. ${machine}.`)
if (quick) say('Quick run: sizes are tiny, so no target is judged.')
if (profile) say('Profiling slows Interlock and not its peers.')

const settings = { seed, quick, profile: profile && resolve(process.env.INIT_CWD ?? '.', profile) }
const rows = []
for (const part of parts) {
  say(`\n${part.name}`)
  for await (const measured of rowsOf(part, settings)) {
    const row = { part: part.name, ...judged(measured, quick) }
    rows.push(row)
    say(lineOf(row))
  }
}

const otherScripts = readdirSync(here('.'))
  .filter((name) => name.endsWith('.mjs') && name !== 'run.mjs')
  .map((name) => `bench/${name}`)
if (parts.some(({ group }) => group === 'interfaces'))
  say(`\nRun these by themselves, as their first lines say:\n  ${otherScripts.join('\n  ')}`)
if (json) console.log(JSON.stringify({ ...settings, machine, rows, otherScripts }, null, 2))
process.exitCode = rows.some(({ failed }) => failed) ? 1 : 0
