// A whole gateway call in a very long request and in a short one, each on a server of its own.
import { cpSync } from 'node:fs'
import { filledStore } from '../support/filled-store.mjs'
import { agentsOf, deploymentOf, serve, startEcho } from '../support/interlock.mjs'
import { temporaryFolder } from '../support/processes.mjs'
import { compared, figure } from '../support/rows.mjs'
import { sized } from '../support/settings.mjs'
import { drive, interleaved, timeMs } from '../support/timing.mjs'

const FEW = 100
const MANY = sized(100_000, 500)

export async function* rows() {
  const filled = await filledStore(MANY, MANY)
  const data = temporaryFolder()
  cpSync(filled.data, data, { recursive: true })
  const upstreams = { echo: (await startEcho()).upstream }
  const long = await serve(deploymentOf({ upstreams, data }), 'long')
  const short = await serve(deploymentOf({ upstreams }), 'short')
  for (const { connect } of [long, short]) await drive(await agentsOf(32, connect), { ms: sized(2000, 50) })

  const inLongRequest = await long.connect(filled.last)
  const [first] = await agentsOf(1, () => inLongRequest, { purpose: 'first' })
  yield {
    measure: `First call after a restart, at ${figure(MANY)} events`,
    unit: 'ms',
    value: await timeMs(first),
  }

  // The short side takes a new request for each trial, so that it stays short.
  let trials = 0
  const sides = {
    long: () => inLongRequest,
    [`at ${FEW}`]: () => short.connect({ principal: filled.last.principal }),
  }
  const trial = async (connect) => {
    const agents = await agentsOf(1, connect, { purpose: `trial ${Math.floor(trials++ / 2)}` })
    await drive(agents, { calls: FEW })
    return drive(agents, { calls: sized(50, 10) })
  }
  const { p50Us } = await interleaved(sides, trial, 15)
  const measure = `p50 of a gateway call at ${figure(MANY)} events in its request`
  yield compared(measure, 'µs', p50Us, Object.keys(sides), { atMost: 1.5 })
}
