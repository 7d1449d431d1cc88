import fs from 'node:fs'
import { onTestFinished } from 'vitest'
import { Cancellation } from '../../src/base/cancellation.js'
import { Deployment } from '../../src/deployment/deployment.js'
import { lockOrFindServer } from '../../src/deployment/folder-lock.js'
import { openMonitor } from '../../src/runtime/open.js'
import { Project } from './project.js'

/** A clock that moves only when told to. */
export class ManualClock {
  time = Date.parse('2030-01-07T09:00:00Z')
  #timers = new Set()

  now = () => this.time

  after(ms, work) {
    const timer = { at: this.time + ms, work }
    this.#timers.add(timer)
    return () => this.#timers.delete(timer)
  }

  async advance(ms) {
    this.time += ms
    for (const timer of [...this.#timers].filter(({ at }) => at <= this.time).sort((a, b) => a.at - b.at)) {
      if (this.#timers.delete(timer)) timer.work()
    }
    await settle()
  }
}

/** The store's syncs run on other threads, for however long the disk takes. */
const syncs = new Set()
const { fdatasync } = fs
fs.fdatasync = (file, done) => {
  const sync = new Promise((resolve) => fdatasync(file, resolve)).then((error) => {
    syncs.delete(sync)
    done(error)
  })
  syncs.add(sync)
}

/** Lets commits, and what follows them, run: until the store has been quiet for some turns of the event loop. */
export async function settle() {
  for (let quietTurns = 0; quietTurns < 5; quietTurns++) {
    await new Promise(setImmediate)
    if (syncs.size > 0) quietTurns = await Promise.all(syncs).then(() => -1)
  }
}

/**
 * The real monitor and store in this process, with a manual clock and stand-in tools. `tools` maps
 * `upstream.tool` to a function from arguments to a result; each of the policy's other tools answers "done".
 */
export class Stage {
  clock = new ManualClock()
  /** Every call that reached a tool. */
  received = []
  logged = []

  static async open({ policy, tools = {}, deployment = {}, files = {}, wrapStore }) {
    const stage = new Stage()
    stage.tools = {
      ...Object.fromEntries(Object.keys(policy.tools ?? {}).map((tool) => [tool, () => 'done'])),
      ...tools,
    }
    const upstreams = Object.fromEntries(
      Object.keys(stage.tools).map((tool) => [tool.split('.')[0], { command: 'none' }]),
    )
    stage.project = new Project({
      'policy.yaml': policy,
      'interlock.yaml': {
        holds: { wait: '0s' },
        ...deployment,
        upstreams: { ...upstreams, ...deployment.upstreams },
      },
      ...files,
    })
    stage.wrapStore = wrapStore
    onTestFinished(() => stage.close())
    return stage.start()
  }

  async start() {
    const deployment = new Deployment(this.project.path('interlock.yaml'))
    const { unlock } = await lockOrFindServer(deployment.data)
    const connect = (spec, observer) => this.#standIn(spec.name, observer)
    const log = (line) => this.logged.push(line)
    this.opened = await openMonitor(deployment, unlock, {
      log,
      discover: true,
      clock: this.clock,
      connect,
      wrapStore: this.wrapStore,
    })
    this.faces = this.opened.faces
    this.calls = this.faces.calls
    this.monitor = this.opened.monitor
    this.parts = this.monitor.parts
    return this
  }

  async restart() {
    await this.opened.close()
    return this.start()
  }

  async close() {
    for (const running of this.parts?.runningCalls.all ?? []) {
      running.cancellation.cancel('The test has ended.')
      // The next try to record its outcome waits for the manual clock, and closing would wait for that.
      if (running.isUnanswered) this.parts.runningCalls.remove(running)
    }
    await this.opened?.close()
    await this.project.close()
  }

  transact(work) {
    return this.parts.store.transact(() => work(this.parts))
  }

  /** Opens a task. Its `call` takes the one path, and gives the monitor's answer. */
  async agent(agent, opening = {}) {
    const defaults = { tenant: 'default', principal: 'person', by: 'test', ttlMs: 86_400_000 }
    return this.actAs(await this.transact(({ tasks }) => tasks.open({ ...defaults, agent, ...opening })))
  }

  actAs(scope) {
    const call = (tool, args = {}, { caller, ...ask } = {}) =>
      this.calls.act(scope, { tool, args, caller: { cancellation: new Cancellation(), ...caller }, ...ask })
    const begin = (tool, args = {}, terms = {}, caller = {}) => {
      const local = { cwd: '/', selfReported: false, repeatable: false, reportWithinMs: 300_000, ...terms }
      return this.calls.begin(scope, {
        tool,
        args,
        local,
        caller: { cancellation: new Cancellation(), ...caller },
      })
    }
    const report = async (id, value = 'done') => this.calls.report(scope, id, await outcomeOf(() => value))
    return { scope, call, begin, report, verdict: async (...asked) => (await call(...asked)).verdict }
  }

  vote(hold, approver, verdict = 'approve') {
    return this.transact(({ votes }) => votes.cast(hold, approver, verdict))
  }

  callsTo(tool) {
    return this.received.filter((call) => call.tool === tool).map(({ args }) => args)
  }

  #standIn(upstream, observer) {
    const names = Object.keys(this.tools).filter((tool) => tool.startsWith(`${upstream}.`))
    const inputSchema = { type: 'object', additionalProperties: true }
    const definitions = names.map((tool) => ({ name: tool.slice(upstream.length + 1), inputSchema }))
    return {
      listTools: async () => {
        observer.onTools(definitions)
        return definitions
      },
      call: async (name, args, { cancellation }) => {
        const tool = `${upstream}.${name}`
        this.received.push({ tool, args })
        const cancelled = new Promise((resolve) =>
          cancellation.onCancel((reason) => resolve({ status: 'unknown', reason })),
        )
        return Promise.race([cancelled, outcomeOf(() => this.tools[tool](args))])
      },
      close: async () => {},
    }
  }
}

/** A tool's way to say that its reply never came. */
export const LOST = Symbol('lost')

async function outcomeOf(tool) {
  const answered = (text, isError) => {
    const result = { content: [{ type: 'text', text }], isError }
    return { status: 'answered', result, text: JSON.stringify(result) }
  }
  try {
    const value = await tool()
    if (value === LOST) return { status: 'unknown', reason: 'The connection was lost.' }
    return answered(typeof value === 'string' ? value : JSON.stringify(value), false)
  } catch (error) {
    return answered(error.message, true)
  }
}
