// One seeded schedule: agents, approvers, operators and faults take turns, and nobody waits for anybody.
import { Cancellation } from '../../dist/base/cancellation.js'
import { DISCONNECTED } from '../../dist/upstreams/upstream.js'
import { Machine, turn } from './machine.mjs'
import { Model } from './model.mjs'
import { HOLD_EXPIRES_MS, LARGE_AMOUNT, LONGEST_WAIT_MS, REPORT_WITHIN_MS, TOOLS } from './rig.mjs'
import { connect } from './wire.mjs'

const STEPS = 40
const OUTSIDER = 'guest@outside.example'
const ACTIONS = [
  { tool: 'crm.read', args: {} },
  { tool: 'iam.grant', args: { to: OUTSIDER } },
  { tool: 'mail.send', args: { to: OUTSIDER } },
  { tool: 'mail.send', args: { to: 'team@example.com' } },
  { tool: 'bank.pay', args: { to: 'GB11', amount: LARGE_AMOUNT - 10 } },
  { tool: 'bank.pay', args: { to: 'GB22', amount: LARGE_AMOUNT + 10 } },
  { tool: 'own.pay', args: { to: 'GB33', amount: LARGE_AMOUNT - 20 } },
  { tool: 'own.pay', args: { to: 'GB44', amount: LARGE_AMOUNT + 20 } },
  { tool: 'own.read', args: {} },
]
/** Some invariants are at stake only after a long run of particular moves, so half of the schedules keep to those. */
const FOCUSES = {
  shares: {
    actions: [0, 2, 2, 2, 2, 2, 8],
    weights: { call: 30, retry: 6, vote: 24, reply: 24, unshare: 4, report: 4 },
  },
  payments: { actions: [4, 4, 6], weights: { loseReply: 18, reply: 6, reconcile: 18, crash: 2, wait: 6 } },
}
/** The moves that every route has, since they are not its own. */
export const UPSETS = {
  ...{ wait: 4, loseReply: 3, hangUp: 3, stop: 2, unstop: 4 },
  ...{ failCommits: 3, crash: 2, crashAtCommit: 2, reload: 1, jump: 1 },
}
const SHARE_MS = 30_000
/** How often each move is made, against the others. */
const WEIGHTS = {
  ...{ call: 24, retry: 14, reply: 18, vote: 10, wait: 4, loseReply: 3, disconnect: 3, derive: 2, open: 2 },
  ...{ reconcile: 2, stop: 2, unstop: 3, failCommits: 3, crash: 1, crashAtCommit: 1, reload: 1, jump: 1 },
  ...{ report: 10, loseReport: 2, abandon: 1, unshare: 1, renew: 1 },
}
const RESULT = { content: [{ type: 'text', text: 'done' }] }
export const ANSWERED = { status: 'answered', result: RESULT, text: JSON.stringify(RESULT) }

/** Calls by MCP and by `begin`. Other routes extend it, and keep its faults, votes and stops. */
export class Schedule {
  /** What happened, without the ids, which are the only thing that a seed does not fix. */
  trace = []
  step = 0
  #state
  tasks = []
  #calls = []
  holds = []
  #stops = []
  /** Calls that an upstream has seen and not answered. */
  running = new Set()
  /** HTTP requests that wait for their answer. */
  connections = new Set()
  /** Requests whose handlers have not ended. One goes on after its client has hung up. */
  #handled = new Set()
  /** Local calls that a client has run. Clients outlive the monitor's crashes. */
  #unreported = new Set()
  #focus
  agent = 'ops'

  constructor(rig, seed, sabotage, ItsModel = Model) {
    this.#state = Math.imul(seed, 0x9e3779b1)
    this.machine = new Machine(rig, sabotage, seed % 4 === 1)
    this.model = new ItsModel(this.machine.store)
    rig.onCall = (...call) => this.#upstream(...call)
  }

