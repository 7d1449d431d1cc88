/** The columns of a statement's result, by the names under which the agent gets them. */
import { keysTouched } from '../resources.js'
import type { RowReading } from '../rows.js'
import { ALL, covers, type SqlTerms } from './database.js'
import { keysRead } from './keys.js'
import { type Cell, cellValue, NOTHING, type Output, type Source, type Value, type Write } from './model.js'

export interface Columns {
  named: ReadonlyMap<string, Value>
  /** The one source that every other column is from. */
  rest?: Source
}

const PLAIN_NAME = /^[a-z_]\w*$/

/** A row is an object, in which a later column takes the place of an earlier one with its name. */
export function columnsOf(outputs: readonly Output[]): Columns {
  const named = new Map<string, Value>()
  const spelt = new Set<string>()
  let rest: Source | undefined
  for (const [at, output] of outputs.entries()) {
    if ('all' in output || output.name === undefined) {
      for (const name of named.keys()) named.set(name, NOTHING)
      rest =
        'all' in output && outputs.slice(0, at).every((each) => 'name' in each && each.name)
          ? output.all
          : undefined
    }
    if ('all' in output) {
      const { all: source, namesRow } = output
      for (const column of source.isDeclared ? (source.table?.known ?? []) : [])
        named.set(column, cellValue(source, column, namesRow))
    } else if (output.name !== undefined) {
      const name = output.name.toLowerCase()
      named.set(name, PLAIN_NAME.test(name) && !spelt.has(name) ? output.value : NOTHING)
      spelt.add(name)
    }
  }
  return { named, rest }
}

/** Only a stored column can vouch: whatever is computed, or written by the same text, it could have made up. */
export function trustIn(
  { named, rest }: Columns,
  writes: readonly Write[],
  terms: SqlTerms,
  tool: string,
): Pick<RowReading, 'trusted' | 'others' | 'plants'> {
  const written = writes.flatMap(({ source, cells }) =>
    cells.map((cell) => ({ table: source.name, ...cell })),
  )
  const isDeclared = ({ source, column }: Cell) =>
    covers(terms.trusted, column) || (source.isDeclared && covers(source.table?.trusted, column))
  const isWritten = ({ source, column }: Cell) =>
    written.some(
      (each) => each.table === source.name && (each.column === column || [each.column, column].includes(ALL)),
    )
  const isTrusted = (cell: Cell) =>
    (cell.column === ALL || PLAIN_NAME.test(cell.column)) && isDeclared(cell) && !isWritten(cell)
  const keysOf = ({ source, column }: Cell) => keysRead(terms.database, source, [column])
  const stored = [...named].map(([field, value]) => [field, value.stored ?? []] as const)
  for (const column of rest ? new Set([ALL, ...terms.trusted]) : [])
    if (!named.has(column)) stored.push([column, [{ source: rest as Source, column }]])
  const trusted = stored
    .filter(([, cells]) => cells.length > 0 && cells.every(isTrusted))
    .map(([field, cells]) => ({ field, keys: keysTouched(tool, 'read', cells.flatMap(keysOf)) }))
  return {
    trusted,
    plants: written.some(({ value }) => !value.from.every(isDeclared)) || undefined,
    others: trusted.some(({ field }) => field === ALL) ? [...named.keys()] : undefined,
  }
}
