// The gateway's resident memory over many requests of 100 calls, 32 of them at a time, by 100 principals.
import { agentsOf, deploymentOf, serve, startEcho } from '../support/interlock.mjs'
import { residentMb, whyNoUsage } from '../support/processes.mjs'
import { times } from '../support/random.mjs'
import { compared, figure } from '../support/rows.mjs'
import { sized } from '../support/settings.mjs'
import { drive, median } from '../support/timing.mjs'

const REQUESTS = sized(10_000, 40)
const CALLS_PER_REQUEST = sized(100, 5)
const STAGES = 10

export async function* rows() {
  if (whyNoUsage) return yield { measure: 'Resident memory', skipped: whyNoUsage }
  const { child, connect } = await serve(deploymentOf({ upstreams: { echo: (await startEcho()).upstream } }))
  const callsBy = (stage) => figure((REQUESTS * CALLS_PER_REQUEST * stage) / STAGES)
  const levelsMb = []
  let requests = 0
  for (let stage = 1; stage <= STAGES; stage++) {
    const samplesMb = []
    const wholeRequest = async () => {
      const index = requests++
      const opening = { principal: `person-${index % 100}` }
      const agents = await agentsOf(1, () => connect(opening), { purpose: `request ${index}` })
      await drive(agents, { calls: CALLS_PER_REQUEST })
      samplesMb.push(residentMb(child).now)
    }
    await drive(
      times(sized(32, 4), () => wholeRequest),
      { calls: REQUESTS / STAGES },
    )
    levelsMb.push(median(samplesMb))
    yield { measure: `Resident memory by ${callsBy(stage)} calls`, unit: 'MB', value: levelsMb.at(-1) }
  }

  const measure = `Peak over ${callsBy(STAGES)} calls in ${figure(REQUESTS)} requests`
  yield { measure, unit: 'MB', value: residentMb(child).peak, target: { atMost: 400 } }
  const levels = { last: levelsMb.at(-1), halfway: levelsMb[STAGES / 2 - 1] }
  yield compared('Levels off: resident memory at the end', 'MB', levels, Object.keys(levels), { atMost: 1.1 })
}
