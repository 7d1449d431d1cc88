/** What the analysis of a text of SQL finds. No schema is known, so a name may belong to several tables. */
import type { Table } from './database.js'

/** Numbers keep their digits, as text. */
export type Literal = string | boolean | null

/** One mention of a stored table. A table that is joined to itself is two sources. */
export interface Source {
  /** Its place in `Analysis.sources`. */
  index: number
  schema?: string
  name: string
  /** What the policy says of any table of this name. Its labels apply. */
  table?: Table
  /** Whether it is that very table, in the schema that the policy means, so that it can vouch. */
  isDeclared: boolean
  /** The columns that are read. */
  columns: Set<string>
  /** The columns whose values an error message could show. */
  quoted: Set<string>
  /** Whether all its columns are used in a way that does not show their names in the result. */
  hidesNames?: true
  /** Each row that takes part has one of these values in this column. */
  pins: { column: string; values: string[] }[]
  /** Each row that takes part has, in this column, the value of a row of another source that does. */
  joins: { column: string; to: Cell }[]
}

export interface Cell {
  source: Source
  column: string
}

export interface Value {
  /** Every cell that it is made from. */
  from: readonly Cell[]
  /** Set when it is always what one of these cells holds, unchanged. */
  stored?: readonly Cell[]
  /** Set when every row of the cell's source that went into the value holds it. */
  equals?: Cell
  /** Whether that is so for the whole row in which it stands, as it is not for a sub-select or beside a window. */
  namesRow?: boolean
  literal?: Literal
  /** Whether the database chooses it: a default, or the time. */
  isAutomatic?: true
  /** For a concatenation of literals and stored columns: its parts. */
  parts?: readonly Value[]
}

/** A column of a result, or all the columns of a source. The name is undefined when it cannot be told. */
export type Output = { name?: string; value: Value; isUnplaced?: true } | { all: Source; namesRow: boolean }

/** An output that may be any number of columns, or stand elsewhere among them. */
export const unplaced = (value: Value, name?: string): Output => ({ name, value, isUnplaced: true })

/** Whether each output is the one column at its place. */
export const hasPlaces = (outputs: readonly Output[]): outputs is { name?: string; value: Value }[] =>
  outputs.every((output) => 'value' in output && !output.isUnplaced)

export interface Write {
  verb: 'insert' | 'update' | 'delete'
  source: Source
  /** The column is `ALL` when the statement does not name it. */
  cells: { column: string; value: Value }[]
  /** For an insert, the sources of its rows; undefined when functions make them. Otherwise its own source. */
  boundedBy: readonly Source[] | undefined
  /** For an insert: whether `cells` lists each row once. */
  isList?: boolean
}

export interface Analysis {
  /** As SQL has them: `select`, `update`, `create`… */
  verbs: Set<string>
  /** Interlock's verbs for what is neither a query nor a write of rows. */
  does: Set<string>
  sources: Source[]
  writes: Write[]
  /** Tables that a change of schema names, and whether it can put data in them. */
  altered: { name: string; fills: boolean }[]
  /** The columns of each statement that gives rows. */
  results: Output[][]
  /** Why a person must look at it. */
  concerns: Set<string>
  /** Whether it may touch tables that it does not name. */
  reachesAnywhere?: true
}

export const NOTHING: Value = { from: [] }

export function madeFrom(values: readonly Value[]): Value {
  const [first, second] = values.filter(({ from }) => from.length > 0)
  if (!second) return first ? { from: first.from } : NOTHING
  return { from: [...new Set(values.flatMap(({ from }) => from))] }
}

export function cellValue(source: Source, column: string, namesRow: boolean): Value {
  const cell = { source, column }
  return { from: [cell], stored: [cell], equals: namesRow ? cell : undefined, namesRow }
}
