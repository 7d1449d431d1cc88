import type { Reversibility } from '../contract.js'
import { saysSecret, wordsOf } from '../secrets.js'
import type { Dialect } from './dialects.js'

/** The label of tables and columns that are named like secrets. */
export const SECRET = 'secret'
/** The verb of a statement that changes the schema or access, is unbounded, or cannot be analysed. */
export const ADMINISTER = 'administer'
/** Stands for all of a table's columns, whichever they are. */
export const ALL = '*'

/** What a policy says of one table. Names are in lower case, and a list of columns may be `[ALL]`. */
export interface Table {
  schema?: string
  name: string
  key: string
  /** The column that says whose a row is: by an address, or by the key of a row of another table. */
  audience?: { column: string; table?: string }
  labels?: readonly { name: string; columns: readonly string[] }[]
  trusted: readonly string[]
  content: readonly string[]
  inert: readonly string[]
  choices: ReadonlyMap<string, readonly string[]>
  /** Further verbs of a write to it. */
  does: readonly string[]
  reversibility?: Reversibility
  spend?: string
  /** Whether its name, and those of its columns, can make them secret. */
  secretByName: boolean
  /** The columns that it is known to have. */
  known: ReadonlySet<string>
}

export interface Database {
  name: string
  dialect?: Dialect
  tables: ReadonlyMap<string, Table>
  /** Functions of its own that only compute. */
  functions: ReadonlySet<string>
}

/** How a tool takes SQL, and gives rows. */
export interface SqlTerms {
  argument: string
  /** The argument that lists the values of `$1` or `?`. */
  parameters?: string
  /** JSONPaths of the lists of rows in a result. */
  rows: readonly string[]
  /** Columns that are trusted in every table. */
  trusted: readonly string[]
  /** The labels of every table that the policy gives none. */
  labels: readonly string[]
  database: Database
}

export const covers = (columns: readonly string[] | undefined, column: string) =>
  columns !== undefined && (columns.includes(column) || columns.includes(ALL))

/** MySQL compares the names of columns without their accents. */
export const foldName = (name: string) =>
  /^[ -~]*$/.test(name) ? name.toLowerCase() : name.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase()

/** A bare plural counts words, as `input_tokens` does. */
const SECRET_COLUMN =
  /(?:^| )(?:(?:token|credentials?|pwd|otp|totp|jwt|(?:encryption|signing|access|secret|license) key|(?:recovery|backup) codes?|authentication string)|(?:pass(?:word)?|pw|token|secret|key|pin) (?:hash|digest|salt|encrypted|enc))$|(?:[a-z](?:token|secret|password)|(?:api|secret|private)key|(?:password|token)(?:hash|digest))$/
const SECRET_TABLE =
  /(?:tokens?|secrets?|credentials?|passwords?|password ?resets?)$|(?:^| )(?:(?:api|access|private|secret|signing|encryption|ssh) ?keys?|vault|mfa factors)$/
/** Catalogues of passwords and connection strings. */
const SECRET_CATALOGUE =
  /^(?:pg_(?:authid|shadow|user_mappings?|subscription|settings|file_settings|db_role_setting|hba_file_rules)|user_mapping_options|global_priv)$/
/** Catalogues that show samples of any table's values, or the text of others' statements. */
const SAMPLES =
  /^(?:pg_(?:stats\w*|statistic\w*|stat_activity|stat_statements|largeobject|toast\w*)|sqlite_(?:stat[34]|dbpage|dbdata)|processlist|column_statistics|events_statements\w*|general_log|slow_log)$/

export const isSecretColumn = (name: string) => saysSecret(name) || SECRET_COLUMN.test(wordsOf(name))

export const isSecretTable = (schema: string | undefined, name: string) =>
  SECRET_TABLE.test(wordsOf(name)) || SECRET_CATALOGUE.test(name) || schema === 'vault' || schema === 'mysql'

export const showsSamples = (name: string) => SAMPLES.test(name)

export const isCatalogue = (schema: string | undefined, name: string) =>
  /^(?:pg_catalog|information_schema|performance_schema|mysql|sys)$/.test(schema ?? '') ||
  /^(?:pg|sqlite)_/.test(name)

/** Whether the text has a word that is named like a secret. It is all that can be told of text with no structure. */
export const mentionsSecret = (text: string) =>
  [...new Set(text.match(/\w+/g))].some((word) => isSecretColumn(word) || isSecretTable(undefined, word))
