import { labelsOf } from '../contracts/marks.js'
import type { Call } from './call.js'
import type { Influence, MessageRecord } from './events.js'

const isInPlace = ({ reads, writes }: Call) =>
  reads.length === 1 && writes.length === 1 && reads[0] === writes[0]

/**
 * What the agents of one context have taken in. Every event precedes the context's later calls, so the
 * context edges of the graph need no storage: a running summary answers for all of them.
 */
export class Context {
  /** Each mark, with the event that first brought it. */
  readonly marks = new Map<string, number>()
  labels: readonly string[] = []
  /** The ways by which other contexts reach this one, oldest first. */
  readonly readers: Call[] = []
  readonly messages: MessageRecord[] = []
  /** The readers that can put what they read under another name, without an agent having seen any of it. */
  readonly moves: Call[] = []
  #untrusted: number | undefined
  /** Running calls whose results may prove untrusted. */
  readonly #doubtful = new Set<number>()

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
    if (call.record.reads.length > 0) this.readers.push(call)
    if (call.record.reads.length > 0 && call.record.writes.length > 0 && !isInPlace(call))
      this.moves.push(call)
    this.#addMarks(call.marks, call.id)
  }

  addOutcome(call: Call): void {
    this.#doubtful.delete(call.id)
    if (call.untrusted) this.#untrusted ??= call.id
    this.#addMarks(call.marks, call.id)
  }

  addMessage(message: MessageRecord): void {
    if (message.sender && message.sender.context !== message.context) this.messages.push(message)
    if (message.brings?.untrusted !== undefined) this.#untrusted ??= message.seq
    this.#addMarks(Object.keys(message.brings?.marks ?? {}), message.seq)
  }

  #addMarks(marks: readonly string[], seq: number): void {
    const known = this.marks.size
    for (const mark of marks) if (!this.marks.has(mark)) this.marks.set(mark, seq)
    if (this.marks.size > known) this.labels = labelsOf(this.marks.keys())
  }
}
