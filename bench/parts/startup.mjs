// From starting `interlock serve` to its first answered call, so that no work can hide behind an early "ready".
import { filledStore } from '../support/filled-store.mjs'
import { agentsOf, deploymentOf, serve, startEcho } from '../support/interlock.mjs'
import { stop } from '../support/processes.mjs'
import { compared, figure } from '../support/rows.mjs'
import { sized } from '../support/settings.mjs'
import { interleaved } from '../support/timing.mjs'

const EVENTS = sized(1_000_000, 500)

async function trial({ deployment, label }) {
  const startMs = performance.now()
  const { child, connect } = await serve(deployment, label)
  const listeningMs = performance.now() - startMs
  const [call] = await agentsOf(1, () => connect({ principal: 'person-0' }))
  await call()
  const answeredMs = performance.now() - startMs
  await stop(child)
  return { listeningMs, answeredMs }
}

export async function* rows() {
  const { data } = await filledStore(EVENTS, sized(1000, 100))
  const upstreams = { echo: (await startEcho()).upstream }
  const sides = {
    full: { deployment: deploymentOf({ upstreams, data }), label: 'full' },
    'empty store': { deployment: deploymentOf({ upstreams }), label: 'empty' },
  }
  // A first start also makes keys and pins the tools.
  for (const side of Object.values(sides)) await trial(side)
  const { listeningMs, answeredMs } = await interleaved(sides, trial, 7)
  const [names, target] = [Object.keys(sides), { atMost: 1.5 }]
  yield compared(`Start-up with ${figure(EVENTS)} events, until it listens`, 'ms', listeningMs, names, target)
  yield compared(
    `Start-up with ${figure(EVENTS)} events, until a call is answered`,
    'ms',
    answeredMs,
    names,
    target,
  )
}
