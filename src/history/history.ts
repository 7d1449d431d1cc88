import type { JsonObject } from '../base/json.js'
import { type Archive, shapeOf } from './archive.js'
import { Call } from './call.js'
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
import { EvidenceReader } from './evidence.js'
import type { Owner } from './feed.js'
import { Flow } from './flow.js'
import { type Followed, Follower, type Upkeep } from './follower.js'
import { influenceOf, joinInfluence } from './influence.js'
import { declaresTrust, intakeOf } from './intake.js'
import { Message } from './message.js'
import { RECALL_WINDOW_MS, RECALLED_RESULTS, Recall } from './recall.js'
import { RequestView } from './request-view.js'
import { Resources } from './resources.js'
import { withoutOwnAddress } from './values/own-address.js'
import { resultViews } from './values/parse-result.js'
import { View, type ViewPlan } from './view.js'
import { ViewCache } from './view-cache.js'

const CACHED_REQUEST_EVENTS = 20_000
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

const wideKey = (scope: WideScope, actor: Actor) =>
  scope === 'tenant' ? actor.tenant : principalKeyOf(actor)

const ownerOf = (scope: WideScope, { tenant, principal }: Actor): Owner =>
  scope === 'tenant' ? { tenant } : { tenant, principal }

/**
 * The graph, as one policy's rules need it. The archive holds everything; views of it are loaded when first
 * asked for and then kept up to date, so dropping a `History` loses nothing.
 */
export class History {
  readonly evidence: EvidenceReader
  readonly resources: Resources
  readonly #plans: ViewPlans
  readonly #flow: Flow
  readonly #follower: Follower | undefined
  readonly #requests = new ViewCache<RequestView>(CACHED_REQUEST_EVENTS, (view) => view.eventCount)
  readonly #wide = new ViewCache<View>(CACHED_WIDE_EVENTS, (view) => view.eventCount)
  readonly #recalls = new ViewCache<Recall>(CACHED_WIDE_EVENTS, (recall) => recall.weight)
  readonly #flows = (from: Call, to: Call, sinceSeq: number) => this.#flow.leads(from, to, sinceSeq)

  constructor(
    readonly archive: Archive,
    plans: ViewPlans,
  ) {
    this.#plans = plans
    this.#follower = archive.sharing && new Follower(archive.sharing)
    this.evidence = new EvidenceReader(archive)
    this.resources = new Resources(archive)
    this.#flow = new Flow(archive, (request, context) => this.request(request).context(context))
  }

