import { labelOf } from '../../contracts/marks.js'
import type { CallRecord, Influence, MessageRecord } from '../../history/events.js'
import type { Read } from '../../monitor/door.js'
import { type EventRecord, type EventSummary, receiptAt, recentReceipts, summaryOf } from './events.js'
import type { Sightings, Sought } from './sightings.js'

const MAX_HOPS = 100
const RECENT_WRITERS = 20

/** `recall` is no edge of the graph: what another request read was recognised in the arguments. */
export type Edge = 'context' | 'delegation' | 'message' | 'resource' | 'recall'

export interface Hop extends EventSummary {
  /** How the hop before reaches this one. The first hop has `source`, or `cut` if the path is too long to show. */
  edge: Edge | 'source' | 'cut'
}

/** `passesOn` is set for a call that put the influence out, rather than taking it in. */
interface Link {
  record: EventRecord
  edge: Edge
  passesOn?: boolean
}

/** The way by which the label that the rule concerns, or else untrusted input, reached the call. */
export async function pathTo(
  read: Read,
  call: CallRecord,
  matched: number[],
  sightings: Sightings,
  lead?: Sought,
) {
  const mark = markBehind(read, call, matched)
  const path = await new Trail(read, sightings, mark, mark === undefined ? lead : undefined).to(call)
  if (path.length === 1) return { path }
  return { carried: mark === undefined ? { untrusted: true as const } : { label: labelOf(mark) }, path }
}

export const untrustedPathTo = (read: Read, call: CallRecord, sightings: Sightings, lead: Sought) =>
  new Trail(read, sightings, undefined, lead).to(call)

function markBehind({ store, ledger }: Read, call: CallRecord, matched: number[]): string | undefined {
  const marks = matched.flatMap((seq) => {
    const { record, outcome } = store.event(seq) ?? {}
    const isSource = record?.kind === 'call' && (seq !== call.seq || matched.length > 1)
    return isSource ? ledger.history.restore({ record, outcome }).marks : []
  })
  const reached = (mark: string) => call.carries.includes(labelOf(mark))
  const ofRule = marks.find((mark) => call.exposes.includes(mark)) ?? marks.find(reached)
  if (ofRule !== undefined || call.taintedBy !== undefined) return ofRule
  const brought = [...ledger.history.request(call.request).context(call.context).marks.keys()]
  return call.exposes[0] ?? brought.find(reached)
}

/** Follows one mark, or with none untrusted input, backwards. Where it has a choice it follows the `lead` value. */
class Trail {
  constructor(
    private readonly read: Read,
    private readonly sightings: Sightings,
    private readonly mark: string | undefined,
    private readonly lead: Sought | undefined,
  ) {}

  async to(call: CallRecord): Promise<Hop[]> {
    const hops: Hop[] = []
    const add = (record: EventRecord, edge: Hop['edge']) =>
      hops.push({ ...summaryOf(this.read, record), edge })
    let record: EventRecord = call
    let link = await this.#behind(record, true)
    for (; link && hops.length < MAX_HOPS; link = await this.#behind(record, link.passesOn)) {
      for (const message of link.edge === 'context' ? this.#messagesBetween(link.record, record) : []) {
        add(record, this.#edgeOf(message))
        record = message
      }
      add(
        record,
        link.record.kind === 'message' && link.record.sender ? this.#edgeOf(link.record) : link.edge,
      )
      record = link.record
    }
    add(record, link ? 'cut' : 'source')
    return hops.reverse()
  }

  async #behind(record: EventRecord, passesOn = false): Promise<Link | undefined> {
    if (record.kind === 'message')
      return this.#link(
        (await this.#leadIn(record.sender?.context, record)) ?? this.#in(record.brings),
        'context',
        record,
      )
    return (passesOn ? await this.#fromContext(record) : undefined) ?? this.#fromElsewhere(record)
  }

  async #fromContext(call: CallRecord): Promise<Link | undefined> {
    if (this.mark !== undefined) {
      const { marks } = this.read.ledger.history.request(call.request).context(call.context)
      return this.#link(marks.get(this.mark), 'context', call)
    }
    return this.#link((await this.#leadIn(call.context, call)) ?? call.taintedBy, 'context', call)
  }

  /** The untrusted input that brought the lead value into a context. */
  async #leadIn(context: string | undefined, before: EventRecord): Promise<number | undefined> {
    const seen = this.lead === undefined ? [] : await this.sightings.before(before, this.lead, 'skim')
    return seen.find((each) => each.taints && each.context === context)?.event
  }

  async #fromElsewhere(call: CallRecord): Promise<Link | undefined> {
    const { store, ledger } = this.read
    const outcome = store.event(call.seq)?.outcome
    const first = this.#in(outcome?.inherited ?? call.inherited)
    if (first === undefined) return undefined
    if (
      this.mark !== undefined &&
      ledger.history.evidence.callEvidence(call.seq)?.recalled?.[this.mark] === first
    )
      return this.#link(first, 'recall', call)
    // A write that began while the read ran reaches it too.
    const until = outcome ?? call
    const link = this.#link((await this.#writerOfLead(call, until.seq)) ?? first, 'resource', until)
    return link && link.record.seq !== call.seq ? { ...link, passesOn: true } : undefined
  }

  /** A resource remembers only the first write that tainted it, which need not be the one that planted the value. */
  async #writerOfLead({ tenant, reads }: CallRecord, untilSeq: number): Promise<number | undefined> {
    const { lead, read } = this
    if (lead === undefined) return undefined
    const writers = reads.flatMap((key) =>
      read.store.writers(tenant, key, 0, untilSeq).slice(-RECENT_WRITERS),
    )
    for (const { seq } of writers.slice(0, RECENT_WRITERS * 2)) {
      const writer = read.store.event(seq)?.record
      const isTainted = writer?.kind === 'call' && writer.taintedBy !== undefined
      const args = () => read.ledger.history.evidence.callEvidence(seq)?.args
      if (isTainted && (await this.sightings.passageIn(args, lead))) return seq
    }
    return undefined
  }

  /** Tasks of one context need no message to reach each other, but those that were sent show the likely way. */
  #messagesBetween(source: EventRecord, to: EventRecord): MessageRecord[] {
    const messages: MessageRecord[] = []
    let task = to.kind === 'message' ? to.sender?.task : to.task
    for (const { seq } of task === source.task ? [] : recentReceipts(this.read, 'message', to)) {
      if (seq <= source.seq || task === source.task) break
      const message = this.read.store.event(seq)?.record as MessageRecord
      if (message.task !== task || message.sender?.context !== source.context) continue
      messages.push(message)
      task = message.sender.task
    }
    return messages
  }

  #edgeOf({ seq, task }: MessageRecord): Edge {
    const before = receiptAt(this.read, seq - 1)
    return before?.kind === 'token' && before.task === task ? 'delegation' : 'message'
  }

  #in(influence: Influence | undefined): number | undefined {
    return this.mark === undefined ? influence?.untrusted : influence?.marks[this.mark]
  }

  #link(seq: number | undefined, edge: Edge, before: { seq: number }): Link | undefined {
    const record = seq !== undefined && seq < before.seq ? this.read.store.event(seq)?.record : undefined
    return record && { record, edge }
  }
}
