import { InterlockError } from '../base/errors.js'
import { type Clock, type Row, Undecided, type Value } from './syntax.js'
import { type Layout, NO_ROW, Table } from './table.js'

const MAX_STEPS = 4_000_000
const FIRST_COLUMN = [0]

/** Takes a row, and returns true to hear of no more. */
export type Emit = (row: Row) => boolean

/** Emits the rows that follow from `given`, and returns true if it was told to stop. */
export type Query<Host extends Clock = Clock> = (
  given: readonly (Value | undefined)[],
  run: Run<Host>,
  emit: Emit,
) => boolean

/** Derives rows of `head` from one new row, or from none if it is a seed. */
export interface Trigger {
  head: TablePlan
  query: Query
}

/** Triggers, sorted by the constants that a row must hold to set them off. */
export interface Dispatch {
  triggers: Trigger[]
  branches: { column: number; byValue: Map<Value | undefined, Dispatch> }[]
  detours: Detour[]
}

/** Triggers, sorted by the constants of another table's rows that have the same first column. */
interface Detour {
  plan: TablePlan
  /** The number of that table's index on its first column. */
  which: number
  dispatch: Dispatch
  triggers: Trigger[]
}

export interface TablePlan extends Layout {
  name: string
  dispatch: Dispatch
  /** The tables that its rows lead to. */
  feeds: Set<TablePlan>
  /** The rows of a relation that has only facts. */
  shared: Table | undefined
  /** What starts the recursion of a relation that is recomputed in each find. */
  seeds: readonly Trigger[] | undefined
}

export type Tables = Map<TablePlan, Table<TablePlan>>

export function tableIn(tables: Tables, plan: TablePlan): Table<TablePlan> {
  let table = tables.get(plan)
  if (!table) {
    table = new Table(plan)
    tables.set(plan, table)
  }
  return table
}

interface Search {
  doubt?: Undecided
}

/** The state of one find or insert. */
export class Run<Host extends Clock = Clock> {
  #steps = 0
  #recomputed: { tables: Tables; started: Set<readonly Trigger[]> } | undefined
  /** Set while all that matters is whether one row can be found. */
  #search: Search | undefined

  constructor(
    readonly tables: Tables,
    readonly host: Host,
  ) {}

  get exhausted(): boolean {
    return this.#steps > MAX_STEPS
  }

  step(): void {
    if (++this.#steps > MAX_STEPS) {
      throw new InterlockError('too-large', `The rules need more than ${MAX_STEPS} steps to evaluate.`)
    }
  }

  /** A row that is found settles it, whatever was undecided about others. Without one, a doubt is thrown. */
  exists(finds: () => boolean): boolean {
    const search: Search = {}
    const isFound = this.#within(search, finds)
    if (!isFound && search.doubt) throw search.doubt
    return isFound
  }

  /** For work that needs every row, so that none may be passed over. */
  exhaustively(work: () => void): void {
    this.#within(undefined, work)
  }

  /** Throws a test's error, unless the search can go on to another row. */
  passOver(error: unknown): void {
    if (!this.#search || !(error instanceof Undecided)) throw error
    this.#search.doubt = error
  }

  #within<Result>(search: Search | undefined, work: () => Result): Result {
    const outer = this.#search
    this.#search = search
    try {
      return work()
    } finally {
      this.#search = outer
    }
  }

  read(plan: TablePlan): Table | undefined {
    if (plan.seeds) return this.#recompute(plan.seeds).get(plan)
    this.host.onRead?.(plan.name)
    const table = plan.shared ?? this.tables.get(plan)
    if (table?.failure) throw table.failure.error
    return table
  }

  #recompute(seeds: readonly Trigger[]): Tables {
    this.#recomputed ??= { tables: new Map(), started: new Set() }
    const { tables, started } = this.#recomputed
    if (!started.has(seeds)) {
      started.add(seeds)
      this.exhaustively(() => new Derivation(this, tables, undefined).seed(seeds))
    }
    return tables
  }
}

/** Adds rows and all that follows from them, joining each new row once with what is there. */
export class Derivation {
  /** For each row added, its table. */
  readonly added: Table<TablePlan>[] = []
  readonly #rows: Row[] = []

  /** With `onFailure`, a rule that throws is reported there and the other rules go on. */
  constructor(
    readonly run: Run,
    readonly tables: Tables,
    readonly onFailure: ((plan: TablePlan, error: unknown) => void) | undefined,
  ) {}

  seed(seeds: readonly Trigger[]): void {
    for (const seed of seeds) this.#fire(seed, [])
    this.#settle()
  }

  insert(plan: TablePlan, row: Row): void {
    this.#add(tableIn(this.tables, plan), row)
    this.#settle()
  }

  #add(table: Table<TablePlan>, row: Row): void {
    table.push(row, this.run.host.now)
    this.added.push(table)
    this.#rows.push(row)
  }

  #settle(): void {
    let position = 0
    for (const table of this.added) {
      const row = this.#rows[position++] as Row
      this.#dispatch(table.layout.dispatch, row, row)
    }
  }

  /** Runs on `row` the triggers whose constants `key` holds. */
  #dispatch({ triggers, branches, detours }: Dispatch, key: Row, row: Row): void {
    for (const trigger of triggers) this.#fire(trigger, row)
    for (const { column, byValue } of branches) {
      const branch = byValue.get(key[column])
      if (branch) this.#dispatch(branch, key, row)
    }
    for (const detour of detours) this.#detour(detour, row)
  }

  #detour({ plan, which, dispatch, triggers }: Detour, row: Row): void {
    const index = this.tables.get(plan)?.indexes[which]
    if (!index) return
    let at = index.newest(row, FIRST_COLUMN)
    for (let left = triggers.length; left > 0 && at !== NO_ROW; left--, at = index.before(at)) {
      this.#dispatch(dispatch, index.rows[at] as Row, row)
    }
    // With more rows than triggers, it is the triggers that are quicker to go through.
    if (at !== NO_ROW) for (const trigger of triggers) this.#fire(trigger, row)
  }

  #fire({ head, query }: Trigger, row: Row): void {
    if (this.tables.get(head)?.failure) return
    try {
      query(row, this.run, (derived) => {
        const table = tableIn(this.tables, head)
        if (!table.has(derived)) this.#add(table, derived)
        return false
      })
    } catch (error) {
      if (!this.onFailure || this.run.exhausted) throw error
      this.onFailure(head, error)
    }
  }
}
