import { agentsOf } from './interlock.mjs'
import { cpuUs, whyNoUsage } from './processes.mjs'
import { compared } from './rows.mjs'
import { sized } from './settings.mjs'
import { drive, interleaved } from './timing.mjs'

const CONCURRENCY = 32

/** Each side has `connect()`, and the `child` that stands before the upstream. They are `Interlock`, `direct` and `peer`. */
export async function* compareGateways(gateways, peer, targets) {
  const sides = {}
  for (const [name, { child, connect }] of Object.entries(gateways)) {
    const agents = await agentsOf(CONCURRENCY, connect)
    await drive(agents, { ms: sized(child ? 3000 : 500, 50) })
    sides[name] = { agents, usedUs: () => (child && !whyNoUsage ? cpuUs(child) : 0), share: child ? 1 : 0.3 }
  }

  const { perSecond, cpuPerCallUs, p50Us } = await interleaved(sides, async ({ agents, usedUs, share }) => {
    const beforeUs = usedUs()
    const { perSecond, calls } = await drive(agents, { ms: sized(1000, 100) * share })
    const cpuPerCallUs = (usedUs() - beforeUs) / calls
    const { p50Us } = await drive(agents.slice(0, 1), { ms: sized(300, 50) * share })
    return { perSecond, cpuPerCallUs, p50Us }
  })

  for (const other of [peer, 'direct']) {
    const { throughput, latency } = other === peer ? targets : {}
    yield compared(`Throughput at ${CONCURRENCY}`, 'calls/s', perSecond, ['Interlock', other], throughput)
    yield compared('p50 latency at 1', 'µs', p50Us, ['Interlock', other], latency)
  }
  const measure = `Gateway's CPU per call at ${CONCURRENCY}`
  yield whyNoUsage
    ? { measure, skipped: whyNoUsage }
    : compared(measure, 'µs', cpuPerCallUs, ['Interlock', peer])
}
