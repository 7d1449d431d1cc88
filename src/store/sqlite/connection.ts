import { closeSync, openSync } from 'node:fs'
import Sqlite, { type Database, type Statement } from 'better-sqlite3'
import { migrate } from './schema.js'

/** SQLite waits on this thread, so the wait for another program's lock must be short. */
const BUSY_TIMEOUT_MS = 250

/** One open database, with its statements prepared once. */
export class Connection {
  readonly database: Database
  readonly format: number
  /** Goes up with each write, kept or not. */
  writeCount = 0
  readonly #statements = new Map<string, Statement>()

  constructor(file: string, { readonly = false } = {}) {
    // SQLite gives its journal the mode of the database, so the database must be owner-only from the start.
    if (!readonly && file !== ':memory:') closeSync(openSync(file, 'a', 0o600))
    this.database = new Sqlite(file, { readonly, timeout: BUSY_TIMEOUT_MS })
    try {
      // First, so that a store of a newer format is left as it is.
      this.format = migrate(this.database)
      if (readonly) return
      this.database.pragma('journal_mode = WAL')
      this.database.pragma('synchronous = FULL')
      // On macOS a plain sync leaves the data in the drive's cache, where a power cut loses it.
      this.database.pragma('fullfsync = ON')
      // Always on, because any write can leave a copy of a row behind, long before that row is erased.
      this.database.pragma('secure_delete = ON')
    } catch (error) {
      this.database.close()
      throw error
    }
  }

  #prepared(sql: string): Statement {
    let statement = this.#statements.get(sql)
    if (!statement) {
      statement = this.database.prepare(sql)
      this.#statements.set(sql, statement)
    }
    return statement
  }

  get<Row>(sql: string, ...values: unknown[]): Row | undefined {
    return this.#prepared(sql).get(...values) as Row | undefined
  }

  all<Row>(sql: string, ...values: unknown[]): Row[] {
    return this.#prepared(sql).all(...values) as Row[]
  }

  /** For statements that begin or end a transaction. */
  run(sql: string): void {
    this.#prepared(sql).run()
  }

  write(sql: string, ...values: unknown[]): void {
    this.noteWrite()
    this.#prepared(sql).run(...values)
  }

  noteWrite(): void {
    // After some errors SQLite rolls back by itself. A write must then fail, and not commit alone.
    if (!this.database.inTransaction) throw new Error('The store was written outside a transaction.')
    this.writeCount++
  }
}
