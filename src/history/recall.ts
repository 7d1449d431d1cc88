// An agent can carry labelled data from one request to the next in its own memory, where no edge shows it.
// So each principal's last labelled results are recognised by their content.
import { LRUCache } from 'lru-cache'
import type { Json, JsonObject } from '../base/json.js'
import type { Call } from './call.js'
import { COST, Resumable } from './effort.js'
import type { Shelf } from './projection.js'
import type { RequestView } from './request-view.js'
import { fingerprinting, type Prints, printsInBoth, sortedPrints } from './values/fingerprints.js'

export const RECALL_WINDOW_MS = 30 * 86_400_000
export const RECALLED_RESULTS = 1000
/** Past this, fingerprints are made from the evidence again for each send, which costs only time. */
const CACHED_PRINT_BYTES = 40_000_000
const ENTRY_OVERHEAD_BYTES = 300
const ENTRIES_PER_EVENT = 16
const KEYED_PER_STEP = 1000
const KEYING_COST = 2

/** A labelled result. It is a trace when only its keyed fingerprints were kept: it was secret, or is erased. */
export interface Labelled {
  call: number
  time: number
  request: string
  marks: readonly string[]
  /** The receipt whose evidence it is. A trace has none. */
  result?: number
  /** Whether it only read back what had been saved. */
  onlyInherits?: boolean
}

/** One principal's traces. Their key is the monitor's. */
export interface Traces {
  /** Oldest first. */
  list: readonly Labelled[]
  printsOf(call: number): readonly number[]
  keyed(print: number): number
}

/** One principal's last labelled results, oldest first. */
export class LabelledResults {
  readonly list: Labelled[] = []
  /** The lists of marks in use, each with the number of results that share it. */
  readonly marks = new Map<readonly string[], number>()

  get weight(): number {
    return this.list.length / ENTRIES_PER_EVENT
  }

  add({ id: call, request, record, outcome, marks: own }: Call): this {
    if (outcome?.status !== 'ok' || own.length === 0) return this
    // Neighbours mostly have the same marks, and a list of its own would double an entry's size.
    const previous = this.list.at(-1)?.marks
    const marks =
      previous?.length === own.length && previous.every((mark, at) => mark === own[at]) ? previous : own
    const { time, onlyInherits } = record
    this.list.push({ call, time, request, marks, result: outcome.seq, onlyInherits })
    this.#count(marks, 1)
    if (this.list.length > RECALLED_RESULTS) this.#count((this.list.shift() as Labelled).marks, -1)
    return this
  }

  /** With the traces, and without what is too old. */
  recalledAt(now: number, traces: Traces | undefined): Labelled[] {
    return (traces?.list ?? []).concat(this.list).filter(({ time }) => now - time <= RECALL_WINDOW_MS)
  }

  #count(marks: readonly string[], change: number): void {
    const count = (this.marks.get(marks) ?? 0) + change
    if (count > 0) this.marks.set(marks, count)
    else this.marks.delete(marks)
  }
}

/** The arguments of one call, and what is known so far of the results that recur in them. */
interface Sending {
  prints: Resumable<Prints>
  keyed?: Resumable<{ prints: Prints; unkeyed: Map<number, number> }>
  /** By receipt, or for a trace by its call: the fingerprints that it shares with the arguments. */
  shared: Map<number, readonly number[]>
  bytesRead: number
  reading?: { id: number; prints: Resumable<Prints> }
}

function* keying(prints: Prints, traces: Traces) {
  const unkeyed = new Map<number, number>()
  for (const print of prints) {
    unkeyed.set(traces.keyed(print), print)
    if (unkeyed.size % KEYED_PER_STEP === 0) yield KEYED_PER_STEP * KEYING_COST
  }
  return { prints: sortedPrints([...unkeyed.keys()]), unkeyed }
}

