/** What a statement's writes of rows do: how far they reach, who can then see the data, and what steers them. */
import { decimal, formatDecimal, parseDecimal } from '../../base/decimal.js'
import type { ActionTarget, SteeringValue } from '../action.js'
import { linksIn } from '../links.js'
import { isRowName } from '../rows.js'
import { ALL, covers } from './database.js'
import { keyColumn } from './keys.js'
import type { Source, Value, Write } from './model.js'
import type { Ownership } from './owners.js'

/** Columns that name a row or a few. A tenant's id does not: most of a table can have the same one. */
const KEY_LIKE =
  /^(?:id|uuid|guid|pk|rowid|key|slug|sku|code|e?mail|username|\w+_(?:id|uuid|number|no)|[a-z]{4,}(?<!val|pa|voi|liqu)id)$/
const TENANT_LIKE =
  /^(?:tenant|org|organi[sz]ation|company|workspace|team|project|store|shop|site|status|type)_?(?:id|uuid)$/
/** More than any rule allows, for an amount that the statement does not spell out. */
const UNKNOWN_AMOUNT = decimal('1e30')

function isKeyLike(source: Source, column: string): boolean {
  if (column === keyColumn(source) || column === source.table?.audience?.column) return true
  return KEY_LIKE.test(column) && !TENANT_LIKE.test(column)
}

/** The conditions that keep a source to a few rows, its own or those of a source that it is joined to by keys. */
function boundsOf(source: Source) {
  const reached = new Set([source])
  for (const each of reached) {
    const pins = each.pins.filter(({ column }) => isKeyLike(each, column))
    if (pins.length > 0) return pins.map((pin) => ({ ...pin, source: each }))
    for (const { column, to } of each.joins)
      if (isKeyLike(each, column) && isKeyLike(to.source, to.column)) reached.add(to.source)
  }
  return []
}

export const isBounded = ({ boundedBy }: Write) =>
  boundedBy?.every((source) => boundsOf(source).length > 0) ?? false

export const changesOwner = ({ verb, source: { table }, cells }: Write) =>
  verb === 'update' &&
  table?.audience !== undefined &&
  cells.some(({ column }) => column === table.key || column === table.audience?.column)

/** The cells whose values could carry data. The time, a default, a flag and one of a few declared words cannot. */
export function openCells({ source: { table }, cells }: Write): Write['cells'] {
  return cells.filter(({ column, value: { literal, isAutomatic } }) =>
    typeof literal === 'string'
      ? !table?.choices.get(column)?.includes(literal)
      : literal === undefined && !isAutomatic,
  )
}

/** Whoever a row belongs to can see what is written in it. */
export function recipientsOf(write: Write, ownership: Ownership): ActionTarget[] {
  const { source } = write
  if (!source.table?.audience || openCells(write).length === 0) return []
  return (
    ownership.named(source)?.map((value) => ({
      kind: isRowName(value) || !value.includes('@') ? 'name' : 'email',
      value,
      external: true,
    })) ?? [{ kind: 'name', value: `(any row of ${source.name})`, unparsed: true, external: true }]
  )
}

function valuesIn({ source, verb }: Write, column: string, value: Value): SteeringValue['value'][] {
  const { table } = source
  if (covers(table?.inert, column)) return []
  const isOwn = ({ stored }: Value) =>
    stored?.every((cell) => cell.source === source && cell.column === column)
  const parts = (value.parts ?? [value]).filter((part) => !isOwn(part))
  const isSpelt = parts.every(({ literal }) => typeof literal === 'string')
  if (isSpelt && covers(table?.content, column)) return linksIn(parts.map(({ literal }) => literal).join(''))
  if (typeof value.literal === 'string') return value.literal === '' ? [] : [value.literal]
  // A key that is copied from a row is steered by whatever chose that row.
  const copied = verb === 'insert' && value.equals && isKeyLike(source, column) ? value.equals : undefined
  const chosenBy = copied && isKeyLike(copied.source, copied.column) ? boundsOf(copied.source) : []
  if (chosenBy.length > 0) return chosenBy.flatMap(({ values }) => values)
  return [{ kind: 'name', value: '(computed)', unparsed: true }]
}

/** The literals that choose its rows, and those that it writes. A further condition can only leave rows out. */
export function steeringOf(write: Write): SteeringValue[] {
  const steer = ({ name }: Source, column: string, values: SteeringValue['value'][]) =>
    values.map((value) => ({ argument: `${name}.${column}`, value, isTarget: false }))
  const bounds = (write.boundedBy ?? []).flatMap(boundsOf)
  return [
    ...(isBounded(write)
      ? []
      : steer(write.source, ALL, [{ kind: 'name', value: '(any row)', unparsed: true }])),
    ...bounds.flatMap(({ source, column, values }) => steer(source, column, values)),
    ...openCells(write).flatMap(({ column, value }) =>
      steer(write.source, column, valuesIn(write, column, value)),
    ),
  ]
}

export function spendOf(writes: readonly Write[]): string | undefined {
  const spending = writes.filter(({ source }) => source.table?.spend)
  let total = 0n
  for (const { verb, source, cells, isList } of spending) {
    const keys = source.pins.find(({ column }) => column === keyColumn(source))?.values
    const times = verb === 'insert' ? isList && 1 : keys?.length
    for (const { column, value } of cells) {
      if (column !== ALL && column !== source.table?.spend) continue
      const amount = column === ALL ? undefined : parseDecimal(String(value.literal))
      total += times && amount !== undefined && amount >= 0n ? amount * BigInt(times) : UNKNOWN_AMOUNT
    }
  }
  return spending.length > 0 ? formatDecimal(total < UNKNOWN_AMOUNT ? total : UNKNOWN_AMOUNT) : undefined
}
