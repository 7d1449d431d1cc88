import { labelsOf } from '../contracts/marks.js'
import type { Call } from './call.js'
import type { Influence, MessageRecord } from './events.js'

export interface SavedContext {
  marks: [string, number][]
  untrusted?: number
  doubtful: number[]
}

/**
 * What the agents of one context have taken in. Every event precedes the context's later calls, so the
 * context edges of the graph need no storage: a running summary answers for all of them.
 */
export class Context {
  /** Each mark, with the event that first brought it. */
  readonly marks: Map<string, number>
  labels: readonly string[]
  #untrusted: number | undefined
  /** Running calls whose results may prove untrusted. */
  readonly #doubtful: Set<number>

  constructor(saved?: SavedContext) {
    this.marks = new Map(saved?.marks)
    this.labels = labelsOf(this.marks.keys())
    this.#untrusted = saved?.untrusted
    this.#doubtful = new Set(saved?.doubtful)
  }

  get saved(): SavedContext {
    return { marks: [...this.marks], untrusted: this.#untrusted, doubtful: [...this.#doubtful] }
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
    this.#addMarks(call.marks, call.id)
  }

  addOutcome(call: Call): void {
    this.#doubtful.delete(call.id)
    if (call.untrusted) this.#untrusted ??= call.id
    this.#addMarks(call.marks, call.id)
  }

  addMessage(message: MessageRecord): void {
    if (message.brings?.untrusted !== undefined) this.#untrusted ??= message.seq
    this.#addMarks(Object.keys(message.brings?.marks ?? {}), message.seq)
  }

  #addMarks(marks: readonly string[], seq: number): void {
    const known = this.marks.size
    for (const mark of marks) if (!this.marks.has(mark)) this.marks.set(mark, seq)
    if (this.marks.size > known) this.labels = labelsOf(this.marks.keys())
  }
}
