// A whole gateway call under many rules and under few. The first ten concern its tools, and the rest do not.
import { agentsOf, deploymentOf, serve, startEcho } from '../support/interlock.mjs'
import { randomOf, times } from '../support/random.mjs'
import { compared, figure } from '../support/rows.mjs'
import { settings, sized } from '../support/settings.mjs'
import {
  drawRules,
  forbidding,
  interlockRules,
  ledgerContracts,
  ledgerTools,
} from '../support/stateless-rules.mjs'
import { drive, interleaved } from '../support/timing.mjs'
import { policyOf } from '../support/workload.mjs'

const FEW = 10
const MANY = sized(1000, 50)

function policyWith(count) {
  const random = randomOf(settings.seed, 'rules')
  const tools = ledgerTools(100)
  const own = times(FEW, (index) => {
    const [tool, argument] = index % 2 ? ['echo.send', 'to'] : ['echo.read', 'id']
    const when = `call.args.${argument} == "${random.word(16)}"`
    return [`own-${index}`, forbidding({ steps: { call: { tool, when } } })]
  })
  const stateless = interlockRules(drawRules(random, (count - FEW) / 2, tools))
  const sequences = times((count - FEW) / 2, (index) => {
    const steps = { first: { tool: random.pick(tools) }, second: { tool: random.pick(tools) } }
    const same = [['first.args.account', 'second.args.account']]
    return [`sequence-${index}`, forbidding({ steps, order: [['first', 'second']], same })]
  })
  const rules = { ...Object.fromEntries([...own, ...sequences]), ...stateless }
  return policyOf({ tools: ledgerContracts(tools), rules })
}

export async function* rows() {
  const upstreams = { echo: (await startEcho()).upstream, ledger: { local: true } }
  const sideOf = async (count) => {
    const { connect } = await serve(deploymentOf({ upstreams, policy: policyWith(count) }), `rules-${count}`)
    const agents = await agentsOf(32, connect)
    await drive(agents, { ms: sized(2000, 50) })
    return agents.slice(0, 1)
  }
  const sides = { many: await sideOf(MANY), [`at ${FEW}`]: await sideOf(FEW) }
  const { p50Us } = await interleaved(sides, (agents) => drive(agents, { ms: sized(300, 50) }), 7)
  yield compared(`p50 of a gateway call at ${figure(MANY)} rules`, 'µs', p50Us, Object.keys(sides), {
    atMost: 1.5,
  })
}
