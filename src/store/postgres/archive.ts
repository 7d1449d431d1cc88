import { keysAbove, keysOverlap } from '../../contracts/resources.js'
import { type Archive, type CallQuery, shapeOf, type Writer } from '../../history/archive.js'
import type {
  CallRecord,
  Influence,
  MessageRecord,
  OutcomeRecord,
  StoredCall,
  StoredEvent,
} from '../../history/events.js'
import type { Owner } from '../../history/feed.js'
import { joinInfluence } from '../../history/influence.js'
import type { Evidence } from '../../receipts/chain.js'
import { actionOf, type Changes, resourceOf, startOf } from './changes.js'
import { indexable, type Statement } from './connection.js'
import { keyOf } from './locks.js'
import { MAX_CHANGES, type Read, type ReadRow } from './reads.js'

/** The way to the database from synchronous code. */
export interface Access {
  /** Those of the transaction under way. */
  readonly changes: Changes | undefined
  /** The same, to be added to. It throws outside a transaction. */
  write(): Changes
  read(read: Read): ReadRow[]
  query<Row>(statement: Statement): Row[]
}

type EventRow = Pick<ReadRow, 'value' | 'more'>

const EVENTS = 'SELECT record AS value, outcome AS more FROM events'
// Only the receipts have an index by request and order.
const EVENTS_OF = `${EVENTS} JOIN receipts USING (seq)
  WHERE receipts.request = $1 AND seq > $2 AND events.request IS NOT NULL ORDER BY seq LIMIT $3`
// Hops from one shape to the next in the index, so the cost does not grow with the number of calls.
const SHAPES = `WITH RECURSIVE shapes (shape) AS (
    SELECT '' COLLATE "C" UNION ALL
    SELECT (SELECT min(shape) FROM events WHERE tenant = $1 AND shape > shapes.shape) FROM shapes
    WHERE shape IS NOT NULL
  ) SELECT shape FROM shapes WHERE shape > ''`
const callsWhere = (condition: string) => `SELECT found.* FROM unnest($2::text[]) wanted (shape), LATERAL (
  ${EVENTS} WHERE tenant = $1 AND shape = wanted.shape AND time >= $3 ${condition}
  ORDER BY time DESC, seq DESC LIMIT $4) found`
// "0" is the character after "/", so the second range is every key beneath this one.
const WRITERS = `SELECT key, request, context, max(seq) AS seq FROM (
    SELECT * FROM writes WHERE tenant = $1 AND start = ANY ($2::text[]) AND seq > $4 AND seq <= $5
    UNION ALL
    SELECT * FROM writes WHERE tenant = $1 AND start >= $3 || '/' AND start < $3 || '0' AND seq > $4 AND seq <= $5
  ) found GROUP BY key, request, context`

const changedAt = ({ record, outcome }: StoredEvent) => outcome?.seq ?? record.seq
const isCallOf = ({ record }: StoredEvent, { tenant, principal }: Owner) =>
  record.kind === 'call' && record.tenant === tenant && (principal ?? record.principal) === record.principal

/** Every answer is what is committed, with the changes of the transaction under way laid over it. */
export abstract class PostgresArchive implements Archive {
  protected abstract readonly access: Access

  event(seq: number): StoredEvent | undefined {
    const { changes } = this.access
    const changed = changes?.replaced.get(seq) ?? changes?.events.get(seq)?.event
    if (changed) return changed
    const rows = this.access.query<EventRow>({
      name: 'event',
      text: `${EVENTS} WHERE seq = $1`,
      values: [seq],
    })
    return this.#events(rows, ({ record }) => record.seq === seq)[0]
  }

  events(seqs: readonly number[]): StoredEvent[] {
    if (seqs.length === 0) return []
    const wanted = new Set(seqs)
    const text = `${EVENTS} WHERE seq = ANY ($1::bigint[])`
    const rows = this.access.query<EventRow>({ name: 'events', text, values: [seqs] })
    return this.#events(rows, ({ record }) => wanted.has(record.seq))
  }

