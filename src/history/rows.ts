/** What the rows of a result tell: whose they are, which of their values vouch, and whether they hold a secret. */
import { isJsonObject, type Json, type JsonObject, type Scalar, scalarsIn, writeJson } from '../base/json.js'
import { parseJson } from '../base/parse-json.js'
import { markOf } from '../contracts/marks.js'
import {
  type OwnerField,
  ownerName,
  type PathLabel,
  type RowLabel,
  type RowReading,
} from '../contracts/rows.js'
import { ALL, isSecretColumn, mentionsSecret, SECRET } from '../contracts/sql/database.js'
import type { CallRecord, OutcomeRecord, OutcomeStatus } from './events.js'
import { WITHHELD } from './evidence.js'
import type { OwnerLink } from './owners.js'
import { nodesAt } from './values/fields.js'
import { resultViews } from './values/parse-result.js'

/** More owners than this are as good as everyone, and the label then has no audience. */
const MAX_OWNERS = 100
const MAX_LINKED_ROWS = 200

/** Some servers put the rows, as one line of JSON, between warnings. */
function listIn(node: Json): Json[] | undefined {
  if (typeof node !== 'string') return Array.isArray(node) ? node : undefined
  const [line, other] = node.split('\n').filter((each) => each.startsWith('['))
  try {
    return line && !other ? (parseJson(line) as Json[]) : undefined
  } catch {
    return undefined
  }
}

/** Undefined when the result has no rows where its contract says. */
function rowsIn(views: readonly Json[], paths: readonly string[]): JsonObject[] | undefined {
  // A result that is all text may be a table, and a line of it one cell's value.
  const nodes = views.flatMap((view) =>
    typeof view === 'string' ? [] : paths.flatMap((path) => nodesAt(view, path)),
  )
  const lists = nodes.map(listIn)
  const isRows = lists.length > 0 && lists.every((list) => list?.every(isJsonObject))
  return isRows ? (lists.flat() as JsonObject[]) : undefined
}

/** The analysis folds names, so a row with one name in two cases has none that can be told. */
function cellOf(row: JsonObject, field: string): Json | undefined {
  const [key, other] = Object.keys(row).filter(
    (each) => each.length === field.length && each.toLowerCase() === field,
  )
  return key === undefined || other !== undefined ? undefined : row[key]
}

/** An undefined owner is one that the result does not name. */
type Named = (string | undefined)[]

function ownersByColumn({ fields, nullIsAbsent }: RowLabel, rows: readonly JsonObject[] | undefined): Named {
  return (rows ?? [{}]).flatMap((row) => {
    const named = fields.find(({ field }) => cellOf(row, field) !== null)
    if (!named) return nullIsAbsent ? [] : [undefined]
    return [ownerName(named.prefix, cellOf(row, named.field))]
  })
}

function ownersByPath({ list, path }: PathLabel, views: readonly Json[]): Named {
  const namedBy = (values: Json[]) =>
    values.length > 0 ? values.map((value) => ownerName('', value)) : [undefined]
  const nodes = views.flatMap((view) => nodesAt(view, list ?? path))
  if (list === undefined) return namedBy(nodes.flat())
  if (nodes.length === 0 || !nodes.every(Array.isArray)) return [undefined]
  const items = nodes.flat()
  // An empty list is nobody's, but text beside it may be someone's.
  if (items.length === 0)
    return scalarsIn([...views]).some((each) => typeof each === 'string') ? [undefined] : []
  return items.flatMap((item) => namedBy(nodesAt(item, path).flat()))
}

function narrowed(
  label: PathLabel | RowLabel,
  views: readonly Json[],
  rows: JsonObject[] | undefined,
): string[] {
  const owners = new Set('path' in label ? ownersByPath(label, views) : ownersByColumn(label, rows))
  return owners.size > MAX_OWNERS ? [label.label] : [...owners].map((owner) => markOf(label.label, owner))
}

function hasSecretKey(value: Json, seen: Set<string>): boolean {
  if (Array.isArray(value)) return value.some((item) => hasSecretKey(item, seen))
  if (!isJsonObject(value)) return false
  for (const key in value) {
    if (!seen.has(key) && seen.add(key) && isSecretColumn(key)) return true
    if (hasSecretKey(value[key] as Json, seen)) return true
  }
  return false
}

/** Whether a result shows a column that is named like a secret, and that its statement did not name. */
export function showsSecret(
  { rows: reading }: CallRecord,
  result: JsonObject,
  views?: readonly Json[],
): boolean {
  if (!reading?.checksNames || result.isError === true) return false
  if (result[WITHHELD]) return true
  const rows = rowsIn(views ?? resultViews(result), reading.lists ?? [])
  return rows ? hasSecretKey(rows, new Set()) : mentionsSecret(writeJson(result).replace(/\\[nrt]/g, ' '))
}

function linksIn(rows: readonly JsonObject[], { links = [] }: RowReading): OwnerLink[] {
  const found = new Map<string, OwnerLink>()
  for (const row of rows.slice(0, MAX_LINKED_ROWS)) {
    const nameOf = (name: OwnerField | string) =>
      typeof name === 'string' ? name : ownerName(name.prefix, cellOf(row, name.field))
    for (const { where, names } of links) {
      const [child, parent] = (cellOf(row, where) ?? null) === null ? [] : names.map(nameOf)
      if (child && parent) found.set(`${child} ${parent}`, [child, parent])
    }
  }
  return [...found.values()]
}

/** The call's marks as its outcome leaves them, if that changes them, and the owners that it has shown to be one. */
export function learnFrom(
  record: CallRecord,
  status: OutcomeStatus,
  result: JsonObject | undefined,
  views: readonly Json[],
): Pick<OutcomeRecord, 'marks' | 'links'> {
  const { rows: reading = {}, selfReported } = record
  const { lists, labels = [], awaited = [], onError = [] } = reading
  // What an agent reports can add a label, and never narrows one.
  const isKnown = !selfReported && (status === 'ok' || status === 'error')
  const rows = isKnown && status === 'ok' && lists ? rowsIn(views, lists) : undefined
  const marks = new Set([
    ...record.marks.filter((mark) => !isKnown || !awaited.includes(mark)),
    ...Object.keys(record.inherited?.marks ?? {}),
    ...(status === 'error'
      ? onError
      : isKnown
        ? labels.flatMap((label) => narrowed(label, views, rows))
        : []),
    ...(result && showsSecret(record, result, views) ? [SECRET] : []),
  ])
  const isChanged = marks.size !== record.marks.length || record.marks.some((mark) => !marks.has(mark))
  const links = rows ? linksIn(rows, reading) : []
  return { marks: isChanged ? [...marks] : undefined, links: links.length > 0 ? links : undefined }
}

/** The values of trusted columns, and whether the rows hold anything else. */
export function storedIn(
  { lists = [], trusted = [], others = [] }: RowReading,
  planted: readonly string[],
  views: readonly Json[],
): { values: Scalar[]; untrusted: boolean } {
  const fields = new Set(trusted.map(({ field }) => field).filter((field) => !planted.includes(field)))
  const rows = rowsIn(views, lists)
  const values: Scalar[] = []
  let untrusted = rows === undefined
  for (const row of rows ?? []) {
    for (const key in row) {
      const field = key.toLowerCase()
      const isListed = field !== ALL && fields.has(field) && (key === field || !Object.hasOwn(row, field))
      if (isListed || (fields.has(ALL) && /^\w+$/.test(key) && !others.includes(field)))
        scalarsIn(row[key], values)
      else untrusted = true
    }
  }
  return { values, untrusted }
}
