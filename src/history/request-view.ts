import { Call } from './call.js'
import { Context, type SavedContext } from './context.js'
import type { MessageRecord } from './events.js'
import { AllInlets, type Inlets } from './inlets.js'
import { Message } from './message.js'
import { OfferedLinks, type SavedLinks } from './offered-links.js'
import { Copies } from './origins/copies.js'
import { Origins } from './origins/origins.js'
import type { SourceReader } from './origins/reader.js'
import { type SavedSources, Sources } from './origins/sources.js'
import { WholeIndex } from './origins/whole-index.js'
import { Projection, type Shelf } from './projection.js'
import { RecentCalls, type RecentOfShape } from './recent-calls.js'
import { type Concern, ConcernedView, type Flows, RecentView, View, type ViewPlan } from './view.js'

const LAST_KEPT = 64
const SAVE_EVERY_EVENTS = 128
/** A request with more events keeps no facts but its recent ones, and lets go of what goes unused for as many. */
const SHORT_EVENTS = 512
const SUMMARY_FORMAT = 1

/** All that a request's next decision mostly needs. It is a cache: the events can always give it again. */
interface Summary {
  format: number
  mark: number
  eventCount: number
  running: number[]
  contexts: [string, SavedContext][]
  marksWithoutCall: [string, number][]
  lastLabelled: number[]
  lastWords: number[]
  shapes: RecentOfShape[]
  sources: SavedSources
  links?: SavedLinks
}

interface Details {
  whole: View
  [concern: `concern ${string}`]: ConcernedView
  inlets: AllInlets
  recent: RecentView
  copies: Copies
  wholeIndex: WholeIndex
}

export interface Workshop extends Shelf {
  plan: ViewPlan
  flows: Flows
  reader: SourceReader
}

export const summaryId = (request: string) => `summary\n${request}`

/**
 * One request's history. Its summary does not grow with the request, and is saved now and then, so that
 * loading it takes no longer for a long one. Details are read from the archive when a decision needs them.
 */
export class RequestView extends Projection {
  /** Whether it has caught up with an archive that nobody else adds to. */
  isLoaded = false
  /** The outcomes of its last calls that returned labelled data, and the principal's last messages. */
  readonly lastLabelled: number[]
  readonly lastWords: Message[]
  /** Marks that no call of the request stands behind, as when a client ran a refused one. Each has its message. */
  readonly marksWithoutCall: Map<string, number>
  readonly sources: Sources
  readonly origins: Origins
  readonly links: OfferedLinks
  readonly #contexts: Map<string, Context>
  readonly #recentCalls: RecentCalls
  readonly #details = new Map<keyof Details, { projection: Projection; usedAt: number }>()
  #savedAt: number

  constructor(
    readonly id: string,
    private readonly workshop: Workshop,
    saved?: Summary,
  ) {
    super()
    const { archive, evidence, reader } = workshop
    this.lastLabelled = [...(saved?.lastLabelled ?? [])]
    this.lastWords = archive
      .events(saved?.lastWords ?? [])
      .map(({ record }) => new Message(record as MessageRecord, evidence))
    this.marksWithoutCall = new Map(saved?.marksWithoutCall)
    this.#contexts = new Map(saved?.contexts.map(([name, context]) => [name, new Context(context)]))
    this.#recentCalls = new RecentCalls(saved?.shapes)
    this.sources = new Sources(id, reader, workshop, saved?.sources)
    this.links = new OfferedLinks(evidence, saved?.links)
    this.origins = this.#originsBy(this.sources)
    for (const { record } of archive.events(saved?.running ?? []))
      if (record.kind === 'call') this.running.set(record.seq, new Call(record, evidence))
    this.mark = saved?.mark ?? 0
    this.eventCount = this.#savedAt = saved?.eventCount ?? 0
    if (!saved) this.whole()
  }

  /** The request as it was last saved, if that is further on than this view. */
  orSaved(): RequestView {
    const saved = this.workshop.archive.notes?.get(summaryId(this.id)) as Summary | undefined
    const isAhead = saved?.format === SUMMARY_FORMAT && saved.mark > this.mark
    return isAhead ? new RequestView(this.id, this.workshop, saved) : this
  }

