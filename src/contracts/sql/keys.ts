/**
 * Resource keys for cells. Keys nest in one direction only, so a write is filed twice: under its column, for reads
 * that name columns, and under its row, for reads of `*`. `#` stands for a row that the statement does not name.
 */
import { resourceKey } from '../resource-key.js'
import { keyPart } from '../rows.js'
import { ALL, type Database } from './database.js'
import type { Source, Write } from './model.js'

const MAX_CELLS = 64
/** Keys with one spelling. The database takes `07` for `7`, and they must not become two resources. */
const EXACT_KEY = /^(?:[1-9]\d{0,14}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})$/
/** The column that stands for a row's being there. */
const PRESENCE = '-'

/** Schemas are left out, because a statement need not name one. */
export const tableKey = ({ name }: Database, table: string) =>
  resourceKey('table', `${keyPart(name)}/${keyPart(table)}`)

export const presenceKey = (database: Database, table: string) => `${tableKey(database, table)}/${PRESENCE}`

export const keyColumn = ({ table }: Source) => table?.key ?? 'id'

function rowsOf(source: Source, columnCount: number): string[] | undefined {
  const isUsable = (values: string[]) =>
    values.length * columnCount <= MAX_CELLS && values.every((value) => EXACT_KEY.test(value))
  return source.pins.find(({ column, values }) => column === keyColumn(source) && isUsable(values))?.values
}

export function keysRead(database: Database, source: Source, columns = [...source.columns]): string[] {
  const table = tableKey(database, source.name)
  const isWhole = columns.includes(ALL) || columns.length > MAX_CELLS
  const rows = rowsOf(source, isWhole ? 1 : columns.length)
  if (isWhole) return rows ? [`${table}/#`, ...rows.map((row) => `${table}/#${row}`)] : [table]
  return (columns.length > 0 ? columns : [PRESENCE]).flatMap((column) => {
    const key = `${table}/${keyPart(column)}`
    return rows?.map((row) => `${key}/${row}`) ?? key
  })
}

export function keysWritten(database: Database, { verb, source, cells }: Write): string[] {
  const table = tableKey(database, source.name)
  const columns = new Set(cells.map(({ column }) => column))
  // A new key takes the whole row to another name.
  const movesRow = verb === 'update' && columns.has(keyColumn(source))
  if (movesRow || columns.has(ALL) || columns.size > MAX_CELLS) return [table]
  if (verb !== 'update') columns.add(PRESENCE)
  const rows = verb === 'insert' ? undefined : rowsOf(source, columns.size)
  return [...columns]
    .map(keyPart)
    .flatMap(
      (column) =>
        rows?.flatMap((row) => [`${table}/${column}/${row}`, `${table}/#${row}/${column}`]) ?? [
          `${table}/${column}`,
          `${table}/#/${column}`,
        ],
    )
}
