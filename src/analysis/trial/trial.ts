import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import type { VerifiedScope } from '../../authority/scope.js'
import { Cancellation } from '../../base/cancellation.js'
import { type JsonObject, writeJson } from '../../base/json.js'
import { type Definitions, lockFileBeside, writeLock } from '../../catalogue/tool-lock.js'
import { Deployment } from '../../deployment/deployment.js'
import type { Answer, Performer } from '../../monitor/ask.js'
import type { Monitor } from '../../monitor/monitor.js'
import type { Parts } from '../../monitor/parts.js'
import { type Delegation, MAX_TTL_MS, type Opening } from '../../monitor/tokens/tasks.js'
import { DEFAULT_TENANT } from '../../policy/policy.js'
import type { Policy } from '../../policy/program/compile.js'
import type { DecisionReceipt } from '../../receipts/receipt.js'
import { type OpenMonitor, type OpenOptions, openMonitor } from '../../runtime/open.js'
import { filesOf } from '../../runtime/policy-files.js'
import type { Caller } from '../../upstreams/upstream.js'
import { SandboxClock } from './clock.js'
import { definitionsFor, outcomeOf, type Reply, standInDeployment } from './stand-ins.js'

const START_TIME = Date.parse('2030-01-07T09:00:00Z')
const LAUNCHER = 'sandbox'

export interface SandboxSetting extends Pick<OpenOptions, 'wrapStore'> {
  policy: Policy
  /** The lock file's definitions, against which arguments are validated. */
  pinned?: Definitions
  /** The real deployment. Nothing that it names is started or reached. */
  deployment?: Deployment
}

export interface SandboxCall extends Reply {
  tool: string
  args?: JsonObject
  /** The answers to its contract's look-ups. */
  facts?: JsonObject
}

export interface Played {
  /** Undefined while the call runs. */
  answer?: Answer
  /** Undefined when nothing could be recorded. */
  receipt?: DecisionReceipt
  verdict: Answer['verdict']
}

/** The real monitor and store in a temporary folder, with a manual clock and stand-ins for all tools. */
export class Sandbox {
  /** What would have run. */
  readonly received: { tool: string; args: JsonObject }[] = []
  readonly #folder = mkdtempSync(join(tmpdir(), 'interlock-sandbox-'))
  readonly #scopes = new Map<string, VerifiedScope>()
  #clock: SandboxClock
  #deployment: Deployment | undefined
  #opened: OpenMonitor | undefined
  #playing: { call: SandboxCall; onRunning(): void } | undefined

  private constructor(private readonly setting: SandboxSetting) {
    this.#clock = this.#newClock()
  }

  /** Lends a sandbox to the work, and then removes it. */
  static async with<Result>(setting: SandboxSetting, work: (sandbox: Sandbox) => Promise<Result>) {
    const sandbox = new Sandbox(setting)
    try {
      await sandbox.#start()
      return await work(sandbox)
    } finally {
      await sandbox.#stop().finally(() => rmSync(sandbox.#folder, { recursive: true, force: true }))
    }
  }

