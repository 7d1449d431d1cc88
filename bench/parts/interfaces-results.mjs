// Results of several sizes, and what the largest does to another caller.
import { once } from 'node:events'
import { Worker } from 'node:worker_threads'
import { connect } from '../support/clients.mjs'
import { agentsOf, deploymentOf, serve, startEcho } from '../support/interlock.mjs'
import { inBench } from '../support/processes.mjs'
import { compared } from '../support/rows.mjs'
import { settings, sized } from '../support/settings.mjs'
import { drive, interleaved, steadyCalls } from '../support/timing.mjs'
import { contractsOf, policyOf } from '../support/workload.mjs'

const LARGEST_BYTES = sized(10_000_000, 1_000_000)

const sizeOf = (bytes) => (bytes < 1e6 ? `${bytes / 1e3} KB` : `${bytes / 1e6} MB`)

export async function* rows() {
  // The large results have an upstream of their own, so that only Interlock is shared.
  const [echo, bulk] = [await startEcho(), await startEcho()]
  const upstreams = { echo: echo.upstream, bulk: bulk.upstream }
  const interlock = await serve(deploymentOf({ upstreams, policy: policyOf({ tools: contractsOf('bulk') }) }))
  await drive(await agentsOf(32, interlock.connect), { ms: sized(1500, 50) })

  for (const bytes of [1000, 100_000, LARGEST_BYTES]) {
    const options = { bytes, sends: false, purpose: `results ${bytes}` }
    const sides = {
      Interlock: await agentsOf(1, interlock.connect, options),
      direct: await agentsOf(1, () => connect(echo.url), options),
    }
    const trial = async (agents) => ({ ms: (await drive(agents, { ms: sized(200, 20) })).p50Us / 1000 })
    for (const agents of Object.values(sides)) await trial(agents)
    const { ms } = await interleaved(sides, trial, 3)
    yield compared(`p50 of a ${sizeOf(bytes)} result`, 'ms', ms, Object.keys(sides))
  }

  const token = await interlock.open({ principal: 'bulk-reader' })
  const workerData = { url: interlock.url, token, seed: settings.seed, bytes: LARGEST_BYTES }
  const worker = new Worker(inBench('support/bulk-caller.mjs'), { workerData, execArgv: [] })
  const largeRead = () => {
    worker.postMessage('read')
    return once(worker, 'message')
  }
  await largeRead()
  const [call] = await agentsOf(1, () => interlock.connect({ principal: 'bystander' }), {
    purpose: 'bystander',
  })
  const sides = {
    beside: () => drive([largeRead], { ms: sized(2000, 50) }),
    alone: () => new Promise((resolve) => setTimeout(resolve, sized(2000, 50))),
  }
  const { p99Ms } = await interleaved(sides, (meanwhile) => steadyCalls(call, meanwhile))
  yield compared(
    `Another caller's p99 beside ${sizeOf(LARGEST_BYTES)} results`,
    'ms',
    p99Ms,
    Object.keys(sides),
    { atMost: 5 },
  )
}
