import type { JsonObject } from '../base/json.js'
import { type Archive, type Shape, shapeOf } from './archive.js'
import { Call } from './call.js'
import { Effort } from './effort.js'
import {
  type Actor,
  type CallRecord,
  type MessageRecord,
  type OutcomeRecord,
  type OutcomeStatus,
  principalKeyOf,
  type StoredCall,
  type StoredEvent,
} from './events.js'
import { EvidenceReader, parseEvidence } from './evidence.js'
import type { Owner } from './feed.js'
import { Flow } from './flow.js'
import { type Followed, Follower, type Upkeep } from './follower.js'
import { influenceOf, joinInfluence } from './influence.js'
import { declaresTrust, intakeOf, outcomeUnderSameTerms, vouchesDespiteTaint } from './intake.js'
import { Message } from './message.js'
import { SourceReader } from './origins/reader.js'
import { ifShort } from './origins/sources.js'
import { LabelledResults, RECALL_WINDOW_MS, RECALLED_RESULTS, Recall, type Traces } from './recall.js'
import { RequestView, type Workshop } from './request-view.js'
import { Resources } from './resources.js'
import { learnFrom } from './rows.js'
import { withoutOwnAddress } from './values/own-address.js'
import { resultViews } from './values/parse-result.js'
import { type Flows, View, type ViewPlan } from './view.js'
import { ViewCache } from './view-cache.js'

const CACHED_REQUEST_EVENTS = 8000
const CACHED_WIDE_EVENTS = 30_000

export type WideScope = 'principal' | 'tenant'
const WIDE_SCOPES: readonly WideScope[] = ['principal', 'tenant']

export type ViewPlans = Record<'request' | WideScope, ViewPlan>

export interface Outcome {
  seq: number
  time: number
  status: OutcomeStatus
  /** As an MCP tool result. */
  result?: JsonObject
}

type Stored = () => StoredEvent | undefined

const wideKey = (scope: WideScope, actor: Actor) =>
  scope === 'tenant' ? actor.tenant : principalKeyOf(actor)

const ownerOf = (scope: WideScope, { tenant, principal }: Actor): Owner =>
  scope === 'tenant' ? { tenant } : { tenant, principal }

/**
 * The graph, as one policy's rules need it. The archive holds everything; views of it are loaded when first
 * asked for and then kept up to date, so dropping a `History` loses nothing.
 */
