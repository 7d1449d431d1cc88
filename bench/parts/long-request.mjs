// One rolling request that reads distinct, trusted and labelled results of 5 to 50 KB, and is then restarted and reloaded.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { bearer, connect, post } from '../support/clients.mjs'
import { deploymentOf, serve, startEcho } from '../support/interlock.mjs'
import { residentMb, stop, whyNoUsage } from '../support/processes.mjs'
import { randomOf } from '../support/random.mjs'
import { compared, figure } from '../support/rows.mjs'
import { settings, sized } from '../support/settings.mjs'
import { drive, median, steadyCalls, timeMs } from '../support/timing.mjs'
import { agentOf, longRequestPolicy as policy, LONG_SIZES as SIZES } from '../support/workload.mjs'

const CALLS = sized(100_000, 2000)
const STAGES = 10
const REPEATS = sized(5, 1)

const credentialOf = ({ data }, name) => bearer(readFileSync(join(data, 'credentials', name), 'utf8').trim())

async function rollingClient(deployment, { url }) {
  const asked = { agent: 'bench' }
  const { token } = await post(url, '/api/rolling/token', asked, credentialOf(deployment, 'desktop'))
  return connect(url, { token, prefix: 'echo__' })
}

/** Times a send whose recipient is in no result, so that every place where it could be is searched. */
function timeSend(callTool, random, to = random.word(14)) {
  return timeMs(async () => {
    const { isError = false } = await callTool('send', { to, body: random.words(12) })
    if (isError !== (to === 'outsider')) throw new Error(`The send to ${to} got the wrong verdict.`)
  })
}

export async function* rows() {
  if (whyNoUsage) return yield { measure: 'Resident memory', skipped: whyNoUsage }
  const deployment = deploymentOf({
    upstreams: { echo: (await startEcho()).upstream },
    policy,
    holds: { wait: '0s' },
    notifications: { desktop: 'never' },
  })
  const random = randomOf(settings.seed, 'long request')
  let server = await serve(deployment)
  const emptyMs = await timeSend(await rollingClient(deployment, server), random)

  const levelsMb = []
  for (let stage = 1; stage <= STAGES; stage++) {
    const samplesMb = []
    for (let part = 0; part < STAGES; part++) {
      const callTool = await rollingClient(deployment, server)
      const agents = SIZES.map((bytes) => agentOf(random, callTool, { bytes }))
      await drive(agents, { calls: CALLS / STAGES ** 2 })
      samplesMb.push(residentMb(server.child).now)
    }
    levelsMb.push(median(samplesMb))
    const measure = `Resident memory by ${figure((CALLS * stage) / STAGES)} calls`
    yield { measure, unit: 'MB', value: levelsMb.at(-1) }
  }
  yield { measure: 'Peak', unit: 'MB', value: residentMb(server.child).peak, target: { atMost: 300 } }
  const levels = { last: levelsMb.at(-1), halfway: levelsMb[STAGES / 2 - 1] }
  yield compared('Levels off: resident memory at the end', 'MB', levels, Object.keys(levels), { atMost: 1.1 })

  let callTool = await rollingClient(deployment, server)
  const timings = { warm: [], reload: [], restart: [] }
  for (let count = 0; count < 200; count++) timings.warm.push(await timeSend(callTool, random))
  for (let count = 0; count < REPEATS; count++) {
    writeFileSync(join(deployment.folder, 'policy.yaml'), JSON.stringify({ ...policy, values: { count } }))
    await post(server.url, '/api/server/reload', {}, credentialOf(deployment, 'operator'))
    timings.reload.push(await timeSend(callTool, random))
  }
  for (let count = 0; count < REPEATS; count++) {
    await stop(server.child)
    server = await serve(deployment, 'restarted')
    callTool = await rollingClient(deployment, server)
    timings.restart.push(await timeSend(callTool, random))
  }
  const ms = {
    warm: median(timings.warm),
    reload: median(timings.reload),
    restart: median(timings.restart),
    'an empty store': emptyMs,
  }
  yield compared('The first call after a reload', 'ms', ms, ['reload', 'warm'], { atMost: 20 })
  yield compared('The first call after a restart', 'ms', ms, ['restart', 'warm'], { atMost: 20 })
  yield compared('The same, against the first call ever', 'ms', ms, ['restart', 'an empty store'])

  // Another request is the one last in use, so this start prepares nothing of the long one.
  const bystanderOf = async () => agentOf(random, await server.connect({ principal: 'bystander' }))
  await drive([await bystanderOf()], { calls: 200 })
  await stop(server.child)
  server = await serve(deployment, 'restarted')
  callTool = await rollingClient(deployment, server)
  const bystander = await bystanderOf()
  await drive([bystander], { calls: sized(2000, 100) })
  const { p99Ms: alone } = await steadyCalls(bystander, () => sleep(sized(3000, 100)))
  const ask = (name, input = {}) => post(server.url, `/api/${name}`, input, server.operator)
  const works = {
    'first call after a restart that did not prepare for it': () => timeSend(callTool, random),
    // A disclosure hold names the result that the call copies, so the first has every recalled result read for it.
    'first disclosure hold': () => timeSend(callTool, random, 'outsider'),
    'first view of that hold': async () => ask('holds/outcome', { hold: (await ask('holds/list'))[0].id }),
  }
  for (const [name, work] of Object.entries(works)) {
    let value
    const { p99Ms: beside } = await steadyCalls(bystander, async () => (value = await timeMs(work)))
    yield { measure: `The ${name}`, unit: 'ms', value }
    yield compared("Another caller's p99 beside it", 'ms', { beside, alone }, ['beside', 'alone'], {
      atMost: 5,
    })
  }
  const laterMs = []
  for (let count = 0; count < REPEATS; count++) laterMs.push(await timeSend(callTool, random, 'outsider'))
  yield { measure: 'A later hold', unit: 'ms', value: median(laterMs) }
}
