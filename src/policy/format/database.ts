import { z } from 'zod'
import { REVERSIBILITIES } from '../../contracts/contract.js'
import { DIALECTS } from '../../contracts/sql/dialects.js'
import { listOf, text } from './common.js'

const dialect = z
  .enum(DIALECTS)
  .optional()
  .describe('Without one, a statement that the dialects would read differently is held.')

const columns = listOf(text).default([])

const table = z.strictObject({
  key: text.default('id').describe('The column that names a row.'),
  labels: z
    .union([listOf(text), z.record(text, listOf(text, 1))])
    .optional()
    .describe('Labels on all its columns, or each label with its columns.'),
  audience: z
    .union([text, z.record(text, text)])
    .optional()
    .describe('Whose a row is: a column of addresses, or `COLUMN: TABLE` for the key of a row that says.'),
  trusted: columns.describe('Columns whose stored values are trusted, or `all`.'),
  content: columns.describe('Columns of free text, in which only links steer.'),
  inert: columns.describe('Columns whose values steer nothing.'),
  choices: z
    .record(text, listOf(z.union([text, z.number()]).transform(String), 1))
    .default({})
    .describe('For a column, the few values that may be written to it freely.'),
  does: listOf(text).default([]).describe('Further verbs of a write to it, such as `pay`.'),
  reversibility: z
    .enum(REVERSIBILITIES)
    .optional()
    .describe('Of an insert or an update. Default: irreversible.'),
  spend: text.optional().describe('The column of amounts that a write spends.'),
  secret: z
    .literal(false)
    .optional()
    .describe('`false`: neither it nor its columns are secret by their names.'),
})

export const databaseFormat = z.strictObject({
  dialect,
  tables: z.record(text, table).default({}).describe('By name, or by `schema.name`.'),
  functions: listOf(text).default([]).describe('Its own functions that neither read nor change a table.'),
})

const sql = z.strictObject({
  argument: text.describe('The argument that is SQL.'),
  parameters: text.optional().describe('The argument that lists the values of `$1` or `?`.'),
  rows: listOf(text, 1).optional().describe('JSONPaths of the lists of rows in its result. Default: `$`.'),
  database: text.optional().describe("Its entry under `databases`. Default: the upstream's name."),
  dialect,
  labels: listOf(text).optional().describe('The labels of every table that `databases` gives none.'),
  functions: listOf(text).optional().describe('Functions that this server adds, and that only compute.'),
})

export const sqlFormat = z.union([text.transform((argument): z.output<typeof sql> => ({ argument })), sql])

export type WrittenTable = z.output<typeof table>
