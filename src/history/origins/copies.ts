import type { Json } from '../../base/json.js'
import { textsIn } from '../../contracts/action.js'
import type { Call } from '../call.js'
import { COST } from '../effort.js'
import type { Message } from '../message.js'
import { Projection, type Shelf } from '../projection.js'
import { Passages } from '../values/passages.js'

/** The passages of all of a request's untrusted input, and of its principal's words. It forgets none. */
export class Copies extends Projection {
  readonly #untrusted = new Passages()
  readonly #principal = new Passages()
  /** Whether untrusted content came in that is no longer there to compare with. */
  #hasLostContent = false
  /** Evidence is read only when a question needs it. Each reader gives undefined for what is gone. */
  readonly #unread: [Passages, () => Json | undefined][] = []

  constructor(private readonly shelf: Shelf) {
    super()
  }

  override addOutcome(call: Call): void {
    super.addOutcome(call)
    const { evidence } = this.shelf
    const seq = this.mark
    if (call.untrusted) this.#unread.push([this.#untrusted, () => evidence.keptViews(seq)])
  }

  override addMessage(message: Message): void {
    super.addMessage(message)
    const { id, record } = message
    const read = () => this.shelf.evidence.messageText(id)
    if (record.brings?.untrusted === id) this.#unread.push([this.#untrusted, read])
    if (record.trusted) this.#unread.push([this.#principal, () => read() ?? ''])
  }

  isLifted(text: string): boolean {
    const { effort } = this.shelf
    while (this.#unread.length > 0) {
      effort.pause()
      const [passages, read] = this.#unread.at(-1) as [Passages, () => Json | undefined]
      const content = read()
      this.#hasLostContent ||= content === undefined
      const whole = textsIn(content).join('\n')
      passages.add(whole)
      this.#unread.pop()
      effort.spend(whole.length * 2 * COST.charHashed)
    }
    return (this.#hasLostContent || this.#untrusted.lifted(text)) && !this.#principal.lifted(text)
  }
}
