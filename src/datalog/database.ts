import { InterlockError } from '../base/errors.js'
import type { Program } from './program.js'
import { Derivation, Run, type TablePlan, type Tables, tableIn } from './run.js'
import type { Clock, Row, Value } from './syntax.js'
import type { Table } from './table.js'

/** The rows of one history under one program. While it is in `find`, callbacks may use only other databases. */
export class Database<Host extends Clock> {
  readonly #program: Program<Host>['compiled']
  readonly #tables: Tables = new Map()
  #size = 0
  #seeded = false
  /** Inside `tentatively`, the table of each row added. */
  #undo: Table[] | undefined

  constructor(program: Program<Host>) {
    this.#program = program.compiled
  }

  /** The number of base and derived rows held. Facts are not counted: the program holds those. */
  get size(): number {
    return this.#size
  }

  /**
   * Adds a row that is not there yet, and keeps the array. Neither a rule that throws nor the work limit
   * stops a real insert: every later find that reads what was left incomplete throws instead.
   */
  insert(relation: string, row: Row, host: Host): void {
    const base = this.#program.base.get(relation)
    if (base?.arity !== row.length) {
      throw new InterlockError('invalid', `No base relation "${relation}" has ${row.length} columns.`)
    }
    const { plan } = base
    if (!plan) return
    if (!this.#seeded) this.#seed(host)
    const undo = this.#undo
    const derivation = new Derivation(
      new Run(this.#tables, host),
      this.#tables,
      undo ? undefined : this.#fail,
    )
    try {
      derivation.insert(plan, row)
    } catch (error) {
      if (undo) {
        for (const table of derivation.added.splice(0)) table.pop()
        throw error
      }
      for (const fed of plan.feeds) this.#fail(fed, error)
    } finally {
      this.#size += derivation.added.length
    }
    if (undo) for (const table of derivation.added) undo.push(table)
  }

  /** The first row of `goal` that starts with `first` and that `accept` takes. A row may be offered twice. */
  find(goal: string, first: Value, host: Host, accept: (row: Row) => boolean): Row | undefined {
    const query = this.#program.goals.get(goal)
    if (!query) throw new InterlockError('invalid', `"${goal}" is not a goal of this program.`)
    if (!this.#seeded) this.#seed(host)
    let found: Row | undefined
    query([first], new Run(this.#tables, host), (row) => {
      if (accept(row)) found = row
      return found !== undefined
    })
    return found
  }

  /** Runs synchronous `work`, then takes back every row that it inserted or derived. */
  tentatively<T>(work: () => T): T {
    const outer = this.#undo
    const undo: Table[] = []
    this.#undo = undo
    try {
      return work()
    } finally {
      for (const table of undo) table.pop()
      this.#size -= undo.length
      this.#undo = outer
    }
  }

  /** Derives what holds before any insert. That waits for the first use, because it may need the host. */
  #seed(host: Host): void {
    this.#seeded = true
    const { seeds } = this.#program
    const derivation = new Derivation(new Run(this.#tables, host), this.#tables, this.#fail)
    try {
      derivation.seed(seeds)
    } catch (error) {
      for (const { head } of seeds) this.#fail(head, error)
    }
    this.#size += derivation.added.length
  }

  readonly #fail = (plan: TablePlan, error: unknown): void => {
    const incomplete = new Set([plan])
    for (const each of incomplete) {
      tableIn(this.#tables, each).failure ??= { error }
      for (const fed of each.feeds) incomplete.add(fed)
    }
  }
}