  request(id: string): RequestView {
    const follower = this.#follower
    const view = this.#requests.get(id, () => {
      const empty = new RequestView(this.#plans.request, this.#flows, this.evidence)
      return follower ? empty : this.#load(empty, this.archive.eventsOf(id))
    })
    if (!follower || follower.isCurrent(view)) return view
    try {
      this.#load(view, follower.feed.requestSince(id, view.mark))
    } catch (error) {
      this.#requests.delete(id)
      throw error
    }
    follower.setCurrent(view)
    return view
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
        this.#load(
          new View(plan, this.#flows),
          this.archive.calls({ ...owner, sinceTime, wants: plan.wants }),
        ),
      extend: (calls, afterSeq, view = new View(plan, this.#flows)) => {
        const missed = calls.filter((call) => view.running.has(call.record.seq) || isWanted(call))
        // A label that arrived with the result can make a call one that the view should have held.
        const isLeftOut = ({ record }: StoredCall) => record.seq <= afterSeq && !view.running.has(record.seq)
        return missed.some(isLeftOut) ? undefined : this.#load(view, missed)
      },
    })
  }

  /** The marks of the principal's other requests' results that recur in these arguments. Best effort. */
  recalled(
    actor: Actor,
    args: JsonObject,
    now: number,
    matters: (mark: string) => boolean,
  ): Record<string, number> | undefined {
    const recall = this.#recallOf(actor, now)
    if (!recall.holdsMark(matters)) return undefined
    return recall.marksIn(args, actor.request, this.request(actor.request), now)
  }

  /** An earlier call of the principal's whose result recurs in this one, under a mark that it exposes. Best effort. */
  copiedInto({ record, evidence }: Call): number | undefined {
    return this.#recallOf(record, record.time).sourceOf(
      withoutOwnAddress(evidence.args, record),
      record.exposes,
    )
  }

  #recallOf(actor: Actor, now: number): Recall {
    const owner = ownerOf('principal', actor)
    return this.#current(this.#recalls, wideKey('principal', actor), owner, {
      load: () => {
        const labelled = this.archive.calls({
          ...owner,
          sinceTime: now - RECALL_WINDOW_MS,
          wants: ({ labels }) => labels.length > 0,
          limit: RECALLED_RESULTS,
        })
        return new Recall(
          this.evidence,
          labelled.map((stored) => this.restore(stored)),
        )
      },
      extend: (calls, _, kept = new Recall(this.evidence, [])) => {
        for (const call of calls.map((stored) => this.restore(stored)))
          if (call.outcome && call.marks.length > 0) kept.add(call)
        return kept
      },
    })
  }

  /** Asks a shared archive for what a decision's views will need to catch up. */
  rehearse(actor: Actor, views: ReadonlySet<keyof ViewPlans>, recalls: boolean): void {
    this.request(actor.request)
    for (const scope of WIDE_SCOPES.filter((each) => views.has(each)))
      this.#follower?.missedBy(this.#wide.peek(wideKey(scope, actor)), ownerOf(scope, actor))
    if (recalls)
      this.#follower?.missedBy(this.#recalls.peek(wideKey('principal', actor)), ownerOf('principal', actor))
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
  addOutcome(call: Call, { seq, time, status, result }: Outcome): OutcomeRecord {
    const { record } = call
    const view = this.request(record.request)
    const isStillCleared =
      record.cleared &&
      record.reads.every((key) => this.archive.writers(record.tenant, key, record.seq, seq).length === 0)
    const written = isStillCleared ? undefined : this.resources.influenceOn(record.tenant, record.reads)
    const inherited = joinInfluence(record.inherited, written)
    const intake =
      status === 'ok' && result && declaresTrust(record) ? intakeOf(record, resultViews(result)) : undefined
    const untrusted = inherited?.untrusted !== undefined || (intake?.untrusted ?? record.trusted !== 'all')
    const outcome: OutcomeRecord = {
      seq,
      time,
      status,
      untrusted: status !== 'unsent' && untrusted,
      inherited: inherited === record.inherited ? undefined : inherited,
    }
    this.archive.addOutcome(record, outcome)
    call.outcome = outcome

    // A view that was loaded while the call ran has its own object for it.
    const ownCall = (holder: View) => Object.assign(holder.running.get(record.seq) ?? call, { outcome })
    view.addOutcome(ownCall(view), intake)
    for (const scope of WIDE_SCOPES) {
      const wide = this.#open(this.#wide, wideKey(scope, record))
      if (wide?.running.has(record.seq)) wide.addOutcome(ownCall(wide))
      // A label that arrived with the result can make the call one that the view should have held.
      else if (outcome.inherited && this.#plans[scope].wants(shapeOf(call)))
        this.#wide.delete(wideKey(scope, record))
    }
    if (outcome.inherited) this.#spread(call, view)
    if (call.marks.length > 0) this.#open(this.#recalls, wideKey('principal', record))?.add(call)
    call.release()
    return outcome
  }

  /** Its text must be in the archive, as the evidence `{ text }`. */
  addMessage(record: MessageRecord): void {
    const view = this.request(record.request)
    this.archive.addEvent(record)
    view.addMessage(new Message(record, this.evidence))
  }

  /** Whatever the writer has taken in reaches what it writes, whether or not the write succeeds. */
  #spread({ record, outcome }: Call, view: RequestView): void {
    if (record.writes.length === 0) return
    const untrusted = (record.taintedBy ?? (outcome?.inherited ?? record.inherited)?.untrusted) !== undefined
    const written = influenceOf(record.seq, untrusted, view.context(record.context).marks.keys())
    this.resources.addWrite(record.tenant, record.writes, written)
  }

  /** Takes in calls and outcomes in the order in which they first came. */
  #load<Loaded extends View>(view: Loaded, events: Iterable<StoredEvent>): Loaded {
    const waiting: { call: Call; outcome: OutcomeRecord }[] = []
    const settleBefore = (seq: number) => {
      waiting.sort((first, second) => second.outcome.seq - first.outcome.seq)
      for (let next = waiting.at(-1); next && next.outcome.seq < seq; next = waiting.at(-1)) {
        waiting.pop()
        next.call.outcome = next.outcome
        view.addOutcome(next.call)
      }
    }
    for (const { record, outcome } of events) {
      const running = view.running.get(record.seq)
      if (running) {
        if (outcome) waiting.push({ call: running, outcome })
        continue
      }
      settleBefore(record.seq)
      if (record.kind === 'message') {
        view.addMessage(new Message(record, this.evidence))
        continue
      }
      const call = new Call(record, this.evidence)
      view.addCall(call)
      if (outcome) waiting.push({ call, outcome })
    }
    settleBefore(Infinity)
    return view
  }
}