/** Finds the results that recur in a call. One is fingerprinted only when a send may expose it, so reading costs nothing. */
export class Recall {
  readonly #prints = new LRUCache<number, Prints>({
    maxSize: CACHED_PRINT_BYTES,
    sizeCalculation: (prints) => prints.byteLength + ENTRY_OVERHEAD_BYTES,
  })
  readonly #sendings = new WeakMap<JsonObject, Sending>()

  constructor(private readonly shelf: Shelf) {}

  /** The marks that matter of other requests' results that recur in the arguments, each with its call. */
  marksIn(
    args: JsonObject,
    results: readonly Labelled[],
    view: RequestView,
    matter: ReadonlySet<readonly string[]>,
    traces?: Traces,
  ): Record<string, number> | undefined {
    const shared = (result: Pick<Labelled, 'call' | 'result'>) => this.#shared(args, result, traces)
    const found = results
      .toReversed()
      .filter((each) => each.request !== view.id && matter.has(each.marks) && shared(each).length > 0)
    if (found.length === 0) return undefined

    // What this request read or was told itself is judged by its own history, templates included.
    const own = [...view.lastLabelled, ...view.lastWords.map(({ id }) => id)].map((result) => ({
      call: 0,
      result,
    }))
    const seenHere = new Set(
      [...own, ...results.filter(({ request }) => request === view.id)].flatMap(shared),
    )
    const marks = found
      .filter((each) => shared(each).some((print) => !seenHere.has(print)))
      .sort((first, second) => first.call - second.call)
      .flatMap(({ marks, call }) => marks.map((mark) => [mark, call] as const))
    return marks.length > 0 ? Object.fromEntries(marks) : undefined
  }

  /** The newest call whose own contract gave one of these marks to a result that recurs in the arguments. */
  sourceOf(args: JsonObject, results: readonly Labelled[], marks: readonly string[], traces?: Traces) {
    const isSource = (each: Labelled) =>
      !each.onlyInherits &&
      each.marks.some((mark) => marks.includes(mark)) &&
      this.#shared(args, each, traces).length > 0
    return results.findLast(isSource)?.call
  }

  #shared(
    args: JsonObject,
    { call, result }: Pick<Labelled, 'call' | 'result'>,
    traces?: Traces,
  ): readonly number[] {
    const { effort } = this.shelf
    let sending = this.#sendings.get(args)
    if (!sending) {
      sending = { prints: new Resumable(fingerprinting(args, 'sent')), shared: new Map(), bytesRead: 0 }
      this.#sendings.set(args, sending)
    }
    const sent = sending.prints.finish(effort)
    let shared = sent.length === 0 ? [] : sending.shared.get(result ?? call)
    if (shared) return shared
    effort.pause()
    const prints = this.#printsOf(sending, result ?? call, () =>
      result === undefined ? sortedPrints(traces?.printsOf(call) ?? []) : this.#readPrints(sending, result),
    )
    if (result === undefined && traces) {
      sending.keyed ??= new Resumable(keying(sent, traces))
      const keyed = sending.keyed.finish(effort)
      shared = printsInBoth(keyed.prints, prints).map((print) => keyed.unkeyed.get(print) as number)
    } else shared = printsInBoth(sent, prints)
    effort.spend(Math.min(sent.length, prints.length) * 4 * COST.probe)
    sending.shared.set(result ?? call, shared)
    return shared
  }

  #printsOf(sending: Sending, id: number, make: () => Prints): Prints {
    const cached = this.#prints.get(id)
    const prints = cached ?? make()
    if (!cached) this.shelf.effort.spend(prints.length * 10 * COST.probe)
    sending.bytesRead += prints.byteLength
    // A search through more than the cache holds would otherwise push out all that the next one begins with.
    if (!cached && sending.bytesRead < CACHED_PRINT_BYTES * 0.9) this.#prints.set(id, prints)
    return prints
  }

  #readPrints(sending: Sending, receipt: number): Prints {
    if (sending.reading?.id !== receipt)
      sending.reading = {
        id: receipt,
        prints: new Resumable(fingerprinting(this.#contentOf(receipt), 'read')),
      }
    return sending.reading.prints.finish(this.shelf.effort)
  }

  #contentOf(receipt: number): Json {
    const { evidence } = this.shelf
    const views = evidence.keptViews(receipt) ?? []
    return views.length > 0 ? views : (evidence.messageText(receipt) ?? null)
  }
}
