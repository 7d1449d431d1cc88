import type { Json } from '../base/json.js'
import type { Call } from './call.js'
import type { EvidenceReader } from './evidence.js'
import type { RequestView } from './request-view.js'
import { fingerprintsOf } from './values/fingerprints.js'

export const RECALL_WINDOW_MS = 30 * 86_400_000
export const RECALLED_RESULTS = 1000
const FINGERPRINTS_PER_GENERATION = 100_000
const ENTRIES_PER_EVENT = 16

/** All that is kept of a call here, since a principal's outlast their requests' views. */
interface Labelled extends Pick<Call, 'id' | 'request' | 'marks'> {
  time: number
  /** Its outcome, if that has a result. */
  result: number | undefined
  onlyInherits: boolean | undefined
  /** For a passage that it only read back: the call that first returned it. */
  source?: Labelled
}

const sourceOf = (call: Labelled | undefined) => (call?.onlyInherits ? call.source : call)
const resultOf = ({ outcome }: Call) => (outcome?.status === 'ok' ? outcome.seq : undefined)

/**
 * The labelled results that one principal's requests have read lately. An agent can carry them from one
 * request to the next in its own memory, where no edge shows it, so they are recognised by their content.
 */
export class Recall {
  readonly #evidence: EvidenceReader
  /** Fingerprinted only when something is sent where one of them may not go, so that reading costs nothing. */
  #unread: Labelled[]
  /** The one request that all of those are from, if there is one. Its own sends have no use for them. */
  #unreadFrom: string | undefined
  readonly #marks = new Set<string>()
  #newer = new Map<number, Labelled>()
  #older = new Map<number, Labelled>()

  constructor(evidence: EvidenceReader, labelled: Call[]) {
    this.#evidence = evidence
    this.#unread = []
    for (const call of labelled) this.add(call)
  }

  get weight(): number {
    return (this.#unread.length + this.#marks.size + this.#newer.size + this.#older.size) / ENTRIES_PER_EVENT
  }

  holdsMark(matters: (mark: string) => boolean): boolean {
    return [...this.#marks].some(matters)
  }

  add(call: Call): void {
    const { id, request, record } = call
    // Neighbours mostly have the same marks, and a list of its own would double an entry's size.
    const previous = this.#unread.at(-1)?.marks
    const own = call.marks
    const marks =
      previous?.length === own.length && previous.every((mark, at) => mark === own[at]) ? previous : own
    const labelled = {
      id,
      request,
      marks,
      time: record.time,
      result: resultOf(call),
      onlyInherits: record.onlyInherits,
    }
    for (const mark of marks) this.#marks.add(mark)
    const isSameRequest = this.#unread.length === 0 || this.#unreadFrom === request
    this.#unreadFrom = isSameRequest ? request : undefined
    if (this.#unread.push(labelled) > 2 * RECALLED_RESULTS)
      this.#unread = this.#unread.slice(-RECALLED_RESULTS)
  }

  /** The marks of results from other requests that recur in the arguments, each with its call. */
  marksIn(args: Json, request: string, view: RequestView, now: number): Record<string, number> | undefined {
    if (this.#unreadFrom !== request) this.#read()
    if (this.#newer.size + this.#older.size === 0) return undefined
    let seenHere: Set<number> | undefined
    const marks = new Map<string, number>()
    for (const print of fingerprintsOf(args)) {
      const call = this.#holderOf(print)
      if (!call || call.request === request || now - call.time > RECALL_WINDOW_MS) continue
      // What this request read or was told itself is judged by its own history, templates included.
      seenHere ??= new Set([
        ...view.lastLabelled.flatMap((own) => this.#printsOf(resultOf(own))),
        ...view.lastWords.flatMap(({ id }) => fingerprintsOf(this.#evidence.messageText(id) ?? '')),
      ])
      if (!seenHere.has(print)) for (const mark of call.marks) marks.set(mark, call.id)
    }
    return marks.size > 0 ? Object.fromEntries(marks) : undefined
  }

  /** A call, of any request, whose own contract gave one of these marks to a result that recurs in the arguments. */
  sourceOf(args: Json, marks: readonly string[]): number | undefined {
    this.#read()
    return fingerprintsOf(args)
      .map((print) => sourceOf(this.#holderOf(print)))
      .find((call) => call?.marks.some((mark) => marks.includes(mark)))?.id
  }

  #holderOf(print: number): Labelled | undefined {
    return this.#newer.get(print) ?? this.#older.get(print)
  }

  #read(): void {
    for (const call of this.#unread.splice(0)) {
      if (this.#newer.size > FINGERPRINTS_PER_GENERATION)
        [this.#older, this.#newer] = [this.#newer, new Map()]
      let holder = call
      for (const print of this.#printsOf(call.result)) {
        // Saving a passage and reading it back does not change where it came from.
        const source = call.onlyInherits ? sourceOf(this.#holderOf(print)) : undefined
        if (source !== holder.source) holder = source ? { ...call, source } : call
        this.#newer.set(print, holder)
      }
    }
  }

  #printsOf(result: number | undefined): number[] {
    return result === undefined ? [] : fingerprintsOf(this.#evidence.result(result) ?? null)
  }
}
