import Sqlite, { type Statement } from 'better-sqlite3'
import { LRUCache } from 'lru-cache'
import { keysAbove } from '../../contracts/resources.js'
import { type Archive, type CallQuery, eventsOneByOne, shapeOf, type Writer } from '../../history/archive.js'
import type {
  CallRecord,
  Influence,
  MessageRecord,
  OutcomeRecord,
  StoredCall,
  StoredEvent,
} from '../../history/events.js'

const SCHEMA = `
  CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT);
  CREATE TABLE evidence (seq INTEGER PRIMARY KEY, text TEXT, place TEXT);
  CREATE TABLE events (seq INTEGER PRIMARY KEY, request, tenant, principal, time, shape, event);
  CREATE INDEX by_request ON events (request);
  CREATE INDEX by_shape ON events (tenant, shape, principal, time);
  CREATE TABLE writes (tenant, key, seq, request, context);
  CREATE INDEX by_key ON writes (tenant, key, seq);
  PRAGMA journal_mode = OFF;
  BEGIN`

const CACHED_NOTES = 4096
const UNWRITTEN_EVENTS = 256

/** `text` may be fetched only when it is asked for. With a `place` where it can be read again, no copy is kept. */
export interface LoggedEvidence {
  readonly text: string
  readonly place?: string
}

interface Note {
  value: unknown
  isChanged?: true
}

/** The history that a replay has rebuilt. It spills to a temporary file, so a long log needs no more memory. */
export class Scratch implements Archive {
  readonly #database = new Sqlite('').exec(SCHEMA)
  readonly #statements = new Map<string, Statement>()
  readonly #shapes = new Set<string>()
  /** The newest events. Most get their outcome here, and are then written once. */
  readonly #unwritten = new Map<number, StoredEvent>()
  readonly #notes = new LRUCache<string, Note>({
    maxSize: CACHED_NOTES,
    sizeCalculation: () => 1,
    noDisposeOnSet: true,
    dispose: ({ value, isChanged }, key) =>
      isChanged && this.#sql('REPLACE INTO notes VALUES (?, ?)').run(key, JSON.stringify(value)),
  })

  constructor(private readonly evidenceAt?: (place: string) => string | undefined) {}

  #sql(text: string): Statement {
    const statement = this.#statements.get(text) ?? this.#database.prepare(text)
    this.#statements.set(text, statement)
    return statement
  }

  #values<Value>(query: string, ...bound: unknown[]): Value[] {
    return (this.#sql(query).pluck().all(bound) as string[]).map((text) => JSON.parse(text))
  }

  /** Whatever else has to be remembered, under a key. A value is never changed after it is put. */
  get<Value>(...key: (string | number)[]): Value | undefined {
    const id = JSON.stringify(key)
    let note = this.#notes.get(id)
    if (!note) {
      note = { value: this.#values('SELECT value FROM notes WHERE key = ?', id)[0] }
      this.#notes.set(id, note)
    }
    return note.value as Value | undefined
  }

  put(key: (string | number)[], value: unknown): void {
    this.#notes.set(JSON.stringify(key), { value, isChanged: true })
  }

  event(seq: number): StoredEvent | undefined {
    return (
      this.#unwritten.get(seq) ?? this.#values<StoredEvent>('SELECT event FROM events WHERE seq = ?', seq)[0]
    )
  }

  events(seqs: readonly number[]): StoredEvent[] {
    return eventsOneByOne(this, seqs)
  }

  eventsOf(request: string, afterSeq = 0, limit = Number.MAX_SAFE_INTEGER): StoredEvent[] {
    this.#write()
    const query = 'SELECT event FROM events WHERE request = ? AND seq > ? ORDER BY seq LIMIT ?'
    return this.#values(query, request, afterSeq, limit)
  }

  calls({ tenant, principal, sinceTime, wants, limit = Number.MAX_SAFE_INTEGER }: CallQuery): StoredCall[] {
    this.#write()
    const shapes = JSON.stringify([...this.#shapes].filter((shape) => wants(JSON.parse(shape))))
    const whose = principal === undefined ? [] : [principal]
    const query = `SELECT event FROM events INDEXED BY by_shape WHERE tenant = ?
      AND shape IN (SELECT value FROM json_each(?)) ${whose.length > 0 ? 'AND principal = ?' : ''}
      AND time >= ? ORDER BY seq DESC LIMIT ?`
    return this.#values<StoredCall>(query, tenant, shapes, ...whose, sinceTime, limit).reverse()
  }

  evidence(seq: number): string | undefined {
    const row = this.#sql('SELECT text, place FROM evidence WHERE seq = ?').get(seq) as
      | LoggedEvidence
      | undefined
    return row?.place ? this.evidenceAt?.(row.place) : row?.text
  }

  influence(tenant: string, node: string): Influence | undefined {
    return this.get('influence', tenant, node)
  }

  writers(tenant: string, key: string, afterSeq: number, untilSeq: number): Writer[] {
    const between = this.#sql(
      'SELECT request, context, seq FROM writes WHERE tenant = ? AND key >= ? AND key < ? AND seq > ? AND seq <= ?',
    )
    const at = this.#sql(
      'SELECT request, context, seq FROM writes WHERE tenant = ? AND key = ? AND seq > ? AND seq <= ?',
    )
    const writes = [
      ...[key, ...keysAbove(key)].flatMap((each) => at.all(tenant, each, afterSeq, untilSeq)),
      // "0" follows "/", so these are the keys beneath it.
      ...between.all(tenant, `${key}/`, `${key}0`, afterSeq, untilSeq),
    ] as Writer[]
    const bySeq = (first: Writer, second: Writer) => first.seq - second.seq
    return [...new Map(writes.sort(bySeq).map((write) => [write.context, write])).values()].sort(bySeq)
  }

  addEvidence(seq: number, evidence: LoggedEvidence): void {
    const { place = null } = evidence
    this.#sql('INSERT INTO evidence VALUES (?, ?, ?)').run(seq, place ? null : evidence.text, place)
  }

  addEvent(record: CallRecord | MessageRecord): void {
    this.#save({ record } as StoredEvent)
    if (record.kind !== 'call') return
    const { tenant, seq, request, context } = record
    for (const key of record.writes)
      this.#sql('INSERT INTO writes VALUES (?, ?, ?, ?, ?)').run(tenant, key, seq, request, context)
  }

  /** No decision looks at a call that did not happen. */
  addRefusedCall(): void {}

  addOutcome(record: CallRecord, outcome: OutcomeRecord): void {
    this.#save({ record, outcome })
  }

  setInfluence(tenant: string, node: string, influence: Influence): void {
    this.put(['influence', tenant, node], influence)
  }

  close(): void {
    this.#database.close()
  }

  #save(event: StoredEvent): void {
    if (this.#unwritten.set(event.record.seq, event).size >= UNWRITTEN_EVENTS) this.#write()
  }

  #write(): void {
    for (const event of this.#unwritten.values()) {
      const { kind, seq, request, tenant, principal, time } = event.record
      const shape = kind === 'call' ? JSON.stringify(shapeOf(event as StoredCall)) : null
      if (shape) this.#shapes.add(shape)
      const row = [seq, request, tenant, principal, time, shape, JSON.stringify(event)]
      this.#sql('REPLACE INTO events VALUES (?, ?, ?, ?, ?, ?, ?)').run(row)
    }
    this.#unwritten.clear()
  }
}
