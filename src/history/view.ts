import { labelsOf } from '../contracts/marks.js'
import { Database } from '../datalog/database.js'
import type { Program } from '../datalog/program.js'
import type { Row, Value } from '../datalog/syntax.js'
import type { Shape } from './archive.js'
import type { Call } from './call.js'
import type { Message } from './message.js'
import { CALL_ATTRIBUTES, type Moment, recordOf } from './relations.js'

/** The rules of one scope, and how much history they need. */
export interface ViewPlan {
  program: Program<Moment>
  windowMs: number
  wants(shape: Shape): boolean
}

const timeOf = (event: Value) => recordOf(event).time

/** The history of one request, principal or tenant, as Datalog facts. */
export class View implements Moment {
  readonly running = new Map<number, Call>()
  readonly timeOf = timeOf
  now = 0
  /** The last event that it took in. */
  mark = 0
  eventCount = 0
  oldest: { seq: number; time: number } | undefined
  readonly #program: Program<Moment>
  readonly #database: Database<Moment>
  readonly #attributes: [string, (call: Call) => readonly string[]][]
  readonly #flows: (from: Call, to: Call, sinceSeq: number) => boolean

  constructor({ program }: ViewPlan, flows: (from: Call, to: Call, sinceSeq: number) => boolean) {
    this.#program = program
    this.#database = new Database(program)
    this.#attributes = Object.entries(CALL_ATTRIBUTES).filter(([name]) => program.uses(name))
    this.#flows = flows
  }

  flows(from: Call, to: Call): boolean {
    return this.#flows(from, to, this.oldest?.seq ?? 0)
  }

  addCall(call: Call): void {
    this.#take(call.record)
    this.running.set(call.id, call)
    this.#insertCall(call)
  }

  /** For a call whose `outcome` has just been set. */
  addOutcome(call: Call): void {
    if (!call.outcome || !this.running.delete(call.id)) return
    this.mark = call.outcome.seq
    this.now = call.outcome.time
    if (call.outcome.inherited) {
      const known = labelsOf(call.record.marks)
      for (const label of call.labels) if (!known.includes(label)) this.#insert('label', [call, label])
    }
    this.#insert('answered', [call, call.tool])
  }

  addMessage(message: Message): void {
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
    this.mark = seq
    this.now = time
    this.eventCount++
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
