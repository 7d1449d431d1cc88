import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto'
import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  statfsSync,
  writeFileSync,
} from 'node:fs'
import { basename, dirname, join } from 'node:path'
import Sqlite, { type Database, type Statement } from 'better-sqlite3'
import { withSeparator } from './places.js'

/** A file of this size or more is large, and is kept in pieces. */
export const PIECE_BYTES = 2 ** 20
const FORMAT = 1
const NONCE_BYTES = 12
const TAG_BYTES = 16
/** Past this many entries in memory, they are read from the file again. */
const MAX_CACHED_ENTRIES = 600_000

const SCHEMA = `
  CREATE TABLE versions (
    id INTEGER PRIMARY KEY, folder TEXT NOT NULL, name TEXT NOT NULL, born INTEGER NOT NULL, died INTEGER,
    kind TEXT NOT NULL, mode INTEGER NOT NULL, content INTEGER, isAgents INTEGER NOT NULL,
    size INTEGER NOT NULL, inode REAL NOT NULL, modified REAL NOT NULL, changed REAL NOT NULL);
  CREATE INDEX versions_by_path ON versions (folder, name);
  CREATE INDEX versions_by_birth ON versions (born);
  CREATE INDEX versions_by_death ON versions (died) WHERE died IS NOT NULL;
  CREATE INDEX versions_by_content ON versions (content);
  CREATE INDEX large_versions ON versions (size) WHERE size >= ${PIECE_BYTES};
  CREATE TABLE contents (id INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB UNIQUE);
  CREATE TABLE pieces (content INTEGER NOT NULL, sealed BLOB NOT NULL);
  CREATE INDEX pieces_by_content ON pieces (content);
  CREATE TABLE snapshots (
    call INTEGER PRIMARY KEY, time INTEGER NOT NULL, owner TEXT NOT NULL, roots TEXT NOT NULL,
    before INTEGER NOT NULL, after INTEGER, undoes INTEGER, undoneBy INTEGER);
  CREATE INDEX open_snapshots ON snapshots (call) WHERE after IS NULL;
  PRAGMA user_version = ${FORMAT};`

/** `skipped` need not be kept, and `unkept` could not be. Nothing is known of what either holds. */
export type Kind = 'file' | 'link' | 'folder' | 'skipped' | 'unkept'

export interface State {
  kind: Kind
  mode: number
  /** A file's bytes or a link's target. */
  content: number | null
  size: number
  inode: number
  modified: number
  /** The inode's time of change, which no program can set. Zero when it was too recent to rely on. */
  changed: number
}

/** What a path held from tick `born` until tick `died`. */
export interface Version extends State {
  id: number
  folder: string
  name: string
  born: number
  died: number | null
}

export type Entry = State & { id: number }

/**
 * The file that holds every kept version of every path. A snapshot is only a tick of its clock, so it costs what
 * has changed since the last. Contents are encrypted, so that no search of the disk turns up a kept secret.
 */
export class Vault {
  /** Goes up with each change, so that ticks order all versions and snapshots. */
  tick: number
  readonly #database: Database
  readonly #key: Buffer
  readonly #statements = new Map<string, Statement>()
  readonly #present = new Map<string, Map<string, Entry>>()
  #cachedEntries = 0

  constructor(folder: string) {
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    this.#key = keyIn(join(folder, 'key'))
    const file = join(folder, 'snapshots.db')
    closeSync(openSync(file, 'a', 0o600))
    const database = new Sqlite(file)
    this.#database = database
    const format = database.pragma('user_version', { simple: true })
    if (format !== 0 && format !== FORMAT) throw new Error(`${file} was written by a later Interlock.`)
    database.pragma('auto_vacuum = INCREMENTAL')
    database.pragma('journal_mode = WAL')
    database.pragma('synchronous = FULL')
    // Cheap, since it clears only the pages that are written anyway. Free pages go with `shrink`.
    database.pragma('secure_delete = FAST')
    database.pragma(`journal_size_limit = ${2 ** 24}`)
    if (format === 0) database.transaction(() => database.exec(SCHEMA))()
    // A content with no digest was being copied when the last process ended.
    for (const { id } of this.all<{ id: number }>('SELECT id FROM contents WHERE digest IS NULL'))
      this.dropContent(id)
    this.tick = this.value(
      `SELECT max((SELECT coalesce(max(born), 0) FROM versions),
        (SELECT coalesce(max(died), 0) FROM versions WHERE died IS NOT NULL),
        (SELECT coalesce(max(coalesce(after, before)), 0) FROM snapshots))`,
    )
    this.commit()
  }

