import { type Json, scalarsIn } from '../../base/json.js'
import { textsIn } from '../../contracts/action.js'
import type { Target } from '../../contracts/contract.js'
import { linksIn } from '../../contracts/links.js'
import type { CallRecord, SteeringRecord } from '../../history/events.js'
import { leadingText } from '../../history/values/mentions.js'
import { passageAround } from '../../history/values/passages.js'
import type { Read } from '../../monitor/door.js'
import { type EventRecord, RECENT_EVENTS, recentReceipts } from './events.js'

const SEARCHED_CHARACTERS = 4_000_000
/** What looking at one event costs, however little it holds. */
const EVENT_CHARACTERS = 200

export type Sought = string | Target

interface Input {
  record: EventRecord
  /** Whether it is untrusted input, rather than an echo, an agent's message or a field that cannot vouch here. */
  taints: boolean
  content(): Json | undefined
}

export function soughtFor({ value }: SteeringRecord, { targets }: CallRecord): Sought {
  return [...targets, ...linksIn(value)].find((target) => target.value === value && !target.unparsed) ?? value
}

/** Finds where a value with no trusted origin was seen. All searches for one explanation share one bound. */
export class Sightings {
  isPartial = false
  #charactersLeft = SEARCHED_CHARACTERS
  readonly #inputs = new Map<number, Input[]>()

  constructor(private readonly read: Read) {}

  /** The earliest of the request's recent inputs that holds the value, untrusted ones before others. */
  before(event: EventRecord, value: Sought): (Input & { passage: string }) | undefined {
    for (const input of this.#inputsBefore(event)) {
      const passage = this.passageIn(input.content, value)
      if (passage) return { ...input, passage }
    }
    return undefined
  }

  passageIn(content: Input['content'], value: Sought): string | undefined {
    if (this.#charactersLeft <= 0) {
      this.isPartial = true
      return undefined
    }
    const json = content()
    // A set, because a result's structured content often repeats its text.
    const whole = [...new Set([...textsIn(json), ...scalarsIn(json)])].join('\n')
    const text = leadingText(whole)
    this.isPartial ||= text.length < whole.length
    this.#charactersLeft -= whole.length + EVENT_CHARACTERS
    return passageAround(text, value)
  }

  #inputsBefore(event: EventRecord): Input[] {
    const known = this.#inputs.get(event.seq)
    if (known) return known
    const { store, ledger } = this.read
    const { evidence } = ledger.history
    const receipts = (['outcome', 'message'] as const).map((kind) => recentReceipts(this.read, kind, event))
    this.isPartial ||= receipts.some(({ length }) => length === RECENT_EVENTS)
    const inputs = receipts.flat().flatMap((receipt): Input[] => {
      const { record, outcome } = store.event(receipt.kind === 'outcome' ? receipt.call : receipt.seq) ?? {}
      if (record?.kind === 'call')
        return [
          { record, taints: outcome?.untrusted ?? true, content: () => evidence.resultViews(receipt.seq) },
        ]
      if (!record || record.trusted) return []
      const taints = record.brings?.untrusted !== undefined && record.sender?.context !== record.context
      return [{ record, taints, content: () => evidence.messageText(record.seq) }]
    })
    const rank = ({ record, taints }: Input) => Number(!taints) + 2 * Number(record.context !== event.context)
    inputs.sort((first, second) => rank(first) - rank(second) || first.record.seq - second.record.seq)
    this.#inputs.set(event.seq, inputs)
    return inputs
  }
}
