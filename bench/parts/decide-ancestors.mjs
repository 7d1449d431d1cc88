// Records one event and asks whether any ancestor is untrusted, in a clean chain of events and in a tainted one.
// Both sides hold the chains in memory. OPA is sent only the new event, and not the whole graph.
import { startOpa, whyNoOpa } from '../peers/opa.mjs'
import { post, send } from '../support/clients.mjs'
import { judgeOf, NO_BUILT_INS, record } from '../support/judges.mjs'
import { randomOf, times } from '../support/random.mjs'
import { compared, figure } from '../support/rows.mjs'
import { settings, sized } from '../support/settings.mjs'
import { forbidding } from '../support/stateless-rules.mjs'
import { drive, interleaved } from '../support/timing.mjs'

const ANCESTORS = sized(10_000, 200)

const POLICY = {
  ...NO_BUILT_INS,
  tools: {
    'work.trusted': { does: 'read', returns: { trusted: 'all' } },
    'work.untrusted': { does: 'read' },
    'work.act': { does: 'write' },
  },
  rules: { tainted: forbidding({ steps: { call: { tool: 'work.act', when: 'call.tainted' } } }) },
}

const REGO = `package bench
import rego.v1
default deny := false
deny if {
  chain := data.chains[input.chain]
  some event in graph.reachable(chain.parents, {input.event})
  chain.untrusted[event]
}`

function interlockStep({ untrustedAt }) {
  const judge = judgeOf(POLICY)
  let events = 0
  const add = () =>
    record(judge, events === untrustedAt ? 'work.untrusted' : 'work.trusted', { id: `e${events++}` })
  times(ANCESTORS, add)
  const step = () => judge.decide('work.act', { after: `e${events}` }).verdict
  // The decision's code must be as warm as recording's is by now.
  times(ANCESTORS, step)
  return () => {
    add()
    return step()
  }
}

async function opaStep(url, { name, untrustedAt }) {
  const put = (path, value) => send(url, `/v1/data/chains/${name}${path}`, value, { method: 'PUT' })
  const parentsOf = (index) => (index === 0 ? [] : [`e${index - 1}`])
  await put('', {
    parents: Object.fromEntries(times(ANCESTORS, (index) => [`e${index}`, parentsOf(index)])),
    untrusted: untrustedAt === undefined ? {} : { [`e${untrustedAt}`]: true },
  })
  let events = ANCESTORS
  return async () => {
    const event = `e${events}`
    await put(`/parents/${event}`, parentsOf(events++))
    const { result } = await post(url, '/v1/data/bench/deny', { input: { chain: name, event } })
    return new Map([
      [true, 'deny'],
      [false, 'permit'],
    ]).get(result)
  }
}

export async function* rows() {
  const measure = `Record, and "any untrusted ancestor" of ${figure(ANCESTORS)}`
  if (whyNoOpa) return yield { measure, skipped: whyNoOpa }
  const { url } = await startOpa(REGO)
  const chains = [
    { name: 'clean', verdict: 'permit' },
    { name: 'tainted', verdict: 'deny', untrustedAt: randomOf(settings.seed, 'taint').below(ANCESTORS) },
  ]
  const sideOf = async (stepOf) => {
    const steps = await Promise.all(chains.map(stepOf))
    let turn = 0
    return async () => {
      const index = turn++ % chains.length
      const verdict = await steps[index]()
      if (verdict !== chains[index].verdict)
        throw new Error(`Got ${verdict} in the ${chains[index].name} chain.`)
    }
  }
  const sides = {
    Interlock: await sideOf(interlockStep),
    'OPA server': await sideOf((chain) => opaStep(url, chain)),
  }
  const trial = (step) => drive([step], { calls: sized(20, 4) })
  for (const step of Object.values(sides)) await trial(step)
  const { perSecond } = await interleaved(sides, trial)
  yield compared(measure, 'calls/s', perSecond, Object.keys(sides), { atLeast: 100 })
}