  get monitor(): Monitor {
    if (!this.#opened) throw new Error('The sandbox is closed.')
    return this.#opened.monitor
  }

  transact<Result>(work: (parts: Parts) => Result): Promise<Result> {
    const { parts } = this.monitor
    return parts.store.transact(() => work(parts))
  }

  /** Keeps only what is durable. Calls that were running end as unknown. */
  async restart(): Promise<void> {
    await this.#stop()
    await this.#start()
  }

  /** Forgets all history, and sets the clock back. */
  async reset(): Promise<void> {
    const { path, storeFile } = this.monitor.parts.deployment.data
    await this.#stop()
    for (const name of readdirSync(path)) if (name.startsWith(basename(storeFile))) rmSync(join(path, name))
    this.received.length = 0
    this.#scopes.clear()
    this.#clock = this.#newClock()
    await this.#start()
  }

  async wait(ms: number): Promise<void> {
    this.#clock.advance(ms)
    // What the timers began is durable once a later transaction is.
    await this.transact(() => {})
  }

  async openTask(opening: Partial<Opening> & Pick<Opening, 'agent'>): Promise<VerifiedScope> {
    const { tenant = DEFAULT_TENANT, principal = 'person' } = opening
    const wanted = { ttlMs: MAX_TTL_MS, ...opening, tenant, principal, by: LAUNCHER }
    return this.#keep(await this.transact(({ tasks }) => tasks.open(wanted)))
  }

  async delegate(parent: VerifiedScope, delegation: Delegation): Promise<VerifiedScope> {
    const current = await this.current(parent)
    return this.#keep(await this.transact(({ tasks }) => tasks.derive(current, delegation)))
  }

  /** The task's scope, refreshed as a launcher would if time has passed it by. */
  async current({ task }: { task: string }): Promise<VerifiedScope> {
    const scope = this.#scopes.get(task) as VerifiedScope
    if (scope.expiresAt > this.#clock.now()) return scope
    const parent = scope.chain.at(-1)
    if (parent) await this.current(parent)
    return this.#keep(await this.transact(({ tasks }) => tasks.refresh(task, { by: LAUNCHER }, MAX_TTL_MS)))
  }

  /** Takes the one path. Await each call before the next. */
  async call(task: VerifiedScope, call: SandboxCall): Promise<Played> {
    const scope = await this.current(task)
    const { tool, args = {} } = call
    const { store, catalogue } = this.monitor.parts
    const afterSeq = store.nextSeq() - 1
    const performer = catalogue.isLocal(tool) ? this.#performer(tool) : undefined
    const answer = await new Promise<Answer | undefined>((resolve) => {
      this.#playing = { call, onRunning: () => resolve(undefined) }
      const caller = { cancellation: new Cancellation() }
      void this.monitor.act(scope, { tool, args, caller, performer }).then(resolve)
    })
    const [stored] = store.receipts({ kind: 'decision', afterSeq, limit: 1 })
    return { answer, receipt: stored && JSON.parse(stored.text), verdict: answer?.verdict ?? 'permit' }
  }

  #keep(scope: VerifiedScope): VerifiedScope {
    this.#scopes.set(scope.task, scope)
    return scope
  }

  #newClock(): SandboxClock {
    return new SandboxClock(this.setting.policy.replayTime ?? START_TIME)
  }

  #answer(tool: string, args: JsonObject, caller: Caller) {
    this.received.push({ tool, args })
    const playing = this.#playing?.call.tool === tool ? this.#playing : undefined
    if (playing?.call.outcome === 'running') playing.onRunning()
    return outcomeOf(playing?.call ?? {}, caller)
  }

  #performer(tool: string): Performer {
    const perform: Performer['perform'] = (args, caller) => this.#answer(tool, args, caller)
    return { perform, selfReported: false, repeatable: false, cwd: this.setting.policy.sources.folder }
  }

  #writeDeployment(): Deployment {
    const { policy, pinned, deployment: real } = this.setting
    const file = join(this.#folder, 'interlock.yaml')
    writeFileSync(file, writeJson(standInDeployment(policy, real)))
    const deployment = new Deployment(file)
    // The policy under test is activated as it was compiled, because its files may have changed since.
    writeFileSync(deployment.policyFile, '{}')
    writeLock(lockFileBeside(deployment.policyFile), definitionsFor(policy, pinned))
    deployment.data.create()
    return deployment
  }

  async #start(): Promise<void> {
    const { policy, deployment: real, wrapStore } = this.setting
    this.#deployment ??= this.#writeDeployment()
    this.#opened = await openMonitor(this.#deployment, () => {}, {
      ...{ log: () => {}, discover: false, clock: this.#clock, wrapStore },
      connect: ({ name }) => ({
        listTools: async () => [],
        call: (tool, args, caller) => this.#answer(`${name}.${tool}`, args, caller),
        close: async () => {},
      }),
    })
    const { ledger, paths, lookUps } = this.monitor.parts
    await ledger.activate(policy)
    paths.guard([...filesOf(policy), ...(real ? [real.data.path, real.file] : [])])
    lookUps.facts = async ({ facts }) => {
      const given = this.#playing?.call.facts ?? {}
      const missing = facts.find(({ name }) => !Object.hasOwn(given, name))
      if (missing) throw new Error(`The fact "${missing.name}" was not given.`)
      return given
    }
  }

  async #stop(): Promise<void> {
    const opened = this.#opened
    this.#opened = undefined
    for (const { cancellation } of opened?.monitor.parts.flights.all ?? [])
      cancellation.cancel('The sandbox stopped.')
    await opened?.close()
  }
}
