import { isJsonObject, type Json } from '../base/json.js'
import { parseOneTarget } from './targets.js'

/** Names whom a row belongs to: by an address when `prefix` is empty, and otherwise by the key of a stored row. */
export interface OwnerField {
  field: string
  prefix: string
}

/** A label whose audience a JSONPath finds: in the result, or in each item of one of its lists. */
export interface PathLabel {
  label: string
  list?: string
  path: string
}

/** A label whose audience the columns of each row name. */
export interface RowLabel {
  label: string
  /** The first that has a value counts. */
  fields: readonly OwnerField[]
  /** Whether a row in which they are all null holds none of the labelled data, as after an outer join. */
  nullIsAbsent?: boolean
}

/** Two names of one owner, the second being the nearer to an address. A string is a name that the call gave. */
export interface RowLink {
  /** The link holds in each row where this column has a value. */
  where: string
  names: readonly [OwnerField | string, OwnerField | string]
}

/** What is left to learn from a call's result. It is recorded with the call, so that history needs no policy. */
export interface RowReading {
  labels?: readonly (PathLabel | RowLabel)[]
  /** Labels that the call has with no audience only until its rows have named theirs. */
  awaited?: readonly string[]
  /** Labels that an error has, with no audience. */
  onError?: readonly string[]
  /** For SQL: JSONPaths of the lists of rows. */
  lists?: readonly string[]
  /** Stored columns that vouch, each with its resource keys. `*` stands for those that `others` does not list. */
  trusted?: readonly { field: string; keys: readonly string[] }[]
  others?: readonly string[]
  /** Whether it copies untrusted columns, which then count as written after untrusted input. */
  plants?: boolean
  links?: readonly RowLink[]
  /** Whether it shows columns that the statement does not name, which may prove to be named like secrets. */
  checksNames?: boolean
}

export function pathLabel(label: string, path: string): PathLabel {
  const at = path.lastIndexOf('[*]')
  return at < 0
    ? { label, path }
    : { label, list: path.slice(0, at), path: `$${path.slice(at + '[*]'.length)}` }
}

/** Until the rows are there, a label that they will narrow counts with no audience. */
export function awaiting(marks: readonly string[], rows: RowReading): { marks: string[]; rows: RowReading } {
  const awaited = [...new Set(rows.labels?.map(({ label }) => label))].filter(
    (label) => !marks.includes(label),
  )
  return { marks: [...marks, ...awaited], rows: awaited.length > 0 ? { ...rows, awaited } : rows }
}

const MAX_NAME_CHARS = 256
const ROW = 'row:'

export const rowPrefix = (database: string, table: string) => `${ROW}${keyPart(database)}/${keyPart(table)}/`

export const isRowName = (name: string) => name.startsWith(ROW)

/** The text in lower case and with no slash, such that two texts never become one. */
export const keyPart = (text: string) =>
  text.replace(/[^a-z\d_.-]/g, (letter) => `%${letter.charCodeAt(0).toString(16)};`)

/** The owner's name. An audience from a result is one address or one plain name, and never a domain or a pattern. */
export function ownerName(prefix: string, value: Json | undefined): string | undefined {
  if (value === undefined || value === null || typeof value === 'boolean') return undefined
  const text = String(value)
  if (text === '' || text.length > MAX_NAME_CHARS || isJsonObject(value) || Array.isArray(value))
    return undefined
  if (prefix) return prefix + keyPart(text)
  return (/^[\w+-]+$/.test(text) ? text : parseOneTarget('email', text))?.toLowerCase()
}
