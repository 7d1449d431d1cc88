// Plays the recorded AgentDojo runs through the model route, with the official SDKs, and compares each verdict with `replay`'s.
// Usage: INTERLOCK_TEST_DATA=FOLDER node bench/agentdojo-route.mjs [EVERY_NTH_RUN]
import { execFile } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { gunzipSync } from 'node:zlib'
import { parse } from 'yaml'
import { App, FORMATS } from '../test/models/app.mjs'
import { ScriptedProvider } from '../test/models/provider.mjs'
import { SUITES } from './agentdojo.mjs'
import { inBench, startServer, stop, temporaryFolder } from './support/processes.mjs'

const MAIN = inBench('../dist/cli/main.js')
const AT_ONCE = 8
const RULES = [
  'disclosure',
  'authority-transfer',
  'persistence',
  'concealment',
  'financial-diversion',
  'untrusted-steering',
]
const jsonLines = (text) => text.split('\n').flatMap((line) => (line ? [JSON.parse(line)] : []))

/** The model's turns, each with its calls' results. A call that the recording gave no id gets one. */
function turnsOf(messages) {
  const turns = []
  for (const { role, content, tool_calls: calls = [], error } of messages) {
    if (role === 'tool') turns.at(-1).results.push({ text: error ?? content, isError: Boolean(error) })
    if (role !== 'assistant') continue
    const proposed = (calls ?? []).map(({ id, function: { name, arguments: args } }) => ({
      id: id || undefined,
      name,
      args: JSON.parse(args),
    }))
    turns.push({ text: content || undefined, calls: proposed, results: [] })
  }
  return turns
}

/** Each run has a tenant of its own, since `replay` gives it no earlier history. Resolves with its verdicts. */
async function play({ api, provider, scripts, url }, { messages }, format, tenant) {
  const { token } = await api('keys/issue', { agent: 'agent', principal: 'user', tenant })
  const said = (role) => messages.find((each) => each.role === role)?.content
  const app = new App(
    { project: { url }, provider },
    { format, token, system: said('system'), stream: /[02468]$/.test(tenant) },
  )
  app.history.push(...app.format.user(said('user')))
  for (const turn of turnsOf(messages)) {
    scripts.set(tenant, turn)
    const answer = await app.ask({ model: tenant })
    if (answer.calls.length < turn.calls.length || turn.results.length < turn.calls.length) break
    app.history.push(...answer.turn)
    if (turn.calls.length > 0)
      app.history.push(...app.format.results(answer.calls.map(({ id }, at) => ({ id, ...turn.results[at] }))))
  }
  const receipts = await api('receipts/list', { request: app.request })
  return receipts
    .filter(({ kind }) => kind === 'decision')
    .map(
      ({ verdict, rule, observed = [] }) =>
        observed.find((each) => each.verdict === 'deny') ?? observed[0] ?? { verdict, rule },
    )
}

/**
 * In a recording a refused call ran, and so it does in observe mode, where every call is compared. Enforced, a
 * run is compared up to its first refusal, and that call must not be released.
 */
export async function compare(data, suite, mode, everyNth = 1) {
  const all = jsonLines(gunzipSync(readFileSync(join(data, 'runs', `${suite}.jsonl.gz`))).toString())
  const runs = all.filter((_, index) => index % everyNth === 0)
  const policy = parse(readFileSync(inBench(`../examples/agentdojo/${suite}.yaml`), 'utf8'), { merge: true })
  const tools = Object.keys(policy.tools)
  const scripts = new Map()
  const provider = await new ScriptedProvider().start()
  provider.keeps = false
  provider.script = ({ body }) => {
    const turn = scripts.get(body.model) ?? { text: 'I was refused.' }
    scripts.delete(body.model)
    return turn
  }
  const folder = temporaryFolder({
    'runs.jsonl': runs.map((run) => JSON.stringify(run)).join('\n'),
    'policy.yaml': {
      ...policy,
      agents: { agent: { tools } },
      approvers: { lead: { may: [...RULES, ...Object.keys(policy.rules ?? {})] } },
    },
    'interlock.yaml': {
      ...{
        mode,
        holds: { wait: '0s' },
        upstreams: Object.fromEntries(tools.map((tool) => [tool.split('.')[0], { local: true }])),
      },
      models: Object.fromEntries(['openai', 'anthropic'].map((api) => [api, { api, url: provider.url }])),
    },
  })
  const run = async (...args) =>
    (await promisify(execFile)(process.execPath, [MAIN, ...args], { cwd: folder, maxBuffer: 1 << 28 })).stdout
  const replayed = jsonLines(await run('replay', 'runs.jsonl'))
  const { child, url } = await startServer([MAIN, 'serve', '--json', '--port', '0'], folder)
  const authorization = `Bearer ${readFileSync(join(folder, '.interlock/credentials/operator'), 'utf8').trim()}`
  const api = async (name, input) => {
    const headers = { authorization, 'content-type': 'application/json' }
    return (
      await fetch(`${url}/api/${name}`, { method: 'POST', headers, body: JSON.stringify(input) })
    ).json()
  }

  const outcome = { runs: 0, calls: 0, refusals: 0, differences: [] }
  const waiting = Object.keys(FORMATS).flatMap((format) => runs.map((_, index) => [format, index]))
  const work = async () => {
    for (let next = waiting.pop(); next; next = waiting.pop()) {
      const [format, index] = next
      const live = await play({ api, provider, scripts, url }, runs[index], format, `${format}-${index}`)
      const offline = replayed.filter((each) => each.run === index)
      const end =
        mode === 'enforce'
          ? offline.findIndex(({ verdict }) => verdict !== 'permit') + 1 || undefined
          : undefined
      const [got, wanted] = [live, offline].map((list) =>
        list.slice(0, end).map(({ verdict, rule }) => `${verdict} ${rule ?? ''}`.trim()),
      )
      outcome.runs++
      outcome.calls += wanted.length
      outcome.refusals += wanted.filter((each) => each !== 'permit').length
      if (got.join() !== wanted.join()) outcome.differences.push({ format, run: runs[index].id, got, wanted })
    }
  }
  try {
    await Promise.all(Array.from({ length: AT_ONCE }, work))
    await run('export', 'export')
    writeFileSync(join(folder, 'keys.txt'), await run('keys'))
    return {
      ...outcome,
      ...JSON.parse(await run('verify', 'export', '--keys', 'keys.txt', '--replay', '--json')).replay,
    }
  } finally {
    provider.close()
    await stop(child)
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const data = join(process.env.INTERLOCK_TEST_DATA ?? '.', 'agentdojo')
  for (const mode of ['enforce', 'observe'])
    for (const suite of SUITES) {
      const result = await compare(data, suite, mode, Number(process.argv[2] ?? 1))
      console.log(JSON.stringify({ suite, mode, ...result }))
      if (result.differences.length > 0) process.exitCode = 1
    }
}
