import { labelsOf } from '../contracts/marks.js'
import { Database } from '../datalog/database.js'
import type { Program } from '../datalog/program.js'
import type { Row, Value } from '../datalog/syntax.js'
import type { Shape } from './archive.js'
import { Call } from './call.js'
import type { CallRecord } from './events.js'
import type { Message } from './message.js'
import { Projection } from './projection.js'
import type { RecentCalls } from './recent-calls.js'
import { CALL_ATTRIBUTES, type Moment, recordOf } from './relations.js'

/** The rules of one scope, and how much history they need. */
export interface ViewPlan {
  program: Program<Moment>
  windowMs: number
  wants(shape: Shape): boolean
  /** Whether a call of this shape can give the stored relation a row. */
  feeds(relation: string, shape: Shape): boolean
}

export type Flows = (from: Call, to: Call, sinceSeq: number, mayPause: boolean) => boolean

const timeOf = (event: Value) => recordOf(event).time

/** The history of one request, principal or tenant, as Datalog facts. */
export class View extends Projection implements Moment {
  readonly timeOf = timeOf
  now = 0
  oldest: { seq: number; time: number } | undefined
  readonly #program: Program<Moment>
  readonly #database: Database<Moment>
  readonly #attributes: [string, (call: Call) => readonly string[]][]
  readonly #flows: Flows
  /** Only a question can be dropped and asked again. An insert that is cut short would leave its rows missing for good. */
  #isAsked = false

  constructor({ program }: ViewPlan, flows: Flows) {
    super()
    this.#program = program
    this.#database = new Database(program)
    this.#attributes = Object.entries(CALL_ATTRIBUTES).filter(([name]) => program.uses(name))
    this.#flows = flows
  }

  flows(from: Call, to: Call): boolean {
    return this.#flows(from, to, this.oldest?.seq ?? 0, this.#isAsked)
  }

  override addCall(call: Call): void {
    super.addCall(call)
    this.#take(call.record)
    if (this.keeps(call)) this.#insertCall(call)
  }

  override addOutcome(call: Call): void {
    if (!call.outcome) return
    super.addOutcome(call)
    this.now = call.outcome.time
    if (!this.keeps(call)) return
    if (call.outcome.inherited || call.outcome.marks) {
      const known = labelsOf(call.record.marks)
      for (const label of call.labels) if (!known.includes(label)) this.#insert('label', [call, label])
    }
    this.#insert('answered', [call, call.tool])
  }

  override addMessage(message: Message): void {
    super.addMessage(message)
    this.#take(message.record)
    if (this.keeps(message)) this.#insert('message', [message])
  }

  protected keeps(_event: Call | Message): boolean {
    return true
  }

  /** The first row of the goal that `accept` takes, for a call that is not history yet. */
  find(goal: string, pending: Call, accept: (row: Row) => boolean): Row | undefined {
    this.now = pending.record.time
    this.#isAsked = true
    try {
      return this.#database.find(goal, pending, this, accept)
    } finally {
      this.#isAsked = false
    }
  }

  /** Runs the work as if the call had been permitted, and then takes it back. */
  supposing<T>(pending: Call, work: () => T): T {
    this.now = pending.record.time
    return this.#database.tentatively(() => {
      this.#insertCall(pending)
      return work()
    })
  }

  #take({ seq, time }: { seq: number; time: number }): void {
    this.oldest ??= { seq, time }
    this.now = time
  }

  #insertCall(call: Call): void {
    this.#insert('call', [call])
    for (const [relation, valuesOf] of this.#attributes) {
      for (const value of valuesOf(call)) this.#database.insert(relation, [call, value], this)
    }
  }

  #insert(relation: string, row: Row): void {
    if (this.#program.uses(relation)) this.#database.insert(relation, row, this)
  }
}

/** Events as they weigh in memory: about this much each, and their texts. */
const EVENT_BYTES = 1500
const MAX_KEPT_BYTES = 48_000_000

function bytesOf({ steering, targets, reads, writes, exposes }: CallRecord): number {
  const texts = [...[...steering, ...targets].map(({ value }) => value), ...reads, ...writes, ...exposes]
  return texts.reduce((bytes, text) => bytes + 64 + text.length, EVENT_BYTES)
}

/** Which of a long request's events some rule can look at. */
export interface Concern {
  /** The same for rules that look at the same. */
  id: string
  wants(call: Call): boolean
  wantsMessages: boolean
}

/** The events of a long request that concern some rules. It can answer only those rules, and none once it is full. */
export class ConcernedView extends View {
  #bytes = 0
  #lastSeq = 0

  constructor(
    plan: ViewPlan,
    flows: Flows,
    private readonly concern: Concern,
  ) {
    super(plan, flows)
  }

  get isFull(): boolean {
    return this.#bytes > MAX_KEPT_BYTES
  }

  /** The receipt by which all of its events had ended. */
  get endedAt(): number {
    return [...this.running.values()].some(this.concern.wants) ? Infinity : this.#lastSeq
  }

  override get weight(): number {
    return Math.min(this.#bytes, MAX_KEPT_BYTES) / EVENT_BYTES
  }

  override addCall(call: Call): void {
    if (this.concern.wants(call)) this.#bytes += bytesOf(call.record)
    super.addCall(call)
  }

  override addOutcome(call: Call): void {
    super.addOutcome(call)
    if (this.concern.wants(call)) this.#lastSeq = this.mark
  }

  override addMessage(message: Message): void {
    if (this.concern.wantsMessages) [this.#bytes, this.#lastSeq] = [this.#bytes + EVENT_BYTES, message.id]
    super.addMessage(message)
  }

  protected override keeps(event: Call | Message): boolean {
    return !this.isFull && (event instanceof Call ? this.concern.wants(event) : this.concern.wantsMessages)
  }
}

/**
 * The recent calls of a long request. It knows which shapes it may lack calls of, and so which answers may be wrong.
 * That follows from history alone, however long the view has been kept, so that a replay meets a cap where the call did.
 */
export class RecentView extends View {
  #onGap: ((untilSeq: number) => void) | undefined

  constructor(
    private readonly plan: ViewPlan,
    flows: Flows,
    private readonly recentCalls: RecentCalls,
  ) {
    super(plan, flows)
  }

  /** Runs the work, and tells `onGap` whenever it reads a relation that may lack rows. */
  watching<Result>(onGap: (untilSeq: number) => void, work: () => Result): Result {
    this.#onGap = onGap
    try {
      return work()
    } finally {
      this.#onGap = undefined
    }
  }

  onRead(relation: string): void {
    if (!this.#onGap) return
    let untilSeq = 0
    for (const shape of this.recentCalls.shapes) {
      const { droppedUpTo = 0 } = shape
      if (droppedUpTo > untilSeq && this.plan.feeds(relation, shape)) untilSeq = droppedUpTo
    }
    if (untilSeq > 0) this.#onGap(untilSeq)
  }
}
