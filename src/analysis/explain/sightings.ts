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
import { forEachEvent, pace } from '../pace.js'
import type { EventRecord } from './events.js'

// The request's inputs are skimmed, newest first, for the value's letters and digits. Only the inputs that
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

/** A result or a message. It holds no more than this, because a request can have a great many. */
interface Input {
  kind: EventRecord['kind']
  event: number
  context: string
  /** The receipt whose evidence holds its text. */
  seq: number
  /** Whether it is untrusted input, rather than an echo, an agent's message or a field that cannot vouch here. */
  taints: boolean
}

export type Sighting = Input & { passage: string }

export function inputOf({ record, outcome }: StoredEvent): Input | undefined {
  const { kind, seq: event, context } = record
  if (kind === 'call') return outcome && { kind, event, context, seq: outcome.seq, taints: outcome.untrusted }
  if (record.trusted) return undefined
  const taints = record.brings?.untrusted !== undefined && record.sender?.context !== context
  return { kind, event, context, seq: event, taints }
}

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
  async before(event: EventRecord, value: Sought, effort: 'skim' | 'close' = 'close'): Promise<Sighting[]> {
    const key = JSON.stringify([event.seq, value])
    const rank = ({ context, taints }: Input) => Number(!taints) + 2 * Number(context !== event.context)
    const inOrder = (first: Input, second: Input) => rank(first) - rank(second) || first.seq - second.seq
    let found = this.#found.get(key)
    if (!found) {
      const newestFirst = (await this.#inputsOf(event.request)).filter(({ seq }) => seq < event.seq).reverse()
      const runs = runsOf(value)
      const likely: Input[] = []
      for (const input of newestFirst) {
        await pace()
        const mayHold = this.#skim(input, runs)
        if (mayHold === undefined) break
        if (mayHold) likely.push(input)
      }
      found = await this.#among(likely.sort(inOrder), value, runs)
      if (found.length === 0 && effort === 'close')
        found = (await this.#among(newestFirst, value, [])).sort(inOrder)
      this.#found.set(key, found)
    }
    return found
  }

  async #among(inputs: readonly Input[], value: Sought, runs: readonly RegExp[]): Promise<Sighting[]> {
    const found: Sighting[] = []
    for (const input of inputs) {
      if (this.#isSpent(runs)) break
      const passage = await this.passageIn(() => this.contentOf(input), value, runs)
      if (passage && found.push({ ...input, passage }) === MOST_SIGHTINGS) break
    }
    return found
  }

  /** Undefined once a bound is reached. */
  #skim({ seq }: Input, runs: readonly RegExp[]): boolean | undefined {
    const left = this.#left
    let text = this.#texts.get(seq)
    if (text === undefined && left.kept > 0) {
      const stored = this.read.store.evidence(seq)
      this.isPartial ||= stored?.includes(WITHHELD) ?? true
      text = (stored ?? '').toLowerCase()
      this.#texts.set(seq, text)
      left.kept -= text.length + EVENT_CHARACTERS
    }
    if (text === undefined || left.skimmed <= 0) return void this.#giveUp()
    left.skimmed -= text.length + EVENT_CHARACTERS
    return runs.every((run) => run.test(text))
  }

  /** A search in other notations leaves half of the bound to those that know where to look. */
  #isSpent(runs: readonly RegExp[]): boolean {
    return this.#left.read <= (runs.length > 0 ? 0 : CLOSELY_READ_CHARACTERS / 2) && this.#giveUp()
  }

  async passageIn(content: () => Json | undefined, value: Sought, runs: readonly RegExp[] = []) {
    if (this.#isSpent(runs)) return undefined
    await pace()
    const json = content()
    // A set, because a result's structured content often repeats its text.
    const whole = [...new Set([...textsIn(json), ...scalarsIn(json)])].join('\n')
    for (
      let start = 0;
      start < whole.length && !this.#isSpent(runs);
      start += MAX_TEXT_CHARS - OVERLAP_CHARACTERS
    ) {
      await pace()
      const piece = whole.slice(start, start + MAX_TEXT_CHARS)
      const skimmed = piece.toLowerCase()
      if (!runs.every((run) => run.test(skimmed))) continue
      this.#left.read -= piece.length + EVENT_CHARACTERS
      const passage = mayMention(piece, skimmed, value) && passageAround(piece, value)
      if (passage) return passage
    }
    return undefined
  }

  #giveUp(): true {
    this.isPartial = true
    return true
  }

  contentOf({ kind, seq }: Input): Json | undefined {
    const { evidence } = this.read.ledger.history
    return kind === 'call' ? evidence.resultViews(seq) : evidence.messageText(seq)
  }

  async #inputsOf(request: string): Promise<Input[]> {
    const inputs = this.#inputs.get(request) ?? []
    if (!this.#inputs.has(request))
      await forEachEvent(this.read, request, this.read.store.nextSeq(), (event) => {
        const input = inputOf(event)
        // One string for all of a context's inputs.
        const last = inputs.at(-1)
        if (input) inputs.push(last?.context === input.context ? { ...input, context: last.context } : input)
      })
    this.#inputs.set(request, inputs)
    return inputs
  }
}