export class History {
  readonly effort = new Effort()
  readonly evidence: EvidenceReader
  readonly resources: Resources
  #plans: ViewPlans
  readonly #flow: Flow
  readonly #follower: Follower | undefined
  readonly #workshop: Workshop
  readonly #recall: Recall
  readonly #requests = new ViewCache<RequestView>(CACHED_REQUEST_EVENTS, (view) => view.weight)
  readonly #wide = new ViewCache<View>(CACHED_WIDE_EVENTS, (view) => view.eventCount)
  readonly #labelled = new ViewCache<LabelledResults>(CACHED_WIDE_EVENTS, (results) => results.weight)
  readonly #flows: Flows = (from, to, sinceSeq, mayPause) => {
    const leads = () => this.#flow.leads(from, to, sinceSeq)
    return mayPause ? leads() : this.effort.uncut(leads)
  }

  constructor(
    readonly archive: Archive,
    plans: ViewPlans,
  ) {
    this.#plans = plans
    this.#follower = archive.fleet && new Follower(archive.fleet)
    this.evidence = new EvidenceReader(archive, this.effort)
    this.resources = new Resources(archive)
    this.#flow = new Flow(archive, (request, context) => this.request(request).inletsOf(context))
    const shelf = { archive, evidence: this.evidence, effort: this.effort }
    this.#workshop = { ...shelf, plan: plans.request, flows: this.#flows, reader: new SourceReader(shelf) }
    this.#recall = new Recall(shelf)
  }

  /** For a new policy. Summaries and what has been read of the evidence stay, since no policy bears on them. */
  replan(plans: ViewPlans): void {
    this.#plans = plans
    this.#workshop.plan = plans.request
    for (const view of this.#requests.views()) view.forgetFacts()
    this.#wide.clear()
  }

  request(id: string): RequestView {
    const follower = this.#follower
    const cached = this.#requests.get(id, () => new RequestView(id, this.#workshop))
    if (follower ? follower.isCurrent(cached) : cached.isLoaded) return cached
    const missed = follower?.feed.requestSince(id, cached.mark)
    const view = missed ? cached.load(missed, this.evidence) : cached.orSaved()
    if (view !== cached) this.#requests.set(id, view)
    if (!missed) view.catchUp(id, this.#workshop)
    view.isLoaded = true
    follower?.setCurrent(view)
    return view
  }

  /** For a request that has just been made. The archive need not be asked for its events. */
  open(id: string): void {
    if (!this.#follower) this.#requests.get(id, () => new RequestView(id, this.#workshop)).isLoaded = true
  }

  isRunning({ request, seq }: CallRecord): boolean {
    return this.request(request).running.has(seq)
  }

  /** The calls of a principal or tenant that its scope's rules can look back on. */
  wide(scope: WideScope, actor: Actor, now: number): View {
    const plan = this.#plans[scope]
    const key = wideKey(scope, actor)
    // Facts are never removed, so a view that is half made of expired ones is loaded afresh.
    if ((this.#wide.peek(key)?.oldest?.time ?? now) < now - 2 * plan.windowMs) this.#wide.delete(key)
    const owner = ownerOf(scope, actor)
    const sinceTime = now - plan.windowMs
    const isWanted = (call: StoredCall) => call.record.time >= sinceTime && plan.wants(shapeOf(call))
    return this.#current(this.#wide, key, owner, {
      load: () =>
        new View(plan, this.#flows).load(
          this.archive.calls({ ...owner, sinceTime, wants: plan.wants }),
          this.evidence,
        ),
      extend: (calls, afterSeq, view = new View(plan, this.#flows)) => {
        const missed = calls.filter((call) => view.running.has(call.record.seq) || isWanted(call))
        // A label that arrived with the result can make a call one that the view should have held.
        const isLeftOut = ({ record }: StoredCall) => record.seq <= afterSeq && !view.running.has(record.seq)
        return missed.some(isLeftOut) ? undefined : view.load(missed, this.evidence)
      },
    })
  }

  /** The marks of the principal's other requests' results that recur in these arguments. Best effort. */
  recalled(
    actor: Actor,
    args: JsonObject,
    now: number,
    matters: (mark: string) => boolean,
    traces?: Traces,
  ): Record<string, number> | undefined {
    const labelled = this.#labelledOf(actor, now)
    const lists = [...labelled.marks.keys(), ...(traces?.list ?? []).map(({ marks }) => marks)]
    const mattering = new Set([...new Set(lists.flat())].filter(matters))
    if (mattering.size === 0) return undefined
    const matter = new Set(lists.filter((marks) => marks.some((mark) => mattering.has(mark))))
    const results = labelled.recalledAt(now, traces)
    return this.#recall.marksIn(args, results, this.request(actor.request), matter, traces)
  }

  /** An earlier call of the principal's whose result recurs in this one, under a mark that it exposes. Best effort. */
  copiedInto({ record, evidence }: Call, traces?: Traces): number | undefined {
    return this.#recall.sourceOf(
      withoutOwnAddress(evidence.args, record),
      this.#labelledOf(record, record.time).recalledAt(record.time, traces),
      record.exposes,
      traces,
    )
  }

  /** Labelled results of the principal's calls before this one are too far back to be recalled. */
  recalledFrom(actor: Actor, now: number): number {
    const { list } = this.#labelledOf(actor, now)
    return list.length < RECALLED_RESULTS ? 0 : Math.min(...list.map(({ call }) => call))
  }

  #labelledOf(actor: Actor, now: number): LabelledResults {
    const owner = ownerOf('principal', actor)
    const sinceTime = now - RECALL_WINDOW_MS
    const extend = (calls: StoredCall[], _afterSeq = 0, kept = new LabelledResults()) =>
      calls.reduce((results, stored) => results.add(this.restore(stored)), kept)
    const wants = ({ labels }: Shape) => labels.length > 0
    // Calls that gave no result count towards the archive's limit, and must push out none that did.
    const load = (limit = RECALLED_RESULTS): LabelledResults => {
      const calls = this.archive.calls({ ...owner, sinceTime, wants, limit })
      const results = extend(calls)
      return calls.length < limit || results.list.length === RECALLED_RESULTS ? results : load(2 * limit)
    }
    return this.#current(this.#labelled, principalKeyOf(actor), owner, { load, extend })
  }

  /** Asks a shared archive for what a decision's views will need to catch up. */
  prefetch(actor: Actor, views: ReadonlySet<keyof ViewPlans>, recalls: boolean): void {
    this.request(actor.request)
    for (const scope of WIDE_SCOPES.filter((each) => views.has(each)))
      this.#follower?.missedBy(this.#wide.peek(wideKey(scope, actor)), ownerOf(scope, actor))
    if (recalls)
      this.#follower?.missedBy(this.#labelled.peek(wideKey('principal', actor)), ownerOf('principal', actor))
  }

  #current<Kept extends Followed>(
    cache: ViewCache<Kept>,
    key: string,
    owner: Owner,
    upkeep: Upkeep<Kept>,
  ): Kept {
    return this.#follower ? this.#follower.current(cache, key, owner, upkeep) : cache.get(key, upkeep.load)
  }

  /** A cached view that new events can be added to. */
  #open<Kept extends object>(cache: ViewCache<Kept>, key: string): Kept | undefined {
    const view = cache.peek(key)
    return view && (this.#follower?.isCurrent(view) ?? true) ? view : undefined
  }

  restore({ record, outcome }: StoredCall): Call {
    const call = new Call(record, this.evidence)
    call.outcome = outcome
    return call
  }

  /** A permitted call is history at once. Its evidence must be in the archive. */
  addCall(call: Call): void {
    const { record } = call
    const view = this.request(record.request)
    this.archive.addEvent(record)
    view.addCall(call)
    const shape = shapeOf(call)
    for (const scope of WIDE_SCOPES) {
      if (this.#plans[scope].wants(shape)) this.#open(this.#wide, wideKey(scope, record))?.addCall(call)
    }
    this.#spread(call, view)
  }

  /** The result, if there is one, must be in the archive as the evidence of `seq`. */
  addOutcome(call: Call, outcome: Outcome): OutcomeRecord {
    return this.#addOutcome(call, outcome, () => outcome.result)
  }

  /** For a log that is read again. `stored` is the call as the monitor kept it, where that may be believed. */
  replayOutcome(
    record: CallRecord,
    outcome: Outcome,
    resultText: () => string | undefined,
    stored?: Stored,
  ): void {
    const readResult = () => {
      const text = outcome.status === 'ok' ? resultText() : undefined
      return text === undefined ? undefined : parseEvidence(text)
    }
    this.#addOutcome(this.restore({ record }), outcome, readResult, stored)
  }

  /** The result is read only if it can tell something. */
  #addOutcome(
    call: Call,
    { seq, time, status }: Outcome,
    readResult: () => JsonObject | undefined,
    stored?: Stored,
  ) {
    const { record } = call
    const view = this.request(record.request)
    const isStillCleared =
      record.cleared &&
      record.reads.every((key) => this.archive.writers(record.tenant, key, record.seq, seq).length === 0)
    const written = isStillCleared ? undefined : this.resources.influenceOn(record.tenant, record.reads)
    const inherited = joinInfluence(record.inherited, written)
    const inheritsTaint = inherited?.untrusted !== undefined
    const mayVouch = status === 'ok' && (inheritsTaint ? vouchesDespiteTaint(record) : declaresTrust(record))
    const known = mayVouch ? outcomeUnderSameTerms(record, inheritsTaint, stored?.()) : undefined
    const result = record.rows || (mayVouch && !known) ? readResult() : undefined
    const views = status === 'ok' && result ? resultViews(result) : []
    const planted = inheritsTaint ? this.#plantedIn(record) : undefined
    const intake = mayVouch && result ? intakeOf(record, views, planted) : undefined
    const untrusted = inheritsTaint || ((intake ?? known)?.untrusted ?? record.trusted !== 'all')
    const outcome: OutcomeRecord = {
      seq,
      time,
      status,
      untrusted: status !== 'unsent' && untrusted,
      inherited: inherited === record.inherited ? undefined : inherited,
      ...(record.rows && { planted, ...learnFrom(record, status, result, views) }),
    }
    call.outcome = outcome
    const sketches = intake && result ? view.sources.sketchArrival(call, intake, result) : known?.sketches
    outcome.sketches = sketches && ifShort(sketches)
    this.archive.addOutcome(record, outcome)

    view.addOutcome(view.settle(record.seq, outcome) ?? call)
    if (sketches) view.sources.addSketches(call, sketches)
    view.saveIfDue()
    for (const scope of WIDE_SCOPES) {
      const wide = this.#open(this.#wide, wideKey(scope, record))
      const own = wide?.settle(record.seq, outcome)
      if (own) wide?.addOutcome(own)
      // A label that arrived with the result can make the call one that the view should have held.
      else if ((outcome.inherited || outcome.marks) && this.#plans[scope].wants(shapeOf(call)))
        this.#wide.delete(wideKey(scope, record))
    }
    if (outcome.inherited) this.#spread(call, view)
    if (call.marks.length > 0) this.#open(this.#labelled, wideKey('principal', record))?.add(call)
    call.release()
    return outcome
  }

  /** Its text must be in the archive, as the evidence `{ text }`. */
  addMessage(record: MessageRecord): void {
    const view = this.request(record.request)
    this.archive.addEvent(record)
    view.addMessage(new Message(record, this.evidence))
    view.saveIfDue()
  }

  #plantedIn({ tenant, rows }: CallRecord): string[] | undefined {
    const isPlanted = (keys: readonly string[]) =>
      this.resources.influenceOn(tenant, keys)?.untrusted !== undefined
    return rows?.trusted?.filter(({ keys }) => isPlanted(keys)).map(({ field }) => field)
  }

  /** Whatever the writer has taken in reaches what it writes, whether or not the write succeeds. */
  #spread({ record, outcome }: Call, view: RequestView): void {
    if (record.writes.length === 0) return
    const untrusted = (record.taintedBy ?? (outcome?.inherited ?? record.inherited)?.untrusted) !== undefined
    const marks = (!outcome?.inherited && record.passes) || view.context(record.context).marks.keys()
    const written = influenceOf(record.seq, untrusted || record.rows?.plants === true, marks)
    this.resources.addWrite(record.tenant, record.writes, written)
  }
}