  #prepared(sql: string): Statement {
    if (!this.#statements.has(sql)) this.#statements.set(sql, this.#database.prepare(sql))
    return this.#statements.get(sql) as Statement
  }

  all<Row>(sql: string, ...values: unknown[]): Row[] {
    return this.#prepared(sql).all(...values) as Row[]
  }

  value<Value = number>(sql: string, ...values: unknown[]): Value {
    return this.#prepared(sql)
      .pluck()
      .get(...values) as Value
  }

  /** Gives the id of the row that it inserted. Nothing is durable before `commit`. */
  write(sql: string, ...values: unknown[]): number {
    if (!this.#database.inTransaction) this.#prepared('BEGIN').run()
    return Number(this.#prepared(sql).run(...values).lastInsertRowid)
  }

  commit(): void {
    if (this.#database.inTransaction) this.#prepared('COMMIT').run()
  }

  usedBytes(): number {
    const pages = (name: string) => this.value(`PRAGMA ${name}`)
    return (pages('page_count') - pages('freelist_count')) * pages('page_size')
  }

  bytesFreeOnDisk(): number {
    const { bavail, bsize } = statfsSync(this.#database.name)
    return bavail * bsize
  }

  /** Gives freed space back to the disk. */
  shrink(): void {
    this.commit()
    this.#database.exec('PRAGMA incremental_vacuum')
    this.#database.pragma('wal_checkpoint(TRUNCATE)')
  }

  /** What the folder held when it was last seen. */
  entriesIn(folder: string): Map<string, Entry> {
    const cached = this.#present.get(folder)
    if (cached) return cached
    if (this.#cachedEntries > MAX_CACHED_ENTRIES) this.#forgetCache()
    const rows = this.all<Entry & { name: string }>(
      'SELECT id, name, kind, mode, content, size, inode, modified, changed FROM versions WHERE folder = ? AND died IS NULL',
      folder,
    )
    const entries = new Map<string, Entry>(rows.map((row) => [row.name, row]))
    this.#present.set(folder, entries)
    this.#cachedEntries += rows.length + 1
    return entries
  }

  #forgetCache(): void {
    this.#present.clear()
    this.#cachedEntries = 0
  }

  entryAt(path: string): Entry | undefined {
    return this.entriesIn(dirname(path)).get(basename(path))
  }

  /** Records what a name holds now, or that it is gone. */
  note(folder: string, name: string, state: State | undefined, isAgents = false): void {
    const entries = this.entriesIn(folder)
    const last = entries.get(name)
    if (last && state && isSame(last, state)) {
      const { size, inode, modified, changed } = state
      const sql = 'UPDATE versions SET size = ?, inode = ?, modified = ?, changed = ? WHERE id = ?'
      this.write(sql, size, inode, modified, changed, last.id)
      Object.assign(last, state)
      return
    }
    const tick = ++this.tick
    if (last) this.write('UPDATE versions SET died = ? WHERE id = ?', tick, last.id)
    const mayHaveHeld = last && last.kind !== 'file' && last.kind !== 'link'
    if (mayHaveHeld && (!state || state.kind === 'file' || state.kind === 'link'))
      this.#endBelow(join(folder, name), tick)
    if (!state) return void entries.delete(name)
    const { kind, mode, content, size, inode, modified, changed } = state
    const id = this.write(
      'INSERT INTO versions VALUES (NULL, ?, ?, ?, NULL, ?, ?, ?, ?, ?, ?, ?, ?)',
      ...[folder, name, tick, kind, mode, content, Number(isAgents), size, inode, modified, changed],
    )
    entries.set(name, { id, kind, mode, content, size, inode, modified, changed })
    this.#cachedEntries++
  }

  #endBelow(path: string, tick: number): void {
    const below = `died IS NULL AND ${AT_OR_BELOW}`
    const rows = this.all<Version>(`SELECT DISTINCT folder FROM versions WHERE ${below}`, ...rangeOf(path))
    for (const { folder } of rows) this.#present.delete(folder)
    this.write(`UPDATE versions SET died = ? WHERE ${below}`, tick, ...rangeOf(path))
  }

  /** Deletes the versions that the condition selects, and the contents that only they had. */
  dropVersions(condition: string, ...values: unknown[]): void {
    const dropped = this.all<Version>(`SELECT content, died FROM versions WHERE ${condition}`, ...values)
    if (dropped.length === 0) return
    this.write(`DELETE FROM versions WHERE ${condition}`, ...values)
    if (dropped.some(({ died }) => died === null)) this.#forgetCache()
    for (const { content } of dropped) this.dropIfUnused(content)
  }

  dropIfUnused(content: number | null): void {
    if (content !== null && !this.value('SELECT 1 FROM versions WHERE content = ?', content))
      this.dropContent(content)
  }

  dropContent(content: number): void {
    this.write('DELETE FROM pieces WHERE content = ?', content)
    this.write('DELETE FROM contents WHERE id = ?', content)
  }

  contentWith(digest: Buffer): number | undefined {
    return this.value('SELECT id FROM contents WHERE digest = ?', digest)
  }

  /** The content with these bytes, which is added if it is new. */
  contentOf(bytes: Buffer, makeRoom?: () => void): number {
    const digest = createHash('sha256').update(bytes).digest()
    const known = this.contentWith(digest)
    if (known !== undefined) return known
    makeRoom?.()
    const content = this.write('INSERT INTO contents (digest) VALUES (?)', digest)
    this.addPiece(content, bytes)
    return content
  }

  addPiece(content: number, bytes: Buffer): void {
    const nonce = randomBytes(NONCE_BYTES)
    const cipher = createCipheriv('aes-256-gcm', this.#key, nonce)
    const sealed = Buffer.concat([nonce, cipher.update(bytes), cipher.final(), cipher.getAuthTag()])
    this.write('INSERT INTO pieces VALUES (?, ?)', content, sealed)
  }

  /** Throws at a piece that is damaged. */
  *piecesOf(content: number): Generator<Buffer> {
    const sql = 'SELECT rowid FROM pieces WHERE content = ? ORDER BY rowid'
    for (const { rowid } of this.all<{ rowid: number }>(sql, content)) {
      const sealed = this.value<Buffer>('SELECT sealed FROM pieces WHERE rowid = ?', rowid)
      const decipher = createDecipheriv('aes-256-gcm', this.#key, sealed.subarray(0, NONCE_BYTES))
      decipher.setAuthTag(sealed.subarray(-TAG_BYTES))
      yield Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()])
    }
  }

  close(): void {
    this.commit()
    this.#database.close()
  }
}

/** Selects the versions inside a folder, given `rangeOf` it. */
export const AT_OR_BELOW = '(folder = ? OR folder >= ? AND folder < ?)'

export function rangeOf(folder: string): string[] {
  const first = withSeparator(folder)
  return [folder, first, first.slice(0, -1) + String.fromCharCode(first.charCodeAt(first.length - 1) + 1)]
}

export const isSame = (one: State | undefined, other: State | undefined) =>
  one?.kind === other?.kind && one?.mode === other?.mode && one?.content === other?.content

function keyIn(file: string): Buffer {
  if (!existsSync(file)) {
    writeFileSync(`${file}.tmp`, randomBytes(32), { mode: 0o600, flush: true })
    renameSync(`${file}.tmp`, file)
  }
  return readFileSync(file)
}
