// Whole commands, at a usual size and at ten times that.
import { execFileSync } from 'node:child_process'
import { commandArgs } from '../support/interlock.mjs'
import { temporaryFolder } from '../support/processes.mjs'
import { randomOf } from '../support/random.mjs'
import { compared, figure } from '../support/rows.mjs'
import { settings, sized } from '../support/settings.mjs'
import { drawRules, interlockRules, ledgerContracts, ledgerTools } from '../support/stateless-rules.mjs'
import { interleaved, timeMs } from '../support/timing.mjs'
import { agentOf, policyOf, toolsOf } from '../support/workload.mjs'

const TOOLS = sized(50, 4)
const RUNS = sized(100, 2)
const CALLS_PER_RUN = 20

/** Throws unless the command exits with 0. */
const node = (args, cwd) => execFileSync(process.execPath, args, { cwd, stdio: 'pipe', maxBuffer: 2 ** 28 })

function checkOf(count) {
  const tools = ledgerTools(count)
  const rules = interlockRules(drawRules(randomOf(settings.seed, 'check'), count, tools))
  const upstreams = { echo: { local: true }, ledger: { local: true } }
  const folder = temporaryFolder({
    'policy.yaml': policyOf({ tools: ledgerContracts(tools), rules }),
    'interlock.yaml': { upstreams },
  })
  return () => node(commandArgs(`check-${count}`, 'check'), folder)
}

async function replayOf(runs, callsPerRun) {
  const random = randomOf(settings.seed, 'replay')
  const answer = toolsOf(settings.seed)
  const lines = []
  while (lines.length < runs) {
    const messages = [{ role: 'user', content: random.words(20) }]
    const call = agentOf(random, (name, args) => {
      const [id, result] = [`call_${messages.length}`, answer(name, args)]
      const asked = { id, type: 'function', function: { name, arguments: JSON.stringify(args) } }
      messages.push({ role: 'assistant', tool_calls: [asked] })
      messages.push({ role: 'tool', tool_call_id: id, content: result.content[0].text })
      return result
    })
    for (let index = 0; index < callsPerRun; index++) await call()
    lines.push(JSON.stringify(messages))
  }
  const folder = temporaryFolder({ 'policy.yaml': policyOf(), 'runs.jsonl': lines.join('\n') })
  const args = commandArgs(
    `replay-${runs}-by-${callsPerRun}`,
    'replay',
    'runs.jsonl',
    '--policy',
    'policy.yaml',
  )
  return () => {
    const permits = String(node(args, folder)).split('"verdict":"permit"').length - 1
    if (permits !== runs * callsPerRun)
      throw new Error(`Replay permitted ${permits} of ${runs * callsPerRun} calls.`)
  }
}

export async function* rows() {
  const [usualCheck, usualReplay] = [`${TOOLS} of each`, `${RUNS} runs of ${CALLS_PER_RUN}`]
  const sides = {
    'bare Node': () => node(['--eval', '']),
    help: () => node(commandArgs('help', '--help')),
    [usualCheck]: checkOf(TOOLS),
    largeCheck: checkOf(TOOLS * 10),
    [usualReplay]: await replayOf(RUNS, CALLS_PER_RUN),
    moreRuns: await replayOf(RUNS * 10, CALLS_PER_RUN),
    longerRuns: await replayOf(RUNS, CALLS_PER_RUN * 10),
  }
  const { ms } = await interleaved(sides, async (command) => ({ ms: await timeMs(command) }), 3)
  yield compared('interlock --help', 'ms', ms, ['help', 'bare Node'])
  yield compared(`interlock check, ${TOOLS * 10} tools and as many rules`, 'ms', ms, [
    'largeCheck',
    usualCheck,
  ])
  yield compared(`interlock replay, ${figure(RUNS * 10)} runs of ${CALLS_PER_RUN} calls`, 'ms', ms, [
    'moreRuns',
    usualReplay,
  ])
  yield compared(`interlock replay, ${RUNS} runs of ${CALLS_PER_RUN * 10} calls`, 'ms', ms, [
    'longerRuns',
    usualReplay,
  ])
}
