import { setImmediate as nextTurn } from 'node:timers/promises'
import {
  columnsFor,
  type Posting,
  type Range,
  type Row,
  type RowQuery,
  SEGMENT_COLUMNS,
  type SearchIndex,
  type Segment,
} from '../search/index.js'
import type { Connection } from './connection.js'
import { selectReceipts } from './receipt-query.js'

/** SQLite reads on the thread of the calls, so a filter with no index passes over only this much at a time. */
const SCANNED_RECEIPTS = 2048

export class SqliteSearchIndex implements SearchIndex {
  /** `durableSeq` bounds what is shown while the connection has a transaction open. */
  constructor(
    private readonly connection: Connection,
    private readonly durableSeq = () => Number.MAX_SAFE_INTEGER - 1,
  ) {}

  async settledSeq(): Promise<number> {
    return Math.min(this.#greatest('seq', 'receipts'), this.durableSeq())
  }

  async indexedSeq(): Promise<number> {
    return this.connection.format === 1 ? 0 : this.#greatest('last_seq', 'search_segments')
  }

  #greatest(column: string, table: string): number {
    return this.connection.get<{ seq: number | null }>(`SELECT max(${column}) AS seq FROM ${table}`)?.seq ?? 0
  }

  async rows(query: RowQuery): Promise<Row[]> {
    const what = `${columnsFor(query)} FROM receipts`
    let { afterSeq, beforeSeq } = query
    beforeSeq = Math.min(beforeSeq, (await this.settledSeq()) + 1)
    if (query.seqs) return selectReceipts(this.connection, what, { ...query, beforeSeq })
    const rows: Row[] = []
    const filter = { ...query, request: undefined, scannedRequest: query.request }
    for (; ; await nextTurn()) {
      const span = query.newestFirst
        ? { afterSeq: Math.max(afterSeq, beforeSeq - SCANNED_RECEIPTS - 1), beforeSeq }
        : { afterSeq, beforeSeq: Math.min(beforeSeq, afterSeq + SCANNED_RECEIPTS + 1) }
      rows.push(
        ...selectReceipts<Row>(this.connection, what, {
          ...filter,
          ...span,
          limit: query.limit - rows.length,
        }),
      )
      if (query.newestFirst) beforeSeq = span.afterSeq + 1
      else afterSeq = span.beforeSeq - 1
      if (rows.length === query.limit || beforeSeq - afterSeq <= 1) return rows
    }
  }

  async segments({ afterSeq, beforeSeq, newestFirst }: Range, limit: number): Promise<Segment[]> {
    const sql = `SELECT ${SEGMENT_COLUMNS} FROM search_segments WHERE last_seq > ? AND after_seq + 1 < ?
      ORDER BY last_seq ${newestFirst ? 'DESC' : ''} LIMIT ?`
    return this.connection.all(sql, afterSeq, beforeSeq, limit)
  }

  async postings(segments: readonly number[], digests: readonly string[]): Promise<Posting[]> {
    const sql = `SELECT * FROM search_postings
      WHERE segment IN (SELECT value FROM json_each(?)) AND digest IN (SELECT value FROM json_each(?))`
    return this.connection.all(sql, JSON.stringify(segments), JSON.stringify(digests))
  }

  /** Runs inside a transaction. */
  add({ afterSeq, lastSeq, firstTime, lastTime }: Segment, postings: string): true {
    const { connection } = this
    connection.write(
      'INSERT INTO search_segments VALUES (?, ?, ?, ?)',
      lastSeq,
      afterSeq,
      firstTime,
      lastTime,
    )
    const sql = 'INSERT INTO search_postings SELECT ?, key, value FROM json_each(?) ORDER BY key'
    connection.write(sql, lastSeq, postings)
    return true
  }
}
