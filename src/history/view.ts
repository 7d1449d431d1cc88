import { labelsOf } from '../contracts/marks.js'
import { Database } from '../datalog/database.js'
import type { Program } from '../datalog/program.js'
import type { Row, Value } from '../datalog/syntax.js'
import type { Shape } from './archive.js'
import type { Call } from './call.js'
import type { MessageRecord } from './events.js'
import type { Message } from './message.js'
import { Projection } from './projection.js'
import type { RecentOfShape } from './recent-calls.js'
import { CALL_ATTRIBUTES, type Moment, recordOf } from './relations.js'

/** The rules of one scope, and how much history they need. */
export interface ViewPlan {
  program: Program<Moment>
  windowMs: number
  wants(shape: Shape): boolean
  /** Whether a call of this shape can give the stored relation a row. */
  feeds(relation: string, shape: Shape): boolean
}

export type Flows = (from: Call, to: Call, sinceSeq: number) => boolean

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

  constructor({ program }: ViewPlan, flows: Flows) {
    super()
    this.#program = program
    this.#database = new Database(program)
    this.#attributes = Object.entries(CALL_ATTRIBUTES).filter(([name]) => program.uses(name))
    this.#flows = flows
  }

  flows(from: Call, to: Call): boolean {
    return this.#flows(from, to, this.oldest?.seq ?? 0)
  }

  override addCall(call: Call): void {
    super.addCall(call)
    this.#take(call.record)
    this.#insertCall(call)
  }

  override addOutcome(call: Call): void {
    if (!call.outcome) return
    super.addOutcome(call)
    this.now = call.outcome.time
    if (call.outcome.inherited || call.outcome.marks) {
      const known = labelsOf(call.record.marks)
      for (const label of call.labels) if (!known.includes(label)) this.#insert('label', [call, label])
    }
    this.#insert('answered', [call, call.tool])
  }

  override addMessage(message: Message): void {
    super.addMessage(message)
    this.#take(message.record)
    this.#insert('message', [message])
  }

  /** The first row of the goal that `accept` takes, for a call that is not history yet. */
  find(goal: string, pending: Call, accept: (row: Row) => boolean): Row | undefined {
    this.now = pending.record.time
    return this.#database.find(goal, pending, this, accept)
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

/** The ways by which other contexts reach one context, oldest first. */
export interface Inlets {
  readers: Call[]
  messages: MessageRecord[]
  /** The readers that can put what they read under another name, without an agent having seen any of it. */
  moves: Call[]
}

const isInPlace = ({ reads, writes }: Call) =>
  reads.length === 1 && writes.length === 1 && reads[0] === writes[0]

/** Every event of one request. */
export class WholeView extends View {
  readonly #inlets = new Map<string, Inlets>()

  inletsOf(context: string): Inlets {
    const inlets = this.#inlets.get(context) ?? { readers: [], messages: [], moves: [] }
    this.#inlets.set(context, inlets)
    return inlets
  }

  override addCall(call: Call): void {
    super.addCall(call)
    const { context, reads, writes } = call.record
    if (reads.length === 0) return
    this.inletsOf(context).readers.push(call)
    if (writes.length > 0 && !isInPlace(call)) this.inletsOf(context).moves.push(call)
  }

  override addMessage(message: Message): void {
    super.addMessage(message)
    const { sender, context } = message.record
    if (sender && sender.context !== context) this.inletsOf(context).messages.push(message.record)
  }
}

/** The recent calls of a long request. It knows which shapes it lacks calls of, and so which answers may be wrong. */
export class RecentView extends View {
  readonly #lacking: readonly RecentOfShape[]
  /** For each relation, the outcome of the last call that may be missing from it. */
  readonly #gaps = new Map<string, number>()
  #onGap: ((untilSeq: number) => void) | undefined

  constructor(
    private readonly plan: ViewPlan,
    flows: Flows,
    shapes: readonly RecentOfShape[],
  ) {
    super(plan, flows)
    this.#lacking = shapes.filter(({ droppedUpTo }) => droppedUpTo).map((shape) => ({ ...shape }))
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
    let untilSeq = this.#gaps.get(relation)
    if (untilSeq === undefined) {
      const feeding = this.#lacking.filter((shape) => this.plan.feeds(relation, shape))
      untilSeq = feeding.reduce((last, { droppedUpTo = 0 }) => Math.max(last, droppedUpTo), 0)
      this.#gaps.set(relation, untilSeq)
    }
    if (untilSeq > 0) this.#onGap(untilSeq)
  }
}