  eventsOf(request: string, afterSeq = 0, limit = Number.MAX_SAFE_INTEGER): StoredEvent[] {
    const values = [indexable(request), afterSeq, limit]
    const rows = this.access.query<EventRow>({ name: 'events of', text: EVENTS_OF, values })
    return this.#events(rows, ({ record }) => record.request === request && record.seq > afterSeq).slice(
      0,
      limit,
    )
  }

  requestSince(request: string, seq: number): StoredEvent[] | undefined {
    const rows = this.access.read({ what: 'request', name: indexable(request), seq })
    if (rows.length > MAX_CHANGES) return undefined
    return this.#events(rows, (event) => event.record.request === request && changedAt(event) > seq)
  }

  callsSince(owner: Owner, seq: number): StoredCall[] | undefined {
    const rows = this.access.read(
      owner.principal === undefined
        ? { what: 'tenant', name: indexable(owner.tenant), seq }
        : { what: 'principal', name: keyOf(owner), seq },
    )
    if (rows.length > MAX_CHANGES) return undefined
    return this.#events(rows, (event) => isCallOf(event, owner) && changedAt(event) > seq) as StoredCall[]
  }

  calls(query: CallQuery): StoredCall[] {
    const { principal, sinceTime, wants, limit = Infinity } = query
    const tenant = indexable(query.tenant)
    const shapes = this.access
      .query<{ shape: string }>({ name: 'shapes', text: SHAPES, values: [tenant] })
      .map(({ shape }) => shape)
      .filter((shape) => wants(JSON.parse(shape)))
    const values = [tenant, shapes, Math.max(0, Math.ceil(sinceTime)), limit === Infinity ? null : limit]
    const rows = this.access.query<EventRow>(
      principal === undefined
        ? { name: 'tenant calls', text: callsWhere(''), values }
        : { name: 'calls', text: callsWhere('AND owner = $5'), values: [...values, keyOf(query)] },
    )
    const isWanted = (event: StoredEvent) =>
      isCallOf(event, query) && event.record.time >= sinceTime && wants(shapeOf(event as StoredCall))
    return this.#events(rows, isWanted).slice(-limit) as StoredCall[]
  }

  runningCalls(): CallRecord[] {
    return this.#running(this.access.query({ text: `${EVENTS} WHERE node IS NOT NULL` }))
  }

  running(owner: Owner, action?: string): CallRecord[] {
    return this.#running(this.access.read({ what: 'running', name: actionOf(owner, action) })).filter(
      (record) => isCallOf({ record }, owner) && (action ?? record.action) === record.action,
    )
  }

  nodeRunning(call: number): string | undefined {
    const text = 'SELECT node FROM events WHERE seq = $1 AND node IS NOT NULL'
    return this.access.query<{ node: string }>({ name: 'node', text, values: [call] })[0]?.node
  }

  #running(rows: EventRow[]): CallRecord[] {
    const running = this.#events(rows, ({ record, outcome }) => record.kind === 'call' && !outcome)
    return running.map(({ record }) => record as CallRecord)
  }

  #events(rows: readonly EventRow[], isWanted: (event: StoredEvent) => boolean): StoredEvent[] {
    const { changes } = this.access
    const events = new Map<number, StoredEvent>()
    for (const { value, more } of rows) {
      const event = { record: JSON.parse(value), outcome: more === null ? undefined : JSON.parse(more) }
      events.set(event.record.seq, event)
    }
    for (const [seq, { event, happened }] of changes?.events ?? []) if (happened) events.set(seq, event)
    return Array.from(events, ([seq, event]) => changes?.replaced.get(seq) ?? event)
      .filter(isWanted)
      .sort((first, second) => first.record.seq - second.record.seq)
  }

  evidence(seq: number): string | undefined {
    return this.saltedEvidence(seq)?.text
  }

  saltedEvidence(seq: number): Evidence | undefined {
    const { changes } = this.access
    if (changes?.erased.has(seq)) return undefined
    if (changes?.receipts.has(seq)) return changes.receipts.get(seq)?.evidence
    const text = 'SELECT salt, text FROM evidence WHERE seq = $1'
    return this.access.query<Evidence>({ name: 'evidence', text, values: [seq] })[0]
  }

  influence(tenant: string, node: string): Influence | undefined {
    const name = resourceOf(tenant, node)
    return (
      this.access.changes?.influence.get(name) ??
      this.access
        .read({ what: 'influence', name })
        .sort((first, second) => Number(first.more) - Number(second.more))
        .reduce<Influence | undefined>((all, { value }) => joinInfluence(all, JSON.parse(value)), undefined)
    )
  }

  writers(tenant: string, key: string, afterSeq: number, untilSeq: number): Writer[] {
    const starts = [...new Set([key, `${key}/`, ...keysAbove(key)].map(startOf))]
    const values = [indexable(tenant), starts, startOf(key), afterSeq, untilSeq]
    const committed = this.access
      .query<Writer & { key: string }>({ name: 'writers', text: WRITERS, values })
      .map(({ seq, key, request, context }) => ({
        ...{ seq, key: JSON.parse(key) },
        ...{ request: JSON.parse(request), context: JSON.parse(context) },
      }))
    const own = (this.access.changes?.writes ?? []).filter(
      (write) => write.tenant === tenant && write.seq > afterSeq && write.seq <= untilSeq,
    )
    const bySeq = (first: Writer, second: Writer) => first.seq - second.seq
    const writes = [...committed, ...own].filter((write) => keysOverlap(write.key, key)).sort(bySeq)
    const last = new Map(writes.map(({ request, context, seq }) => [context, { request, context, seq }]))
    return [...last.values()].sort(bySeq)
  }

  addEvent(record: CallRecord | MessageRecord): void {
    const { events, writes } = this.access.write()
    const { tenant, seq, request, context } = record
    events.set(seq, { event: { record } as StoredEvent, happened: true })
    if (record.kind === 'call')
      for (const key of record.writes) writes.push({ tenant, key, seq, request, context })
  }

  addRefusedCall(record: CallRecord): void {
    this.access.write().events.set(record.seq, { event: { record }, happened: false })
  }

  addOutcome(record: CallRecord, outcome: OutcomeRecord): void {
    this.access.write().events.set(record.seq, { event: { record, outcome }, happened: true })
  }

  setInfluence(tenant: string, node: string, influence: Influence): void {
    this.access.write().influence.set(resourceOf(tenant, node), influence)
  }

  eraseEvidence(seq: number): void {
    const { erased, receipts } = this.access.write()
    erased.add(seq)
    delete receipts.get(seq)?.evidence
  }

  replaceEvent(event: StoredEvent): void {
    this.access.write().replaced.set(event.record.seq, event)
  }
}
