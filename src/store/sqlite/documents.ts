import { LRUCache } from 'lru-cache'
import type { Documents } from '../store.js'
import type { Connection } from './connection.js'

/** A document counts once, and once more for each `CHARS_PER_UNIT` of its text. */
const CACHED_PER_KIND = 10_000
const CHARS_PER_UNIT = 512
const FEW_IDS = 1000

interface Entry<Value> {
  value?: Value
  group?: string
}

/** One kind of document. Changes wait in memory, so that a budget drawn on by a whole batch is written once. */
export class SqliteDocuments<Value> implements Documents<Value> {
  readonly #connection: Connection
  readonly #kind: string
  // Bounded by size, because a bound by count allocates all of its room at once, for every kind.
  readonly #cache = new LRUCache<string, Entry<Value>>({ maxSize: CACHED_PER_KIND })
  readonly #changed = new Map<string, Entry<Value>>()
  /** Every call asks for holds and attempts that do not exist, and a small kind can say so from memory. */
  #storedIds: Set<string> | 'many' | undefined

  constructor(connection: Connection, kind: string) {
    this.#connection = connection
    this.#kind = kind
  }

  get(id: string): Value | undefined {
    let entry = this.#changed.get(id)
    if (!entry && !this.#mayBeStored(id)) return undefined
    entry ??= this.#cache.get(id)
    if (!entry) {
      const sql = 'SELECT value FROM documents WHERE kind = ? AND id = ?'
      const row = this.#connection.get<{ value: string }>(sql, this.#kind, id)
      entry = { value: row && JSON.parse(row.value) }
      this.#keep(id, entry, row?.value)
    }
    return entry.value
  }

  #keep(id: string, entry: Entry<Value>, text = ''): void {
    this.#cache.set(id, entry, { size: 1 + Math.floor(text.length / CHARS_PER_UNIT) })
  }

  #mayBeStored(id: string): boolean {
    if (!this.#storedIds) {
      const sql = 'SELECT id FROM documents WHERE kind = ? LIMIT ?'
      const rows = this.#connection.all<{ id: string }>(sql, this.#kind, FEW_IDS + 1)
      this.#storedIds = rows.length > FEW_IDS ? 'many' : new Set(rows.map((row) => row.id))
    }
    // SQLite keeps UTF-8, so an id with half a surrogate pair comes back spelt otherwise.
    return this.#storedIds === 'many' || this.#storedIds.has(id) || !id.isWellFormed()
  }

  put(id: string, value: Value, group?: string): void {
    this.#connection.noteWrite()
    this.#changed.set(id, { value, group })
  }

  remove(id: string): void {
    this.#connection.noteWrite()
    this.#changed.set(id, {})
  }

  list(group: string): Value[] {
    this.flush()
    const sql = 'SELECT value FROM documents WHERE kind = ? AND grouping = ? ORDER BY id'
    return this.#connection
      .all<{ value: string }>(sql, this.#kind, group)
      .map(({ value }) => JSON.parse(value))
  }

  flush(): void {
    if (this.#changed.size === 0) return
    const ids = this.#storedIds === 'many' ? undefined : this.#storedIds
    for (const [id, entry] of this.#changed) {
      if (entry.value === undefined) {
        ids?.delete(id)
        this.#connection.write('DELETE FROM documents WHERE kind = ? AND id = ?', this.#kind, id)
        this.#cache.delete(id)
        continue
      }
      ids?.add(id)
      const text = JSON.stringify(entry.value)
      this.#connection.write(
        `INSERT INTO documents VALUES (?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET grouping = excluded.grouping, value = excluded.value`,
        this.#kind,
        id,
        entry.group ?? null,
        text,
      )
      this.#keep(id, entry, text)
    }
    if (ids && ids.size > FEW_IDS) this.#storedIds = 'many'
    this.#changed.clear()
  }

  discard(): void {
    this.#changed.clear()
    this.#cache.clear()
    this.#storedIds = undefined
  }
}
