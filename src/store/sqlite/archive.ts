import { keysAbove } from '../../contracts/resources.js'
import {
  type Archive,
  type CallQuery,
  eventsOneByOne,
  type Shape,
  shapeOf,
  type Writer,
} from '../../history/archive.js'
import type {
  CallRecord,
  Influence,
  MessageRecord,
  OutcomeRecord,
  StoredCall,
  StoredEvent,
} from '../../history/events.js'
import type { Connection } from './connection.js'

interface EventRow {
  record: string
  outcome: string | null
}

const eventOf = ({ record, outcome }: EventRow): StoredEvent => ({
  record: JSON.parse(record),
  outcome: outcome === null ? undefined : JSON.parse(outcome),
})

function shapeText(call: StoredCall): string {
  const { tool, does, labels } = shapeOf(call)
  return JSON.stringify([tool, does, labels])
}

function parseShape(text: string): Shape {
  const [tool, does, labels] = JSON.parse(text)
  return { tool, does, labels }
}

export class SqliteArchive implements Archive {
  constructor(protected readonly connection: Connection) {}

  event(seq: number): StoredEvent | undefined {
    const row = this.connection.get<EventRow>('SELECT record, outcome FROM events WHERE seq = ?', seq)
    return row && eventOf(row)
  }

  events(seqs: readonly number[]): StoredEvent[] {
    return eventsOneByOne(this, seqs)
  }

  eventsOf(request: string, afterSeq = 0, limit = Number.MAX_SAFE_INTEGER): StoredEvent[] {
    const from = (index: string, most: number) =>
      this.connection.all<EventRow>(
        `SELECT record, outcome FROM ${index} AS listed CROSS JOIN events USING (seq)
         WHERE request = ? AND listed.seq > ? AND happened ORDER BY listed.seq LIMIT ?`,
        ...[request, afterSeq, most],
      )
    // The view of both would sort all of a long request for each page.
    const indexed = from('request_index', limit)
    return [...indexed, ...from('unindexed', limit - indexed.length)].map(eventOf)
  }

  calls({ tenant, principal, sinceTime, wants, limit = Infinity }: CallQuery): StoredCall[] {
    const sql = `SELECT record, outcome FROM events WHERE tenant = ? AND shape = ?
      ${principal === undefined ? '' : 'AND principal = ?'} AND time >= ? ORDER BY time DESC, seq DESC LIMIT ?`
    const rest = [...(principal === undefined ? [] : [principal]), sinceTime, limit === Infinity ? -1 : limit]
    return this.#shapes(tenant)
      .filter((shape) => wants(parseShape(shape)))
      .flatMap((shape) => this.connection.all<EventRow>(sql, tenant, shape, ...rest))
      .map((row) => eventOf(row) as StoredCall)
      .sort((first, second) => first.record.seq - second.record.seq)
      .slice(-limit)
  }

  /** Hops from one shape to the next in the index, so the cost does not grow with the number of calls. */
  #shapes(tenant: string): string[] {
    const sql = 'SELECT shape FROM events WHERE tenant = ? AND shape > ? ORDER BY shape LIMIT 1'
    const shapes: string[] = []
    for (;;) {
      const next = this.connection.get<{ shape: string }>(sql, tenant, shapes.at(-1) ?? '')
      if (!next) return shapes
      shapes.push(next.shape)
    }
  }

  runningCalls(): CallRecord[] {
    const sql = `SELECT record FROM events INDEXED BY events_running
      WHERE shape IS NOT NULL AND outcome IS NULL ORDER BY seq`
    return this.connection.all<EventRow>(sql).map(({ record }) => JSON.parse(record))
  }

  evidence(seq: number): string | undefined {
    return this.connection.get<{ text: string }>('SELECT text FROM whole_evidence WHERE seq = ?', seq)?.text
  }

  influence(tenant: string, node: string): Influence | undefined {
    const sql = "SELECT value FROM documents WHERE kind = 'influence' AND id = ?"
    const row = this.connection.get<{ value: string }>(sql, `${tenant}\n${node}`)
    return row && JSON.parse(row.value)
  }

  writers(tenant: string, key: string, afterSeq: number, untilSeq: number): Writer[] {
    // "0" is the character after "/", so the second range is every key beneath this one.
    const sql = `SELECT request, context, max(seq) AS seq FROM (
        SELECT * FROM writes WHERE tenant = :tenant AND key IN (SELECT value FROM json_each(:keys))
          AND seq > :afterSeq AND seq <= :untilSeq
        UNION ALL
        SELECT * FROM writes WHERE tenant = :tenant AND key >= :key || '/' AND key < :key || '0'
          AND seq > :afterSeq AND seq <= :untilSeq
      ) GROUP BY context ORDER BY seq`
    const keys = JSON.stringify([key, ...keysAbove(key)])
    return this.connection.all<Writer>(sql, { tenant, key, keys, afterSeq, untilSeq })
  }

  addEvent(record: CallRecord | MessageRecord): void {
    this.#insert(record, true, record.kind === 'call' ? shapeText({ record }) : null)
    if (record.kind !== 'call') return
    const { tenant, seq, request, context } = record
    for (const key of record.writes) {
      this.connection.write('INSERT INTO writes VALUES (?, ?, ?, ?, ?)', tenant, key, seq, request, context)
    }
  }

  addRefusedCall(record: CallRecord): void {
    this.#insert(record, false, null)
  }

  #insert(record: CallRecord | MessageRecord, happened: boolean, shape: string | null): void {
    const { seq, time, tenant, principal } = record
    const sql = 'INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, NULL, ?)'
    this.connection.write(sql, seq, time, tenant, principal, Number(happened), shape, JSON.stringify(record))
  }

  addOutcome(record: CallRecord, outcome: OutcomeRecord): void {
    this.connection.write('UPDATE events SET outcome = ? WHERE seq = ?', JSON.stringify(outcome), record.seq)
    const shape = outcome.inherited && shapeText({ record, outcome })
    if (shape && shape !== shapeText({ record }))
      this.connection.write('UPDATE events SET shape = ? WHERE seq = ?', shape, record.seq)
  }

  setInfluence(tenant: string, node: string, influence: Influence): void {
    const sql = "INSERT OR REPLACE INTO documents VALUES ('influence', ?, NULL, ?)"
    this.connection.write(sql, `${tenant}\n${node}`, JSON.stringify(influence))
  }
}
