import type { Call } from './call.js'
import type { CallRecord, MessageRecord } from './events.js'
import type { Message } from './message.js'
import { Projection } from './projection.js'

/** As much of a call that reads as is needed to follow data through it. */
export interface Reader extends Pick<CallRecord, 'seq' | 'action' | 'reads' | 'writes'> {
  outcomeSeq: number | undefined
}

/** The ways by which other contexts reach one context, oldest first. */
export interface Inlets {
  readers: Reader[]
  messages: MessageRecord[]
  /** The readers that can put what they read under another name, without an agent having seen any of it. */
  moves: Reader[]
}

const isInPlace = ({ reads, writes }: Call) =>
  reads.length === 1 && writes.length === 1 && reads[0] === writes[0]

/** The inlets of all of one request's contexts. */
export class AllInlets extends Projection {
  readonly #byContext = new Map<string, Inlets>()

  of(context: string): Inlets {
    const inlets = this.#byContext.get(context) ?? { readers: [], messages: [], moves: [] }
    this.#byContext.set(context, inlets)
    return inlets
  }

  override addCall(call: Call): void {
    super.addCall(call)
    const { seq, context, action, reads, writes } = call.record
    if (reads.length === 0) return
    const reader = { seq, action, reads, writes, outcomeSeq: undefined }
    this.of(context).readers.push(reader)
    if (writes.length > 0 && !isInPlace(call)) this.of(context).moves.push(reader)
  }

  override addOutcome(call: Call): void {
    super.addOutcome(call)
    const reader = this.of(call.record.context).readers.findLast(({ seq }) => seq <= call.id)
    if (reader?.seq === call.id) reader.outcomeSeq = call.outcome?.seq
  }

  override addMessage(message: Message): void {
    super.addMessage(message)
    const { sender, context } = message.record
    if (sender && sender.context !== context) this.of(context).messages.push(message.record)
  }
}
