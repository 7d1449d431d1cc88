import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { Vote } from '../../authority/hold.js'
import type { VerifiedScope } from '../../authority/scope.js'
import { Cancellation } from '../../base/cancellation.js'
import { type JsonObject, writeJson } from '../../base/json.js'
import { type Definitions, lockFileBeside, writeLock } from '../../catalogue/tool-lock.js'
import { Deployment } from '../../deployment/deployment.js'
import { isSelfReported, type Reporter, servesOnlyStrangers } from '../../deployment/local-upstreams.js'
import type { Answer, Ask } from '../../monitor/ask.js'
import type { Monitor } from '../../monitor/monitor.js'
import type { Parts } from '../../monitor/parts.js'
import { type Delegation, MAX_TTL_MS, type Opening } from '../../monitor/tokens/tasks.js'
import { DEFAULT_TENANT } from '../../policy/policy.js'
import type { Policy } from '../../policy/program/compile.js'
import type { DecisionReceipt } from '../../receipts/receipt.js'
import type { Caller } from '../../upstreams/upstream.js'
import { type Faces, type OpenMonitor, openMonitor } from '../open.js'
import { filesOf } from '../policy-files.js'
import { TrialClock } from './clock.js'
import { definitionsFor, outcomeOf, type Reply, standInDeployment } from './stand-ins.js'

const START_TIME = Date.parse('2030-01-07T09:00:00Z')
const LAUNCHER = 'trial'

export interface TrialSetting {
  policy: Policy
  /** The lock file's definitions, against which arguments are validated. */
  pinned?: Definitions
  /** The real deployment. Nothing that it names is started or reached. */
  deployment?: Deployment
  /** Whether rules are recorded and not enforced. */
  observing?: boolean
}

export interface TrialCall extends Reply {
  tool: string
  args?: JsonObject
  /** The answers to its contract's look-ups. */
  facts?: JsonObject
  /** For a local function. Default: the application, if the deployment serves a model. */
  reportedBy?: Reporter
}

export interface Played {
  /** Undefined while the call runs. */
  answer?: Answer
  /** Undefined when nothing could be recorded. */
  receipt?: DecisionReceipt
  verdict: Answer['verdict']
}

/** The real monitor and store in a temporary folder, with a manual clock and stand-ins for all tools. */
export class Trial {
  /** What would have run. */
  readonly received: { tool: string; args: JsonObject }[] = []
  readonly #folder = mkdtempSync(join(tmpdir(), 'interlock-trial-'))
  readonly #scopes = new Map<string, VerifiedScope>()
  /** Of the calls that were left running. */
  readonly #cancellations: Cancellation[] = []
  #clock: TrialClock
  #deployment: Deployment | undefined
  #opened: OpenMonitor | undefined
  #playing: { call: TrialCall; onRunning(): void } | undefined

  private constructor(private readonly setting: TrialSetting) {
    this.#clock = this.#newClock()
  }

  /** Lends a trial to the work, and then removes it. */
  static async with<Result>(setting: TrialSetting, work: (trial: Trial) => Promise<Result>) {
    const trial = new Trial(setting)
    try {
      await trial.#start()
      return await work(trial)
    } finally {
      await trial.#stop().finally(() => rmSync(trial.#folder, { recursive: true, force: true }))
    }
  }

  get faces(): Faces {
    return this.#open.faces
  }

  get #open(): OpenMonitor {
    if (!this.#opened) throw new Error('The trial is over.')
    return this.#opened
  }

  get #parts(): Parts {
    return (this.#open.monitor as Monitor).parts
  }

  /** Whether calls are running, and each has been told to end. */
  get hasCancelledCalls(): boolean {
    return this.#cancellations.length > 0 && this.#cancellations.every(({ reason }) => reason !== undefined)
  }

  /** An unsigned vote, since a trial has no approver's key. */
  async vote(hold: string, approver: string, verdict: Vote['verdict']): Promise<void> {
    const { store, votes } = this.#parts
    await store.transact(() => votes.cast(hold, approver, verdict))
  }

