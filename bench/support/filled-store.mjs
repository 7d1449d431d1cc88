// Data folders that the real monitor has filled. Filling is slow, so they are kept between runs, whatever the seed.
import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs'
import { tmpdir, userInfo } from 'node:os'
import { join } from 'node:path'
import { Cancellation } from '../../dist/base/cancellation.js'
import { Progress } from '../../dist/cli/progress.js'
import { Deployment } from '../../dist/deployment/deployment.js'
import { lockOrFindServer } from '../../dist/deployment/folder-lock.js'
import { openMonitor } from '../../dist/runtime/open.js'
import { deploymentOf } from './interlock.mjs'
import { inBench, temporaryFolder } from './processes.mjs'
import { randomOf, times } from './random.mjs'
import { figure } from './rows.mjs'
import { drive } from './timing.mjs'
import { agentOf, TOOLS, toolsOf } from './workload.mjs'

const SEED = 0
/** Calls that are made at once share a commit. */
const CONCURRENCY = 200
const TASK_TTL_MS = 86_400_000
/** A change to any of these makes a kept store stale. */
const SOURCES = ['../dist/store/sqlite/schema.js', 'support/workload.mjs', 'support/filled-store.mjs']

function connectInProcess(_spec, observer) {
  const answer = toolsOf(SEED)
  return {
    async listTools() {
      observer.onTools(TOOLS)
      return TOOLS
    },
    async call(name, args) {
      const result = answer(name, args)
      return { status: 'answered', result, text: JSON.stringify(result) }
    },
    async close() {},
  }
}

/** Gives the principal and id of the last request. */
async function fill(data, events, eventsPerRequest) {
  const { folder } = deploymentOf({ data, upstreams: { echo: { command: 'none' } } })
  const deployment = new Deployment(join(folder, 'interlock.yaml'))
  const { unlock } = await lockOrFindServer(deployment.data)
  const options = { log: console.error, discover: true, connect: connectInProcess }
  const { monitor, close } = await openMonitor(deployment, unlock, options)
  const { store, tasks } = monitor.parts
  const progress = new Progress(events)
  let scope
  let filled = 0
  for (let index = 0; filled < events; index++) {
    const opening = { tenant: 'default', principal: `person-${index % 100}`, agent: 'bench', by: 'bench' }
    scope = await store.transact(() => tasks.open({ ...opening, ttlMs: TASK_TTL_MS }))
    const callTool = async (name, args) => {
      const caller = { cancellation: new Cancellation() }
      const answer = await monitor.act(scope, { tool: `echo.${name}`, args, caller })
      if (answer.verdict !== 'permit')
        throw new Error(`Got ${answer.verdict} by ${answer.rule} while filling.`)
      progress.update(++filled, 'Filling a store')
      return answer.outcome.result
    }
    const agents = times(Math.min(CONCURRENCY, eventsPerRequest / 5), (agent) =>
      agentOf(randomOf(SEED, `fill ${index} ${agent}`), callTool),
    )
    await drive(agents, { calls: eventsPerRequest })
  }
  progress.clear()
  await close()
  return { principal: scope.principal, request: scope.request }
}

/** An event is one permitted call with its outcome. */
export async function filledStore(events, eventsPerRequest) {
  const { uid } = userInfo()
  const cache = join(tmpdir(), `interlock-bench-stores-${uid}`)
  mkdirSync(cache, { recursive: true, mode: 0o700 })
  if (uid >= 0 && statSync(cache).uid !== uid) throw new Error(`${cache} belongs to another user.`)
  const hash = createHash('sha256')
  for (const source of SOURCES) hash.update(readFileSync(inBench(source)))
  const kept = join(cache, `${events}-by-${eventsPerRequest}-${hash.digest('hex').slice(0, 12)}`)

  if (!existsSync(kept)) {
    console.error(`Storing ${figure(events)} events, once, in ${kept}`)
    const draft = temporaryFolder()
    const last = await fill(join(draft, 'data'), events, eventsPerRequest)
    writeFileSync(join(draft, 'last.json'), JSON.stringify(last))
    renameSync(draft, kept)
  }
  return { data: join(kept, 'data'), last: JSON.parse(readFileSync(join(kept, 'last.json'), 'utf8')) }
}
