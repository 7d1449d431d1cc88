import { closeSync, existsSync, openSync, statSync } from 'node:fs'
import { brotliDecompressSync } from 'node:zlib'
import Sqlite, { type Database, type Statement } from 'better-sqlite3'
import { clearLeftovers } from './leftovers.js'
import { migrate } from './schema.js'

/** SQLite waits on this thread, so the wait for another program's lock must be short. */
const BUSY_TIMEOUT_MS = 250
/** One large commit would otherwise leave the journal large for as long as the server runs. */
const KEPT_JOURNAL_BYTES = 16 << 20
const INCREMENTAL = 2
const SMALLEST_CHUNK_BYTES = 64

const unpack = (packed: Buffer, size: number) =>
  brotliDecompressSync(packed, { chunkSize: size + SMALLEST_CHUNK_BYTES })

export interface Opening {
  readonly?: boolean
  /** For a trial's store, which no effect rests on and which ends with its process. It is never synced. */
  isScratch?: boolean
}

/** One open database, with its statements prepared once. */
export class Connection {
  readonly database: Database
  readonly format: number
  /** Goes up with each write, kept or not. */
  writeCount = 0
  readonly #statements = new Map<string, Statement>()
  /** Open for as long as the database is, because closing a file gives up all of the process's locks on it. */
  #file: number | undefined

  constructor(file: string, { readonly = false, isScratch = false }: Opening = {}) {
    // SQLite gives its journal the mode of the database, so the database must be owner-only from the start.
    // A file that exists is left alone, since closing it would give up the locks of this process's other connections.
    if (!readonly && file !== ':memory:' && !existsSync(file)) closeSync(openSync(file, 'a', 0o600))
    this.database = new Sqlite(file, { readonly, timeout: BUSY_TIMEOUT_MS })
    try {
      if (isScratch) this.database.pragma('synchronous = OFF')
      this.database.function('unpack', unpack as (...values: unknown[]) => Buffer)
      if (!readonly && this.database.pragma('page_count', { simple: true }) === 0)
        this.database.pragma(`auto_vacuum = ${INCREMENTAL}`)
      // First, so that a store of a newer format is left as it is.
      this.format = migrate(this.database)
      if (readonly) return
      this.database.pragma('journal_mode = WAL')
      this.database.pragma(`journal_size_limit = ${KEPT_JOURNAL_BYTES}`)
      // SQLite then syncs around its checkpoints, and `Syncs` after each commit.
      if (!isScratch) this.database.pragma('synchronous = NORMAL')
      // On macOS a plain sync leaves the data in the drive's cache, where a power cut loses it.
      this.database.pragma('fullfsync = ON')
      // Always on, because any write can leave a copy of a row behind, long before that row is erased.
      this.database.pragma('secure_delete = ON')
      this.#letShrink()
    } catch (error) {
      this.database.close()
      throw error
    }
  }

  /** A file can give pages back only once it has been rewritten with a map of them, which 0.1.0's lack. */
  #letShrink(): void {
    if (this.database.pragma('auto_vacuum', { simple: true }) === INCREMENTAL) return
    try {
      this.database.exec(`PRAGMA auto_vacuum = ${INCREMENTAL}; VACUUM`)
    } catch {
      // A disk with no room for the copy is no reason not to start. The store is as it was, and the next start tries again.
    }
    this.#emptyJournal()
  }

  /** Outside a transaction. False while another program reads or writes. */
  #emptyJournal(): boolean {
    return this.database.pragma('wal_checkpoint(TRUNCATE)', { simple: true }) === 0
  }

  /** Outside a transaction. `busy`: another program reads or writes, and nothing was cleared. */
  clearLeftovers(firstPage: number, pageCount: number): 'more' | 'done' | 'busy' {
    const { database } = this
    if (database.memory) return 'done'
    if (!this.#emptyJournal()) return 'busy'
    this.#file ??= openSync(database.name, 'r+')
    const [file, pageBytes] = [this.#file, database.pragma('page_size', { simple: true }) as number]
    const clear = database.transaction(() => {
      // If another program has written since, its checkpoint could change a page between our read and our write.
      if (statSync(`${database.name}-wal`).size > 0) return 'busy'
      return clearLeftovers(file, pageBytes, firstPage, pageCount) ? 'more' : 'done'
    })
    const progress = clear.immediate()
    // A cached page would bring its leftovers back with its next write.
    database.pragma('shrink_memory')
    return progress
  }

  close(): void {
    this.database.close()
    if (this.#file !== undefined) closeSync(this.#file)
    this.#file = undefined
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
