import { LRUCache } from 'lru-cache'
import type { Documents } from '../store.js'
import type { Connection } from './connection.js'

const CACHED_PER_KIND = 10_000

interface Entry<Value> {
  value?: Value
  group?: string
}

/** One kind of document. Changes wait in memory, so that a budget drawn on by a whole batch is written once. */
export class SqliteDocuments<Value> implements Documents<Value> {
  readonly #connection: Connection
  readonly #kind: string
  // Bounded by size, because a bound by count allocates all of its room at once, for every kind.
  readonly #cache = new LRUCache<string, Entry<Value>>({ maxSize: CACHED_PER_KIND, sizeCalculation: () => 1 })
  readonly #changed = new Map<string, Entry<Value>>()

  constructor(connection: Connection, kind: string) {
    this.#connection = connection
    this.#kind = kind
  }

  get(id: string): Value | undefined {
    let entry = this.#changed.get(id) ?? this.#cache.get(id)
    if (!entry) {
      const sql = 'SELECT value FROM documents WHERE kind = ? AND id = ?'
      const row = this.#connection.get<{ value: string }>(sql, this.#kind, id)
      entry = { value: row && JSON.parse(row.value) }
      this.#cache.set(id, entry)
    }
    return entry.value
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
    for (const [id, entry] of this.#changed) {
      if (entry.value === undefined) {
        this.#connection.write('DELETE FROM documents WHERE kind = ? AND id = ?', this.#kind, id)
        this.#cache.set(id, entry)
        continue
      }
      this.#connection.write(
        `INSERT INTO documents VALUES (?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET grouping = excluded.grouping, value = excluded.value`,
        this.#kind,
        id,
        entry.group ?? null,
        JSON.stringify(entry.value),
      )
      this.#cache.set(id, entry)
    }
    this.#changed.clear()
  }

  discard(): void {
    this.#changed.clear()
    this.#cache.clear()
  }
}
