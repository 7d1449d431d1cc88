import { labelsOf } from '../contracts/marks.js'
import type { Call } from './call.js'
import type { Influence, MessageRecord } from './events.js'
import { Owners, type SavedOwners } from './owners.js'

export interface SavedContext {
  marks: [string, number][]
  untrusted?: number
  doubtful: number[]
  awaited?: [string, number[]][]
  owners?: SavedOwners
}

/**
 * What the agents of one context have taken in. Every event precedes the context's later calls, so the
 * context edges of the graph need no storage: a running summary answers for all of them.
 */
export class Context {
  /** Each mark, with the event that first brought it. */
  readonly marks: Map<string, number>
  labels: readonly string[]
  readonly owners: Owners
  /** Marks that it has only until running calls have their results, each with those calls. */
  readonly #awaited: Map<string, number[]>
  #untrusted: number | undefined
  /** Running calls whose results may prove untrusted. */
  readonly #doubtful: Set<number>

  constructor(saved?: SavedContext) {
    this.marks = new Map(saved?.marks)
    this.labels = labelsOf(this.marks.keys())
    this.#untrusted = saved?.untrusted
    this.#doubtful = new Set(saved?.doubtful)
    this.#awaited = new Map(saved?.awaited)
    this.owners = new Owners(saved?.owners)
  }

  get saved(): SavedContext {
    return {
      marks: [...this.marks],
      untrusted: this.#untrusted,
      doubtful: [...this.#doubtful],
      awaited: this.#awaited.size > 0 ? [...this.#awaited] : undefined,
      owners: this.owners.saved,
    }
  }

  get taintedBy(): number | undefined {
    return this.#untrusted ?? this.#doubtful.values().next().value
  }

  get influence(): Influence | undefined {
    const untrusted = this.taintedBy
    if (untrusted === undefined && this.marks.size === 0) return undefined
    return { untrusted, marks: Object.fromEntries(this.marks) }
  }

  addCall(call: Call): void {
    if (call.untrusted) this.#doubtful.add(call.id)
    const awaited = (call.record.rows?.awaited ?? [])
      .filter((mark) => this.#awaited.has(mark) || !this.marks.has(mark))
      .map((mark) => [mark, [...(this.#awaited.get(mark) ?? []), call.id]] as const)
    this.#addMarks(call.marks, call.id)
    for (const [mark, calls] of awaited) this.#awaited.set(mark, [...calls])
  }

  addOutcome(call: Call): void {
    this.#doubtful.delete(call.id)
    if (call.untrusted) this.#untrusted ??= call.id
    for (const mark of call.record.rows?.awaited ?? []) {
      const others = this.#awaited.get(mark)?.filter((id) => id !== call.id)
      if (others?.length) this.#awaited.set(mark, others)
      else if (others && this.#awaited.delete(mark) && this.marks.delete(mark))
        this.labels = labelsOf(this.marks.keys())
    }
    for (const link of call.outcome?.links ?? []) this.owners.add(link)
    this.#addMarks(call.marks, call.id)
  }

  addMessage(message: MessageRecord): void {
    if (message.brings?.untrusted !== undefined) this.#untrusted ??= message.seq
    this.#addMarks(Object.keys(message.brings?.marks ?? {}), message.seq)
  }

  #addMarks(marks: readonly string[], seq: number): void {
    const known = this.marks.size
    for (const mark of marks) {
      this.#awaited.delete(mark)
      if (!this.marks.has(mark)) this.marks.set(mark, seq)
    }
    if (this.marks.size > known) this.labels = labelsOf(this.marks.keys())
  }
}
