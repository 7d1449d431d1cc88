// Plays recorded runs of coding agents through the hook, and counts interruptions. No recorded command is run.
// node bench/coding-runs.mjs FOLDER [--direct] [--cli dist/cli/main.js] [--only REGEX] [--calls FILE]
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'
import {
  causeOf,
  ciFilesEditedBy,
  portsUsedBy,
  pushes,
  startsJob,
  wouldFailInside,
} from './coding-runs/causes.mjs'
import { Workstation } from './coding-runs/workstation.mjs'

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    // Posts each event to the hook's endpoint, which spares a process for each.
    direct: { type: 'boolean' },
    cli: { type: 'string', default: fileURLToPath(new URL('../dist/cli/main.js', import.meta.url)) },
    only: { type: 'string', default: '' },
    // Gets one line of JSON for each call.
    calls: { type: 'string' },
  },
})
const folder = positionals[0] ?? join(process.env.INTERLOCK_TEST_DATA ?? '', 'coding-runs')

function runsBySource() {
  const sources = new Map()
  for (const name of readdirSync(folder).sort()) {
    if (!name.endsWith('.jsonl') || !new RegExp(options.only).test(name)) continue
    const lines = readFileSync(join(folder, name), 'utf8').trim().split('\n')
    const [head, ...steps] = lines.map((line) => JSON.parse(line))
    sources.set(head.source, [...(sources.get(head.source) ?? []), { name, ...head, steps }])
  }
  if (sources.size === 0) throw new Error(`There are no runs in ${folder}.`)
  return sources
}

/** One conversation, in which the person says yes to each question. */
async function play(workstation, run) {
  const { local, cwd } = workstation.furnish(run)
  const send = (hook_event_name, fields) =>
    workstation.hook({ hook_event_name, session_id: run.name, cwd, permission_mode: 'default', ...fields })
  const calls = []
  const portsAsked = new Set()
  let hasServer = false
  await send('SessionStart', { source: 'startup' })
  for (const [index, step] of run.steps.map(local).entries()) {
    if ('prompt' in step) {
      if (index > 0) await send('Stop')
      await send('UserPromptSubmit', { prompt: step.prompt })
      continue
    }
    const use = { tool_name: step.tool, tool_input: step.input, tool_use_id: `toolu_${index}` }
    Object.assign(use, { cwd: step.cwd ?? cwd, agent_id: step.agent && String(step.agent) })
    const reply = await send('PreToolUse', use)
    const { permissionDecision = 'allow', permissionDecisionReason: reason, updatedInput } = reply
    const isHeld = permissionDecision === 'ask' || /\bhold_\w+/.test(reason ?? '')
    let verdict = isHeld ? 'hold' : permissionDecision === 'deny' ? 'deny' : 'permit'
    if (verdict === 'permit' && wouldFailInside(step, await workstation.lastCall(step)))
      verdict = 'fails inside'
    // The edge asks once about each local service that the conversation did not start.
    hasServer ||= startsJob(step)
    const ports = hasServer ? [] : portsUsedBy(step).filter((port) => !portsAsked.has(port))
    for (const port of ports) portsAsked.add(port)
    if (verdict === 'permit' && ports.length > 0) verdict = 'hold at the edge'
    const cause = verdict === 'permit' ? undefined : causeOf(step, verdict, reason)
    calls.push({ run: run.name, index, tool: step.tool, input: step.input, verdict, cause, reason })
    if (permissionDecision === 'deny') continue
    for (const file of ciFilesEditedBy(step)) workstation.commitChangeTo(file)
    if (pushes(step)) workstation.notePush()
    const ran = { ...use, tool_input: updatedInput ?? step.input }
    if (step.error) await send('PostToolUseFailure', { ...ran, error: step.result })
    else await send('PostToolUse', { ...ran, tool_response: step.result })
  }
  await send('Stop')
  return calls
}

const interruptionsIn = (calls) => calls.filter(({ verdict }) => verdict !== 'permit')

function summary(name, runs) {
  const calls = runs.flat()
  const count = interruptionsIn(calls).length
  const rate = ((100 * count) / calls.length).toFixed(2)
  const denied = calls.filter(({ verdict }) => verdict === 'deny').length
  const quiet = runs.filter((run) => interruptionsIn(run).length === 0).length
  return `${name.padEnd(32)} ${count} in ${calls.length} calls, ${rate} in 100; ${denied} denied; ${quiet} of ${runs.length} runs draw none`
}

const played = []
for (const [source, runs] of runsBySource()) {
  const workstation = new Workstation(resolve(options.cli), options.direct)
  try {
    await workstation.setUp(runs[0])
    for (const run of runs) played.push(await play(workstation, run))
  } finally {
    await workstation.close()
  }
  console.log(summary(source, played.slice(-runs.length)))
}
console.log(`${summary('All', played)}\n`)
const counts = new Map()
for (const { cause } of interruptionsIn(played.flat())) counts.set(cause, (counts.get(cause) ?? 0) + 1)
for (const [cause, count] of [...counts].sort((first, second) => second[1] - first[1]))
  console.log(`${String(count).padStart(5)}  ${cause}`)
if (options.calls)
  writeFileSync(
    options.calls,
    played.flatMap((run) => run.map((call) => `${JSON.stringify(call)}\n`)).join(''),
  )