  /** Runs inside a transaction. */
  saveIfDue(): void {
    const { notes } = this.workshop.archive
    if (!notes) return
    const isDue = this.eventCount - this.#savedAt >= SAVE_EVERY_EVENTS
    if (isDue || this.sources.hasMuchUnsaved) this.sources.saveSketches(notes, this.mark)
    if (!isDue) return
    this.#savedAt = this.eventCount
    const summary: Summary = {
      format: SUMMARY_FORMAT,
      mark: this.mark,
      eventCount: this.eventCount,
      running: [...this.running.keys()],
      contexts: Array.from(this.#contexts, ([name, context]) => [name, context.saved]),
      marksWithoutCall: [...this.marksWithoutCall],
      lastLabelled: [...this.lastLabelled],
      lastWords: this.lastWords.map(({ id }) => id),
      shapes: structuredClone(this.#recentCalls.shapes),
      sources: this.sources.saved,
      links: this.links.saved,
    }
    notes.put(summaryId(this.id), summary)
  }

  override get weight(): number {
    let events = this.sources.bytes / 2048
    for (const { projection } of this.#details.values()) events += projection.weight
    return events
  }

  context(id: string): Context {
    let context = this.#contexts.get(id)
    if (!context) {
      context = new Context()
      this.#contexts.set(id, context)
    }
    return context
  }

  /** Facts are those that one policy's rules need. */
  forgetFacts(): void {
    for (const [name, { projection }] of this.#details)
      if (projection instanceof View) this.#details.delete(name)
  }

  /** The facts of all its events. */
  whole(): View {
    return this.#detail('whole', () => new View(this.workshop.plan, this.workshop.flows))
  }

  /** The facts of all its events that concern a rule. */
  concerning(concern: Concern): View {
    if (this.eventCount <= SHORT_EVENTS) return this.whole()
    const { plan, flows } = this.workshop
    return this.#detail(`concern ${concern.id}`, () => new ConcernedView(plan, flows, concern))
  }

  inletsOf(context: string): Inlets {
    return this.#detail('inlets', () => new AllInlets()).of(context)
  }

  /** The facts of its recent calls. Undefined while the whole request is short and at hand. */
  recent(): RecentView | undefined {
    if (this.eventCount <= SHORT_EVENTS && this.#details.has('whole')) return undefined
    return this.#detail('recent', () => {
      const { plan, flows, archive, evidence } = this.workshop
      const { shapes } = this.#recentCalls
      const events = archive.events([...shapes.flatMap(({ calls }) => calls), ...this.running.keys()])
      const view = new RecentView(plan, flows, this.#recentCalls).load(events, evidence, this.mark)
      return Object.assign(view, { mark: this.mark })
    })
  }

  /** Origins as 0.1.0 found them, for its decisions. */
  get originsOfFirstRelease(): Origins {
    return this.#originsBy(this.#detail('wholeIndex', () => new WholeIndex(this.workshop.reader)))
  }

  #originsBy(index: Sources | WholeIndex): Origins {
    const { evidence } = this.workshop
    return new Origins(index, this.links, this.lastWords, evidence, () =>
      this.#detail('copies', () => new Copies(this.workshop)),
    )
  }

  #detail<Name extends keyof Details>(name: Name, make: () => Details[Name]): Details[Name] {
    const detail = this.#details.get(name) ?? { projection: make(), usedAt: 0 }
    this.#details.set(name, detail)
    // The recent view is always in use, and is made afresh before it has grown long.
    if (name !== 'recent' || detail.usedAt === 0) detail.usedAt = this.eventCount
    detail.projection.catchUp(this.id, this.workshop, this.mark)
    return detail.projection as Details[Name]
  }

  /** The details that are up to date. Any other gets the next event when it catches up. */
  *#currentDetails(): Iterable<Projection> {
    for (const [name, { projection, usedAt }] of this.#details) {
      const outgrewShort = name === 'whole' && this.eventCount === SHORT_EVENTS + 1
      if (outgrewShort || this.eventCount - usedAt > SHORT_EVENTS) this.#details.delete(name)
      else if (projection.mark === this.mark) yield projection
    }
  }

  override addCall(call: Call): void {
    for (const detail of this.#currentDetails()) detail.addCall(call)
    super.addCall(call)
    this.links.addCall(call)
    this.context(call.record.context).addCall(call)
  }

  override addOutcome(call: Call): void {
    const { outcome } = call
    if (!outcome) return
    for (const detail of this.#currentDetails()) {
      const own = detail.settle(call.id, outcome)
      if (own) detail.addOutcome(own)
    }
    super.addOutcome(call)
    this.context(call.record.context).addOutcome(call)
    this.#recentCalls.add(call)
    this.sources.addResult(call)
    this.links.addResult(call)
    if (call.marks.length > 0 && outcome.status === 'ok') keepLast(this.lastLabelled, outcome.seq)
  }

  override addMessage(message: Message): void {
    for (const detail of this.#currentDetails()) detail.addMessage(message)
    super.addMessage(message)
    const { context, sender, brings, trusted } = message.record
    // A sender lacks a mark that it passed on once erasure has taken the address from one of the two.
    const isBacked = (mark: string) => sender && (this.#contexts.get(sender.context)?.marks.has(mark) ?? true)
    for (const mark of Object.keys(brings?.marks ?? {}))
      if (!isBacked(mark)) this.marksWithoutCall.set(mark, message.id)
    this.context(context).addMessage(message.record)
    if (!trusted) return
    this.sources.addWords(message.id)
    keepLast(this.lastWords, message)
  }
}

function keepLast<Item>(list: Item[], item: Item): void {
  if (list.push(item) > LAST_KEPT) list.shift()
}