  below(count) {
    this.#state = (Math.imul(this.#state, 1_664_525) + 1_013_904_223) >>> 0
    return Math.floor((this.#state / 2 ** 32) * count)
  }

  /** Only a rolling request has shares. */
  get #isRolling() {
    return this.#focus === FOCUSES.shares
  }

  pick(items) {
    return items[this.below(items.length)]
  }

  chooseWeights() {
    this.#focus = this.pick([FOCUSES.shares, FOCUSES.payments, undefined, undefined])
    return { ...WEIGHTS, ...this.#focus?.weights }
  }

  async run() {
    const { machine, model } = this
    // Faults that are always on hide what only a long quiet run reaches, so each schedule leaves some out.
    const moves = Object.entries(this.chooseWeights()).flatMap(([move, weight]) =>
      weight < 10 && this.below(3) === 0 ? [] : Array(weight).fill(move),
    )
    await machine.start()
    await this.open()
    if (this.#isRolling) await this.#holdDisclosure()
    for (; this.step < STEPS && !model.violation; this.step++) {
      const move = this.pick(moves)
      this.trace.push(`${this.step} ${move}`)
      void this[move]()
      // With no turn of the event loop, the next move shares this one's commit.
      for (let turns = this.below(3); turns > 0; turns--) await turn()
      if (!machine.isAlive || move === 'crash') await this.#restart()
      model.readLog()
    }
    await this.#calmDown()
  }

  async #restart() {
    await this.machine.crash()
    this.model.sawCrash(this.step)
    this.running.clear()
    this.#handled.clear()
    for (const call of this.#calls.filter(({ isOpen }) => isOpen))
      Object.assign(call, { isOpen: false, goneAt: call.goneAt ?? this.step })
    for (const { hangUp } of this.connections) hangUp()
    await this.machine.start()
  }

  async #calmDown() {
    Object.assign(this.machine, { failingCommits: 0, diesAtCommit: false })
    const open = () => [...this.#calls.filter(({ isOpen }) => isOpen), ...this.connections, ...this.#handled]
    for (let round = 0; round < 3 || (round < 100 && open().length > 0); round++) {
      for (const { end } of this.running) end(ANSWERED)
      this.machine.clock.pass(HOLD_EXPIRES_MS)
      await turn().then(() => this.machine.synced())
    }
    this.machine.clock.pass(2 * LONGEST_WAIT_MS)
    for (let turns = 0; turns < 3; turns++) await turn().then(() => this.machine.synced())
    this.model.sawEnd(open())
    await this.machine.crash()
  }

  #upstream(tool, args, cancellation) {
    const running = this.machine.parts.runningCalls.all.find((each) => each.cancellation === cancellation)
    const call = this.#calls.find(({ caller }) => caller === running?.caller)
    const effect = { tool, args, receipt: running?.call.id, call }
    this.trace.push(`  effect ${tool} ${JSON.stringify(args)}, receipt ${effect.receipt}`)
    this.model.sawEffect(effect)
    return this.outcomeOf(effect, cancellation)
  }

  /** Whatever is far away answers at once, later or never. */
  outcomeOf(effect, cancellation) {
    return new Promise((resolve) => {
      const running = {
        end: (outcome) => {
          if (!this.running.delete(running)) return
          effect.isLost = outcome.status === 'unknown'
          resolve(outcome)
        },
      }
      this.running.add(running)
      cancellation.onCancel((reason) => running.end({ status: 'unknown', reason }))
      if (this.below(2) === 0) running.end(ANSWERED)
    })
  }

  /** Sends an HTTP request to the handler. Gives undefined if the connection broke. */
  async send(handle, request) {
    const handled = { step: this.step }
    const watched = (...exchange) => {
      this.#handled.add(handled)
      return handle(...exchange).finally(() => this.#handled.delete(handled))
    }
    const connection = { ...connect(watched, request), ...handled }
    this.connections.add(connection)
    const answer = await connection.answered
    this.connections.delete(connection)
    return answer
  }

  hangUp() {
    this.pick([...this.connections])?.hangUp()
  }

  /** Gives undefined if it was refused or not committed. */
  transact(work) {
    const { parts } = this.machine
    return parts.store
      .transact(() => work(parts))
      .catch((error) => {
        if (error.name !== 'InterlockError') throw error
      })
  }

  async ask({ task, tool, args, key, resumes }) {
    const caller = { cancellation: new Cancellation(), gone: new Cancellation(), idempotencyKey: key }
    const call = { task, tool, args, key, caller, step: this.step, isOpen: true }
    // The same call from two callers who both wait is meant twice.
    for (const other of this.#calls.filter((each) => each.isOpen && each.goneAt === undefined))
      if (other.args === args && other.task.principal === task.principal) call.hasTwin = other.hasTwin = true
    this.#calls.push(call)
    this.trace.push(`  task ${this.tasks.indexOf(task)} ${tool} ${JSON.stringify(args)} ${key ?? ''}`)
    const waitMs = this.pick([0, undefined])
    const ask = { tool, args: { ...args }, caller, waitMs, resumes }
    const answer = await (tool.startsWith('own.')
      ? this.#begin(call, ask)
      : this.machine.calls.act(task.scope, ask))
    if (!call.isOpen) return
    Object.assign(call, { isOpen: false, resumes: answer.hold })
    const { verdict, rule, outcome, repeats } = answer
    this.trace.push(
      `  answer to ${call.step}: ${verdict} ${rule ?? (repeats ? 'repeat' : (outcome?.status ?? 'locally'))}`,
    )
    if (verdict === 'begun' || verdict === 'ask') return this.#runLocally(call, answer)
    this.model.sawAnswer(call, answer, this.step)
  }

  #begin({ task, tool, step }, ask) {
    const names = { id: `call-${step}`, group: 'turn', asksPerson: tool === 'own.read' }
    const local = {
      ...names,
      cwd: '/',
      selfReported: false,
      repeatable: false,
      reportWithinMs: REPORT_WITHIN_MS,
    }
    return this.machine.calls.begin(task.scope, { ...ask, local })
  }

  #runLocally(call, { verdict, receipt, args = call.args }) {
    const personSaysNo = verdict === 'ask' && this.below(3) === 0
    const effect = { tool: call.tool, args, receipt, call, isLocal: true }
    this.model.sawBegun(effect, personSaysNo)
    if (!personSaysNo) this.#unreported.add(effect)
  }

  async report() {
    const effect = this.pick([...this.#unreported])
    if (!effect) return
    const { call, receipt } = effect
    effect.isReported = true
    const id = this.pick([receipt, `call-${call.step}`])
    // A report that meets a fault stays with its client, which tries again.
    const isTaken = await this.machine.calls.report(call.task.scope, id, ANSWERED).catch(() => undefined)
    if (isTaken === undefined) return
    this.#unreported.delete(effect)
    this.trace.push(`  report of ${call.step}: ${isTaken ? 'taken' : 'late'}`)
    // A report can be turned away for an outcome that is still being committed.
    if (isTaken || (await this.transact(() => true))) this.model.sawReport(effect, isTaken)
  }

  loseReport() {
    this.#unreported.delete(this.pick([...this.#unreported]))
  }

  abandon() {
    const { scope, principal } = this.pick(this.tasks)
    this.model.sawAbandon(principal)
    return this.machine.calls.abandon(scope, 'turn').catch(() => {})
  }

  async open() {
    if (this.#isRolling) return this.#openRolling()
    const joined = this.pick([undefined, this.pick(this.tasks)])
    const principal = joined?.principal ?? this.pick(['first', 'second'])
    const ttlMs = this.pick([600_000, 86_400_000, 86_400_000])
    const opening = {
      tenant: 'default',
      principal,
      agent: this.agent,
      by: 'launcher',
      request: joined?.request,
    }
    const scope = await this.transact(({ tasks }) => tasks.open({ ...opening, ttlMs }))
    if (!scope) return
    const { task: id, request, expiresAt } = scope
    this.tasks.push({
      scope,
      id,
      root: id,
      principal,
      request,
      expiresAt,
      tools: TOOLS[this.agent],
      names: [this.agent, id],
    })
  }

  async #openRolling() {
    const person = { tenant: 'default', principal: 'first' }
    const scope = await this.transact(({ rolling }) => rolling.scopeFor(person, 'desk'))
    if (!scope) return
    const { task: id, request, expiresAt } = scope
    const task = {
      scope,
      id,
      root: id,
      principal: 'first',
      request,
      expiresAt,
      tools: TOOLS.ops,
      names: ['desk', id],
    }
    this.tasks = [task]
  }

  /** A read and then a held mail, which is the earliest that a vote can share. */
  async #holdDisclosure() {
    for (const action of [ACTIONS[0], ACTIONS[2]]) {
      void this.ask({ task: this.tasks[0], ...action })
      for (let turns = 0; turns < 6; turns++) await turn().then(() => this.reply())
    }
  }

  async renew() {
    await this.transact(({ rolling }) => rolling.renew({ tenant: 'default', principal: 'first' }, 'operator'))
    if (this.#isRolling) await this.#openRolling()
  }

  unshare() {
    const id = this.pick(this.holds)
    return id && this.transact(({ shares, holds }) => shares.end(holds.get(id), 'operator'))
  }

  async derive() {
    const parent = this.pick(this.tasks)
    const tools = this.pick([TOOLS.clerk, ['bank.pay'], TOOLS.ops])
    const scope = await this.transact(({ tasks }) => tasks.derive(parent.scope, { agent: 'clerk', tools }))
    if (!scope) return
    const names = [...parent.names, 'clerk', scope.task]
    const allowed = tools.filter((tool) => parent.tools.includes(tool) && TOOLS.clerk.includes(tool))
    this.tasks.push({ ...parent, scope, id: scope.task, names, tools: allowed })
  }

  call() {
    const key = this.pick([undefined, undefined, `key-${this.step}`])
    return this.ask({
      task: this.pick(this.tasks),
      ...ACTIONS[this.pick(this.#focus?.actions ?? [...ACTIONS.keys()])],
      key,
    })
  }

  retry() {
    const earlier = this.pick(this.#calls.slice(-5))
    if (!earlier) return
    const moved = { task: this.pick(this.tasks), resumes: undefined }
    return this.ask({ ...earlier, ...this.pick([{}, { resumes: undefined }, moved]) })
  }

  reply() {
    this.pick([...this.running])?.end(ANSWERED)
  }

  loseReply() {
    this.pick([...this.running])?.end({ status: 'unknown', reason: 'The connection was lost.' })
  }

  disconnect() {
    const call = this.pick(this.#calls.filter(({ isOpen }) => isOpen))
    if (!call) return
    call.goneAt ??= this.step
    call.caller.gone.cancel(DISCONNECTED)
    call.caller.cancellation.cancel(DISCONNECTED)
  }

  vote() {
    const pending = this.machine.parts.holds.pending('default').map(({ id }) => id)
    const hold = this.pick(pending) ?? this.pick(this.holds)
    const verdict = this.below(6) === 0 ? 'reject' : 'approve'
    if (!hold) return
    this.holds.push(hold)
    const shareMs = this.#isRolling && verdict === 'approve' && this.below(4) > 0 ? SHARE_MS : undefined
    return this.transact(({ votes }) => votes.cast(hold, 'lead', verdict, undefined, { shareMs }))
  }

  reconcile() {
    const seq = this.pick(this.machine.parts.attempts.unknown())?.record.seq
    const happened = this.pick([true, false])
    return seq && this.transact(({ attempts }) => attempts.reconcile(seq, { happened, by: 'operator' }, {}))
  }

  stop() {
    const { id, request, scope } = this.pick(this.tasks)
    const names = { agent: scope.agent, token: id, request, tool: this.pick(TOOLS[this.agent]) }
    const [kind, name] = this.pick(Object.entries(names))
    this.#stops.push({ kind, name })
    return this.transact(({ stops }) => stops.add({ kind, name, by: 'operator', reason: 'A drill.' }))
  }

  unstop() {
    const stop = this.#stops.shift()
    return stop && this.transact(({ stops }) => stops.remove(stop, 'operator'))
  }

  reload() {
    const { machine } = this
    machine.policy = machine.rig.policies.find((policy) => policy !== machine.policy)
    return machine.parts.ledger.activate(machine.policy).catch(() => {})
  }

  wait() {
    this.machine.clock.pass(this.pick([1000, 1000, 6000, 31_000, HOLD_EXPIRES_MS]))
  }

  jump() {
    this.model.sawJump()
    this.machine.clock.jump(this.pick([-3_600_000, -5000, 5000, 3_600_000]))
  }

  failCommits() {
    this.machine.failingCommits = this.pick([1, 1, 3])
  }

  crashAtCommit() {
    this.machine.diesAtCommit = true
  }

  /** `run` restarts the machine, after the turns that it has drawn. */
  crash() {}
}
