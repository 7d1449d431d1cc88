import { closeSync, existsSync, fsyncSync, openSync } from 'node:fs'
import { InterlockError } from '../../base/errors.js'
import type { LogEntry, LogReader, Position } from '../log-reader.js'
import type { ReceiptQuery, StoredReceipt } from '../store.js'
import { Connection } from './connection.js'
import { lastPosition, queryReceipts } from './receipt-query.js'
import { SqliteSearchIndex } from './search-index.js'

type EntryRow = [
  seq: number,
  text: string,
  key: string | null,
  signature: string,
  salt: string | null,
  evidence: string,
]

export class SqliteReader implements LogReader {
  readonly searchIndex: SqliteSearchIndex
  readonly #connection: Connection

  constructor(file: string) {
    if (!existsSync(file))
      throw new InterlockError('invalid', `There is no store at ${file}. The first start makes it.`)
    this.#connection = new Connection(file, { readonly: true })
    this.searchIndex = new SqliteSearchIndex(this.#connection)
  }

  async positions(): Promise<Position[]> {
    const position = lastPosition(this.#connection)
    return position ? [position] : []
  }

  /** An SQLite store has one chain. */
  async chain(_log: string, afterSeq: number, limit: number): Promise<StoredReceipt[]> {
    const sql = 'SELECT seq, text FROM receipts WHERE seq > ? ORDER BY seq LIMIT ?'
    return this.#connection.all<StoredReceipt>(sql, afterSeq, limit)
  }

  async receipts(query: ReceiptQuery): Promise<StoredReceipt[]> {
    return queryReceipts(this.#connection, query)
  }

  /** Row by row, because one piece of evidence can be megabytes. */
  *entries(afterSeq: number): Iterable<LogEntry> {
    const statement = this.#connection.database.prepare<[number], EntryRow>(
      `SELECT seq, receipts.text, key, signature, salt, evidence.text
       FROM receipts LEFT JOIN seals USING (seq) LEFT JOIN whole_evidence AS evidence USING (seq) WHERE seq > ? ORDER BY seq`,
    )
    for (const [seq, text, key, signature, salt, evidence] of statement.raw().iterate(afterSeq)) {
      yield {
        seq,
        text,
        seal: key === null ? undefined : { key, signature },
        evidence: salt === null ? undefined : { salt, text: evidence },
      }
    }
  }

  async snapshot<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#connection.run('BEGIN')
    try {
      return await work()
    } finally {
      this.#connection.run('ROLLBACK')
    }
  }

  /** Writes the whole store, as it is at one moment, to a new file for its owner only. */
  copyTo(file: string): void {
    const copy = openSync(file, 'wx', 0o600)
    try {
      this.#connection.database.prepare('VACUUM INTO ?').run(file)
      fsyncSync(copy)
    } finally {
      closeSync(copy)
    }
  }

  async close(): Promise<void> {
    this.#connection.database.close()
  }
}