  /** Has the work of the next transaction go through `instead`, which may fail it or move the clock first. */
  spoilNextTransaction(instead: (work: () => unknown, clock: TrialClock) => unknown): void {
    const { store } = this.#parts
    const { transact } = store
    const spoilt = (work: () => unknown) =>
      Object.assign(store, { transact }).transact(() => instead(work, this.#clock))
    Object.assign(store, { transact: spoilt })
  }

  /** Keeps only what is durable. Calls that were running end as unknown. */
  async restart(): Promise<void> {
    await this.#stop()
    await this.#start()
  }

  /** `untrusted` where the deployment's users are strangers. */
  get usualTrigger(): 'untrusted' | undefined {
    const { deployment } = this.setting
    return deployment && servesOnlyStrangers(deployment) ? 'untrusted' : undefined
  }

  /** Forgets all history, and sets the clock back. */
  async reset(): Promise<void> {
    const { path, storeFile } = this.#parts.deployment.data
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
    await this.#parts.store.transact(() => {})
  }

  async openTask(opening: Partial<Omit<Opening, 'plan'>> & Pick<Opening, 'agent'>): Promise<VerifiedScope> {
    const { tenant = DEFAULT_TENANT, principal = 'person' } = opening
    const wanted = { ttlMs: MAX_TTL_MS, ...opening, tenant, principal, by: LAUNCHER }
    return this.#keep(await this.faces.control.open(wanted))
  }

  async delegate(parent: VerifiedScope, delegation: Delegation): Promise<VerifiedScope> {
    const current = await this.current(parent)
    return this.#keep(await this.faces.control.derive(current, delegation))
  }

  /** The task's scope, refreshed as a launcher would if time has passed it by. */
  async current({ task }: { task: string }): Promise<VerifiedScope> {
    const scope = this.#scopes.get(task) as VerifiedScope
    if (scope.expiresAt > this.#clock.now()) return scope
    const parent = scope.chain.at(-1)
    if (parent) await this.current(parent)
    return this.#keep(await this.faces.control.refresh(task, { by: LAUNCHER }, MAX_TTL_MS))
  }

  /** Takes the one path. Await each call before the next. */
  async call(task: VerifiedScope, call: TrialCall): Promise<Played> {
    const scope = await this.current(task)
    const { tool, args = {} } = call
    const { store, catalogue } = this.#parts
    const afterSeq = store.nextSeq() - 1
    const answer = await new Promise<Answer | undefined>((resolve) => {
      this.#playing = { call, onRunning: () => resolve(undefined) }
      const ask = { tool, args, caller: { cancellation: new Cancellation() } }
      void (catalogue.isLocal(tool) ? this.#runLocally(scope, ask) : this.faces.calls.act(scope, ask)).then(
        resolve,
      )
    })
    const [stored] = store.receipts({ kind: 'decision', afterSeq, limit: 1 })
    return { answer, receipt: stored && JSON.parse(stored.text), verdict: answer?.verdict ?? 'permit' }
  }

  #keep(scope: VerifiedScope): VerifiedScope {
    this.#scopes.set(scope.task, scope)
    return scope
  }

  #newClock(): TrialClock {
    return new TrialClock(this.setting.policy.replayTime ?? START_TIME)
  }

  #answer(tool: string, args: JsonObject, caller: Caller) {
    this.received.push({ tool, args })
    const playing = this.#playing?.call.tool === tool ? this.#playing : undefined
    if (playing?.call.outcome === 'running') {
      this.#cancellations.push(caller.cancellation)
      playing.onRunning()
    }
    return outcomeOf(playing?.call ?? {}, caller)
  }

  async #runLocally(scope: VerifiedScope, ask: Ask): Promise<Answer> {
    const { calls } = this.faces
    const cwd = this.setting.policy.sources.folder
    const { deployment } = this.setting
    const selfReported =
      deployment !== undefined && isSelfReported(deployment, ask.tool, this.#playing?.call.reportedBy)
    const local = { cwd, selfReported, repeatable: false, reportWithinMs: MAX_TTL_MS }
    const begun = await calls.begin(scope, { ...ask, local })
    if (begun.verdict === 'ask') throw new Error('A trial has no person to ask.')
    if (begun.verdict !== 'begun') return begun
    const { receipt, args } = begun
    const outcome = await this.#answer(ask.tool, args, this.#parts.runningCalls.get(receipt) ?? ask.caller)
    await calls.report(scope, receipt, outcome).catch(() => {})
    return { verdict: 'permit', receipt, outcome }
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
    const { policy, deployment: real, observing = false } = this.setting
    this.#deployment ??= this.#writeDeployment()
    this.#opened = await openMonitor(this.#deployment, () => {}, {
      ...{ log: () => {}, discover: false, isScratch: true, clock: this.#clock },
      connect: ({ name }) => ({
        listTools: async () => [],
        call: (tool, args, caller) => this.#answer(`${name}.${tool}`, args, caller),
        close: async () => {},
      }),
    })
    const { ledger, paths, lookUps, snapshots } = this.#parts
    // Nothing runs in a trial, so the real files that its calls name are not read.
    Object.assign(snapshots, { keep: async () => {}, end: () => {} })
    await Object.assign(ledger, { observing }).activate(policy)
    paths.guard([...filesOf(policy), ...(real ? [real.data.path, real.file] : [])])
    lookUps.facts = async ({ facts }) => {
      const given = this.#playing?.call.facts ?? {}
      const missing = facts.find(({ name }) => !Object.hasOwn(given, name))
      if (missing) throw new Error(`The fact "${missing.name}" was not given.`)
      return given
    }
  }

  async #stop(): Promise<void> {
    for (const cancellation of this.#cancellations.splice(0)) cancellation.cancel('The trial stopped.')
    // The stand-ins' answers are on their way to the store.
    await nextTurn()
    await this.#opened?.close()
    this.#opened = undefined
  }
}
