import { ALL, type Database, foldName, type SqlTerms, type Table } from '../contracts/sql/database.js'
import { checkFieldPath } from '../history/values/fields.js'
import { type Document, type Entry, entriesOf } from './documents.js'
import type { WrittenContract } from './format/contract.js'
import type { WrittenTable } from './format/database.js'
import type { Site } from './site.js'
import { merged, upstreamOf, type Vocabulary } from './vocabulary.js'

/** The last step of a JSONPath with no filter, which is a column's name or a wildcard. */
const LAST_STEP = /^\$[^?]*(?:\.(\w+)|\[['"](\w+)['"]\]|\.\*|\[\*\])$/

const databaseOf = ({ name, written }: Entry<WrittenContract>) => written.sql?.database ?? upstreamOf(name)

const columnsIn = (names: readonly string[]) => names.map((name) => (name === 'all' ? ALL : foldName(name)))

export function compileDatabases(
  documents: readonly Document[],
  vocabulary: Vocabulary,
): Map<string, Database> {
  const used = new Set(
    merged(documents, 'tools').flatMap((tool) => (tool.written.sql ? databaseOf(tool) : [])),
  )
  const databases = new Map<string, Database>()
  for (const { name, written, site } of documents.flatMap((each) => entriesOf(each, 'databases'))) {
    if (used.size > 0) site.expect('database', name, used, { key: true })
    else
      site.error(`No tool takes SQL for "${name}"`, 'Give its contract "sql: ARGUMENT", or use a pack.', {
        key: true,
      })
    const tables = new Map<string, Table>()
    const sites = new Map<Table, Site>()
    for (const [full, each] of Object.entries(written.tables)) {
      const at = site.at('tables', full)
      const table = compileTable(foldName(full), each, at, vocabulary)
      if (tables.has(table.name))
        at.error(`Two tables are named "${table.name}"`, 'Describe both in one entry, with no schema.', {
          key: true,
        })
      tables.set(table.name, table)
      sites.set(table, at)
    }
    for (const [table, at] of sites) checkAudience(table, tables, at.at('audience'))
    databases.set(name, {
      name,
      dialect: written.dialect,
      tables,
      functions: new Set(written.functions.map(foldName)),
    })
  }
  return databases
}

function compileTable(full: string, written: WrittenTable, site: Site, vocabulary: Vocabulary): Table {
  const [name = '', schema] = full.split('.').reverse()
  const labels = Array.isArray(written.labels)
    ? written.labels.map((label) => ({ name: label, columns: [ALL] }))
    : Object.entries(written.labels ?? {}).map(([label, columns]) => ({
        name: label,
        columns: columnsIn(columns),
      }))
  for (const label of labels) site.at('labels').expect('label', label.name, vocabulary.labels)
  site.at('does').expectAll('verb', written.does, vocabulary.verbs)
  const stated = written.audience ?? {}
  const [first, second] = typeof stated === 'string' ? [[stated]] : Object.entries(stated)
  if (second) site.at('audience').error('A row has one audience', 'Keep one column.')
  if (first && labels.length === 0)
    site.at('audience').error('An audience needs a label to narrow', 'Give the table "labels".')
  const audience = first && {
    column: foldName(first[0] ?? ''),
    table: first[1] && foldName(first[1]).split('.').at(-1),
  }
  const [trusted, content, inert] = [
    columnsIn(written.trusted),
    columnsIn(written.content),
    columnsIn(written.inert),
  ]
  const choices = new Map(
    Object.entries(written.choices).map(([column, values]) => [foldName(column), values]),
  )
  const [key, spend] = [foldName(written.key), written.spend && foldName(written.spend)]
  const mentioned = [
    trusted,
    content,
    inert,
    [...choices.keys()],
    spend ?? [],
    labels.flatMap(({ columns }) => columns),
  ]
  const known = new Set(
    [...mentioned.flat(), ...(audience ? [key, audience.column] : [])].filter((each) => each !== ALL),
  )
  const { does, reversibility } = written
  return {
    ...{
      schema: schema === 'public' ? undefined : schema,
      name,
      key,
      audience,

      trusted,
      content,
      inert,
    },
    labels: written.labels && labels,
    ...{ choices, does, reversibility, spend, secretByName: written.secret !== false, known },
  }
}

function checkAudience(table: Table, tables: ReadonlyMap<string, Table>, site: Site): void {
  const parent = table.audience?.table
  if (!parent || !site.expect('table', parent, tables)) return
  const chain = new Set([table])
  for (const { audience } of chain) {
    const next = tables.get(audience?.table ?? '')
    if (next) chain.add(next)
  }
  const last = [...chain].at(-1)?.audience
  if (!last || last.table)
    site.error(
      `The rows of "${parent}" do not lead to an address`,
      'The last table needs "audience: COLUMN".',
    )
}

export function compileSql(
  entry: Entry<WrittenContract>,
  databases: ReadonlyMap<string, Database>,
): SqlTerms | undefined {
  const { written, site } = entry
  if (!written.sql) return undefined
  const { argument, parameters, rows = ['$'], dialect, labels = [], functions = [] } = written.sql
  for (const [index, path] of rows.entries()) {
    const fault = checkFieldPath(path)
    if (fault) site.at('sql', 'rows', index).error(fault)
  }
  const name = databaseOf(entry)
  const declared = databases.get(name)
  const database = {
    name,
    dialect: declared?.dialect ?? dialect,
    tables: declared?.tables ?? new Map(),
    functions: new Set([...(declared?.functions ?? []), ...functions.map(foldName)]),
  }
  return { argument, parameters, rows, database, labels, trusted: trustedColumns(entry) }
}

/** `returns.trusted` keeps its meaning on a tool that takes SQL, but only for what a table stores under that name. */
function trustedColumns({ written, site }: Entry<WrittenContract>): string[] {
  const refuse = (at: Site) =>
    at.error(
      'Only a stored column of SQL can be trusted',
      'List the columns under "databases", as a table\'s "trusted".',
    )
  for (const [index, { returns }] of written.cases.entries())
    if (returns?.trusted || returns?.mentions) refuse(site.at('cases', index, 'returns'))
  const { trusted = [], mentions } = written.returns ?? {}
  if (mentions) refuse(site.at('returns', 'mentions'))
  if (typeof trusted === 'string') return trusted === 'all' ? [ALL] : []
  return trusted.flatMap((path, index) => {
    const step = LAST_STEP.exec(path)
    if (!step) refuse(site.at('returns', 'trusted', index))
    return step ? foldName(step[1] ?? step[2] ?? ALL) : []
  })
}
