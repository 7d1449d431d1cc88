import type { Row, Value } from './syntax.js'

export const NO_ROW = -1

/** A position stands in for a whole branch until a second key arrives, which saves a map for most rows. */
type Branch = Map<Value | undefined, Branch | number>

/** Finds the rows that agree on some columns, newest first. Each row links to the one before it with its key. */
export class Index {
  readonly #root: Branch = new Map()
  readonly #earlier: number[] = []

  constructor(
    readonly columns: readonly number[],
    readonly rows: readonly Row[],
  ) {}

  /** The position of the newest row whose key is `values` read at `places`. */
  newest(values: Row, places: readonly number[]): number {
    if (places.length === 0) return this.rows.length - 1
    let branch = this.#root
    for (let level = 0; ; level++) {
      const node = branch.get(values[places[level] as number])
      if (node === undefined) return NO_ROW
      if (typeof node === 'number') return this.#agrees(node, values, places, level + 1) ? node : NO_ROW
      branch = node
    }
  }

  before(position: number): number {
    return this.columns.length === 0 ? position - 1 : (this.#earlier[position] as number)
  }

  /** Takes in the table's last row. */
  push(row: Row): void {
    const { columns } = this
    let branch = this.#root
    for (let level = 0; level < columns.length; level++) {
      const key = row[columns[level] as number]
      const node = branch.get(key)
      if (typeof node === 'object') {
        branch = node
      } else if (node === undefined || this.#agrees(node, row, columns, level + 1)) {
        branch.set(key, this.#earlier.length)
        this.#earlier.push(node ?? NO_ROW)
        return
      } else {
        const split: Branch = new Map().set(this.rows[node]?.[columns[level + 1] as number], node)
        branch.set(key, split)
        branch = split
      }
    }
  }

  pop(row: Row): void {
    const earlier = this.#earlier.pop()
    if (earlier !== undefined) this.#restore(this.#root, 0, row, earlier)
  }

  #restore(branch: Branch, level: number, row: Row, earlier: number): void {
    const key = row[this.columns[level] as number]
    const node = branch.get(key)
    if (typeof node === 'object') {
      this.#restore(node, level + 1, row, earlier)
      if (node.size === 0) branch.delete(key)
    } else if (earlier === NO_ROW) branch.delete(key)
    else branch.set(key, earlier)
  }

  #agrees(position: number, values: Row, places: readonly number[], from: number): boolean {
    for (let level = from; level < places.length; level++) {
      const stored = (this.rows[position] as Row)[this.columns[level] as number]
      if (stored !== values[places[level] as number]) return false
    }
    return true
  }
}

export interface Layout {
  /** The columns of each index. For a table that `has` is asked of, the first covers them all. */
  indexes: number[][]
  /** Whether a window reads it. */
  stamped: boolean
}

/** Has tables with this layout keep an index on `columns`, and returns its number. */
export function indexOn({ indexes }: Layout, columns: number[]): number {
  const existing = indexes.findIndex((other) => other.join() === columns.join())
  return existing >= 0 ? existing : indexes.push(columns) - 1
}

/** Rows in the order of their arrival. */
export class Table<L extends Layout = Layout> {
  readonly rows: Row[] = []
  readonly indexes: Index[]
  /** When each row arrived. They never fall, so a scan can stop at the first that is too old. */
  readonly stamps: number[] | undefined
  /** Set when rows may be missing. */
  failure: { error: unknown } | undefined

  constructor(readonly layout: L) {
    this.indexes = layout.indexes.map((columns) => new Index(columns, this.rows))
    this.stamps = layout.stamped ? [] : undefined
  }

  has(row: Row): boolean {
    const whole = this.indexes[0] as Index
    return whole.newest(row, whole.columns) !== NO_ROW
  }

  push(row: Row, now: number): void {
    this.rows.push(row)
    this.stamps?.push(Math.max(now, this.stamps.at(-1) ?? now))
    for (const index of this.indexes) index.push(row)
  }

  pop(): void {
    const row = this.rows.pop() as Row
    this.stamps?.pop()
    for (const index of this.indexes) index.pop(row)
  }
}

/** Tells new rows from repeats. Most uses see one row, and then it builds nothing. */
export class SeenRows {
  #first: Row | undefined
  #table: Table | undefined

  isNew(row: Row): boolean {
    if (!this.#first) {
      this.#first = row
      return true
    }
    if (!this.#table) {
      this.#table = new Table({ indexes: [[...row.keys()]], stamped: false })
      this.#table.push(this.#first, 0)
    }
    if (this.#table.has(row)) return false
    this.#table.push(row, 0)
    return true
  }
}
