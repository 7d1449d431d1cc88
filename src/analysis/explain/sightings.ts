import { type Json, scalarsIn } from '../../base/json.js'
import { textsIn } from '../../contracts/action.js'
import type { Target } from '../../contracts/contract.js'
import { linksIn } from '../../contracts/links.js'
import { Effort } from '../../history/effort.js'
import type { CallRecord, SteeringRecord, StoredEvent } from '../../history/events.js'
import { WITHHELD } from '../../history/evidence.js'
import { Haystack, Needle } from '../../history/values/haystack.js'
import { MAX_TEXT_CHARS } from '../../history/values/mentions.js'
import { passageAround } from '../../history/values/passages.js'
import type { Read } from '../../monitor/door.js'
import type { EventRecord } from './events.js'

// Every input of the request is skimmed for the value's letters and digits, which is quick. Only the inputs that
// have them are read closely. If none does, the latest are read closely too, for the value in another notation.

const KEPT_CHARACTERS = 32_000_000
const SKIMMED_CHARACTERS = 500_000_000
const CLOSELY_READ_CHARACTERS = 4_000_000
/** What looking at one event costs, however little it holds. */
const EVENT_CHARACTERS = 200
/** The pieces of a long text overlap by this much, so that one of them has the whole passage. */
const OVERLAP_CHARACTERS = 4096
const MOST_SIGHTINGS = 5
const MOST_RUNS = 8
const RUN_CHARACTERS = 64

export type Sought = string | Target

interface Input {
  record: EventRecord
  /** The receipt whose evidence holds its text. */
  seq: number
  /** Whether it is untrusted input, rather than an echo, an agent's message or a field that cannot vouch here. */
  taints: boolean
  content(): Json | undefined
}

export type Sighting = Input & { passage: string }

export function soughtFor({ value }: SteeringRecord, { targets }: CallRecord): Sought {
  return [...targets, ...linksIn(value)].find((target) => target.value === value && !target.unparsed) ?? value
}

/** Patterns for a text in lower case. Accounts and telephone numbers are written with and without separators. */
function runsOf(sought: Sought): RegExp[] {
  const text = (typeof sought === 'string' ? sought : sought.value).toLowerCase()
  return (text.match(/[\p{L}\p{N}]+/gu) ?? [])
    .sort((a, b) => b.length - a.length)
    .slice(0, MOST_RUNS)
    .map((run) => new RegExp([...run].slice(0, RUN_CHARACTERS).join('[ -]*')))
}

/** Taking a text apart into mentions is slow, so it is done only where the value stands, in some notation. */
const mayMention = (prose: string, skimmed: string, value: Sought) =>
  runsOf(value).every((run) => run.test(skimmed)) ||
  new Haystack({ values: [], prose }).holds(new Needle(value), new Effort())

/** Finds where a value was seen. All searches for one explanation share their bounds. */
export class Sightings {
  /** Whether some input could not be searched. */
  isPartial = false
  readonly #left = { kept: KEPT_CHARACTERS, skimmed: SKIMMED_CHARACTERS, read: CLOSELY_READ_CHARACTERS }
  readonly #inputs = new Map<string, Input[]>()
  readonly #texts = new Map<number, string>()
  readonly #found = new Map<string, Sighting[]>()

  constructor(private readonly read: Read) {}

  /** The first few inputs before the event that hold the value: untrusted ones first, and of those the earliest. */
  before(event: EventRecord, value: Sought, effort: 'skim' | 'close' = 'close'): Sighting[] {
    const key = JSON.stringify([event.seq, value])
    const rank = ({ record, taints }: Input) => Number(!taints) + 2 * Number(record.context !== event.context)
    const inOrder = (first: Input, second: Input) => rank(first) - rank(second) || first.seq - second.seq
    const inputs = () => this.#inputsOf(event.request).filter(({ seq }) => seq < event.seq)
    let found = this.#found.get(key)
    if (!found) {
      const runs = runsOf(value)
      const likely = inputs().filter((input) => this.#skim(input, runs))
      found = this.#among(likely.sort(inOrder), value, runs)
      if (found.length === 0 && effort === 'close')
        found = this.#among(inputs().reverse(), value, []).sort(inOrder)
      this.#found.set(key, found)
    }
    return found
  }

  #among(inputs: readonly Input[], value: Sought, runs: readonly RegExp[]): Sighting[] {
    const found: Sighting[] = []
    for (const input of inputs) {
      const passage = this.passageIn(input.content, value, runs)
      if (passage && found.push({ ...input, passage }) === MOST_SIGHTINGS) break
    }
    return found
  }

  #skim({ seq }: Input, runs: readonly RegExp[]): boolean {
    const left = this.#left
    let text = this.#texts.get(seq)
    if (text === undefined && left.kept > 0) {
      const stored = this.read.store.evidence(seq)
      this.isPartial ||= stored?.includes(WITHHELD) ?? true
      text = (stored ?? '').toLowerCase()
      this.#texts.set(seq, text)
      left.kept -= text.length + EVENT_CHARACTERS
    }
    if (text === undefined || left.skimmed <= 0) return !this.#giveUp()
    left.skimmed -= text.length + EVENT_CHARACTERS
    return runs.every((run) => run.test(text))
  }

  passageIn(content: Input['content'], value: Sought, runs: readonly RegExp[] = []): string | undefined {
    const left = this.#left
    // A search in other notations leaves half of the bound to those that know where to look.
    const isSpent = () => left.read <= (runs.length > 0 ? 0 : CLOSELY_READ_CHARACTERS / 2) && this.#giveUp()
    if (isSpent()) return undefined
    const json = content()
    // A set, because a result's structured content often repeats its text.
    const whole = [...new Set([...textsIn(json), ...scalarsIn(json)])].join('\n')
    for (let start = 0; start < whole.length && !isSpent(); start += MAX_TEXT_CHARS - OVERLAP_CHARACTERS) {
      const piece = whole.slice(start, start + MAX_TEXT_CHARS)
      const skimmed = piece.toLowerCase()
      if (!runs.every((run) => run.test(skimmed))) continue
      left.read -= piece.length + EVENT_CHARACTERS
      const passage = mayMention(piece, skimmed, value) && passageAround(piece, value)
      if (passage) return passage
    }
    return undefined
  }

  #giveUp(): true {
    this.isPartial = true
    return true
  }

  inputOf({ record, outcome }: StoredEvent): Input | undefined {
    const { evidence } = this.read.ledger.history
    if (record.kind === 'call')
      return (
        outcome && {
          record,
          seq: outcome.seq,
          taints: outcome.untrusted,
          content: () => evidence.resultViews(outcome.seq),
        }
      )
    if (record.trusted) return undefined
    const taints = record.brings?.untrusted !== undefined && record.sender?.context !== record.context
    return { record, seq: record.seq, taints, content: () => evidence.messageText(record.seq) }
  }

  #inputsOf(request: string): Input[] {
    const inputs =
      this.#inputs.get(request) ??
      [...this.read.store.eventsOf(request)].flatMap((each) => this.inputOf(each) ?? [])
    this.#inputs.set(request, inputs)
    return inputs
  }
}
