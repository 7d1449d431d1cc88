import {
  accessSync,
  closeSync,
  constants,
  copyFileSync,
  existsSync,
  fsyncSync,
  mkdtempSync,
  openSync,
  rmSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, dirname, join } from 'node:path'
import { InterlockError } from '../../base/errors.js'
import type { Evidence } from '../../receipts/chain.js'
import type { LogEntry, LogReader, Position } from '../log-reader.js'
import type { ReceiptQuery, StoredReceipt } from '../store.js'
import { SqliteArchive } from './archive.js'
import { Connection } from './connection.js'
import { lastPosition, queryReceipts } from './receipt-query.js'
import { SqliteSearchIndex } from './search-index.js'
import { syncLog } from './syncs.js'

type EntryRow = [
  seq: number,
  text: string,
  key: string | null,
  signature: string,
  salt: string | null,
  evidence: string | null,
]

/**
 * SQLite must make an index of its journal beside a store, even to read it. So a store in a folder that cannot be
 * written is read from a private copy, unless a server has made that index. Returns the copy's folder.
 */
function copiesIfReadOnly(file: string): string | undefined {
  try {
    if (!existsSync(`${file}-shm`)) accessSync(dirname(file), constants.W_OK)
    return undefined
  } catch {
    const folder = mkdtempSync(join(tmpdir(), 'interlock-store-'))
    for (const each of [file, `${file}-wal`].filter(existsSync))
      copyFileSync(each, join(folder, basename(each)))
    return folder
  }
}

class Unread implements Evidence {
  constructor(
    readonly salt: string,
    private readonly seq: number,
    private readonly archive: SqliteArchive,
  ) {}

  get text(): string {
    return this.archive.evidence(this.seq) as string
  }
}

export class SqliteReader implements LogReader {
  readonly searchIndex: SqliteSearchIndex
  readonly archive: SqliteArchive
  readonly #connection: Connection
  readonly #copies: string | undefined

  constructor(file: string) {
    if (!existsSync(file))
      throw new InterlockError('invalid', `There is no store at ${file}. The first start makes it.`)
    this.#copies = copiesIfReadOnly(file)
    this.#connection = new Connection(this.#copies ? join(this.#copies, basename(file)) : file, {
      readonly: true,
    })
    this.archive = new SqliteArchive(this.#connection)
    this.searchIndex = new SqliteSearchIndex(this.#connection)
  }

  async positions(): Promise<Position[]> {
    const position = lastPosition(this.#connection)
    syncLog(this.#connection.database.name)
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
  *entries(afterSeq: number, results?: 'when-asked'): Iterable<LogEntry> {
    const statement = this.#connection.database.prepare<[number], EntryRow>(
      `SELECT seq, receipts.text, key, signature, salt, ${results ? "iif(kind = 'outcome', NULL, evidence.text)" : 'evidence.text'}
       FROM receipts LEFT JOIN seals USING (seq) LEFT JOIN whole_evidence AS evidence USING (seq) WHERE seq > ? ORDER BY seq`,
    )
    for (const [seq, text, key, signature, salt, evidence] of statement.raw().iterate(afterSeq)) {
      yield {
        seq,
        text,
        seal: key === null ? undefined : { key, signature },
        evidence:
          salt === null
            ? undefined
            : evidence === null
              ? new Unread(salt, seq, this.archive)
              : { salt, text: evidence },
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
      syncLog(this.#connection.database.name)
      fsyncSync(copy)
    } finally {
      closeSync(copy)
    }
  }

  async close(): Promise<void> {
    this.#connection.database.close()
    if (this.#copies) rmSync(this.#copies, { recursive: true })
  }
}
