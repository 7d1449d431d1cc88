import Sqlite, { type Statement } from 'better-sqlite3'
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
  CREATE TABLE evidence (seq INTEGER PRIMARY KEY, text TEXT);
  CREATE TABLE events (seq INTEGER PRIMARY KEY, request, tenant, principal, time, shape, event);
  CREATE INDEX by_request ON events (request);
  CREATE INDEX by_shape ON events (tenant, shape, principal, time);
  CREATE TABLE writes (tenant, key, seq, request, context);
  CREATE INDEX by_key ON writes (tenant, key, seq);
  PRAGMA journal_mode = OFF;
  BEGIN`

/** The history that a replay has rebuilt. It spills to a temporary file, so a long log needs no more memory. */
export class Scratch implements Archive {
  readonly #database = new Sqlite('').exec(SCHEMA)
  readonly #statements = new Map<string, Statement>()
  readonly #shapes = new Set<string>()

  #sql(text: string): Statement {
    const statement = this.#statements.get(text) ?? this.#database.prepare(text)
    this.#statements.set(text, statement)
    return statement
  }

  #values<Value>(query: string, ...bound: unknown[]): Value[] {
    return (this.#sql(query).pluck().all(bound) as string[]).map((text) => JSON.parse(text))
  }

  /** Whatever else has to be remembered, under a key. */
  get<Value>(...key: (string | number)[]): Value | undefined {
    return this.#values<Value>('SELECT value FROM notes WHERE key = ?', JSON.stringify(key))[0]
  }

  put(key: (string | number)[], value: unknown): void {
    this.#sql('REPLACE INTO notes VALUES (?, ?)').run(JSON.stringify(key), JSON.stringify(value))
  }

  event(seq: number): StoredEvent | undefined {
    return this.#values<StoredEvent>('SELECT event FROM events WHERE seq = ?', seq)[0]
  }

  events(seqs: readonly number[]): StoredEvent[] {
    return eventsOneByOne(this, seqs)
  }

  eventsOf(request: string, afterSeq = 0, limit = Number.MAX_SAFE_INTEGER): StoredEvent[] {
    const query = 'SELECT event FROM events WHERE request = ? AND seq > ? ORDER BY seq LIMIT ?'
    return this.#values(query, request, afterSeq, limit)
  }

  calls({ tenant, principal, sinceTime, wants, limit = Number.MAX_SAFE_INTEGER }: CallQuery): StoredCall[] {
    const shapes = JSON.stringify([...this.#shapes].filter((shape) => wants(JSON.parse(shape))))
    const whose = principal === undefined ? [] : [principal]
    const query = `SELECT event FROM events INDEXED BY by_shape WHERE tenant = ?
      AND shape IN (SELECT value FROM json_each(?)) ${whose.length > 0 ? 'AND principal = ?' : ''}
      AND time >= ? ORDER BY seq DESC LIMIT ?`
    return this.#values<StoredCall>(query, tenant, shapes, ...whose, sinceTime, limit).reverse()
  }

  evidence(seq: number): string | undefined {
    return this.#sql('SELECT text FROM evidence WHERE seq = ?').pluck().get(seq) as string | undefined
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

  addEvidence(seq: number, text: string): void {
    this.#sql('INSERT INTO evidence VALUES (?, ?)').run(seq, text)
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
    const { kind, seq, request, tenant, principal, time } = event.record
    const shape = kind === 'call' ? JSON.stringify(shapeOf(event as StoredCall)) : null
    if (shape) this.#shapes.add(shape)
    const row = [seq, request, tenant, principal, time, shape, JSON.stringify(event)]
    this.#sql('REPLACE INTO events VALUES (?, ?, ?, ?, ?, ?, ?)').run(row)
  }
}
