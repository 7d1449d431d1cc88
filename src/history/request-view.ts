import type { Call } from './call.js'
import { Context } from './context.js'
import type { EvidenceReader } from './evidence.js'
import type { Intake } from './intake.js'
import type { Message } from './message.js'
import { Origins } from './origins.js'
import { View, type ViewPlan } from './view.js'

const RECENT_LABELLED_CALLS = 64

/** One request's history: its facts, and what its contexts have taken in. */
export class RequestView extends View {
  readonly origins: Origins
  /** Its last calls that returned labelled data, and the principal's last messages. */
  readonly lastLabelled: Call[] = []
  readonly lastWords: Message[] = []
  /** Marks that no call of the request stands behind, as when a client ran a refused one. Each has its message. */
  readonly marksWithoutCall = new Map<string, number>()
  readonly #contexts = new Map<string, Context>()

  constructor(plan: ViewPlan, flows: ConstructorParameters<typeof View>[1], evidence: EvidenceReader) {
    super(plan, flows)
    this.origins = new Origins(evidence)
  }

  context(id: string): Context {
    let context = this.#contexts.get(id)
    if (!context) {
      context = new Context()
      this.#contexts.set(id, context)
    }
    return context
  }

  override addCall(call: Call): void {
    super.addCall(call)
    this.context(call.record.context).addCall(call)
  }

  override addOutcome(call: Call, intake?: Intake): void {
    super.addOutcome(call)
    this.context(call.record.context).addOutcome(call)
    this.origins.addResult(call, intake)
    if (call.marks.length > 0) keepLast(this.lastLabelled, call)
  }

  override addMessage(message: Message): void {
    super.addMessage(message)
    this.context(message.record.context).addMessage(message.record)
    if (message.record.brings?.untrusted === message.id) this.origins.addInput(message.id)
    if (!message.record.sender)
      for (const mark of Object.keys(message.record.brings?.marks ?? {}))
        this.marksWithoutCall.set(mark, message.id)
    if (!message.record.trusted) return
    this.origins.addWords(message.id)
    keepLast(this.lastWords, message)
  }
}

function keepLast<Item>(list: Item[], item: Item): void {
  if (list.push(item) > RECENT_LABELLED_CALLS) list.shift()
}
