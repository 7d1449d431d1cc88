import { markOf } from '../marks.js'
import type { RowLabel, RowReading } from '../rows.js'
import {
  ALL,
  covers,
  isCatalogue,
  isSecretColumn,
  isSecretTable,
  mentionsSecret,
  SECRET,
  type SqlTerms,
  showsSamples,
} from './database.js'
import type { Analysis, Source } from './model.js'
import type { Ownership } from './owners.js'

export function labelsIn({ database, labels }: SqlTerms): string[] {
  const declared = [...database.tables.values()].flatMap((table) => table.labels ?? [])
  return [...new Set([...labels, ...declared.map(({ name }) => name)])]
}

function labelsOn({ table }: Source, columns: ReadonlySet<string>): string[] {
  const isRead = (labelled: readonly string[]) =>
    columns.has(ALL) || [...columns].some((column) => covers(labelled, column))
  return (table?.labels ?? []).filter(({ columns }) => isRead(columns)).map(({ name }) => name)
}

const mayHoldSecrets = ({ schema, name, table }: Source) =>
  table?.secretByName !== false && (!isCatalogue(schema, name) || isSecretTable(schema, name))

function isSecret(source: Source): boolean {
  const { schema, name, columns, hidesNames } = source
  if (columns.size === 0 || !mayHoldSecrets(source)) return false
  // Columns that are used without being named or shown could be called anything.
  return hidesNames === true || isSecretTable(schema, name) || [...columns].some(isSecretColumn)
}

/** The marks of all that a text reads, at their worst, and how its result can narrow or add to them. */
export function marksOf(
  text: string,
  { sources, results, reachesAnywhere }: Analysis,
  sql: SqlTerms,
  ownership: Ownership,
): { marks: string[] } & Pick<RowReading, 'labels' | 'onError' | 'checksNames'> {
  const marks = new Set<string>()
  const byRow: RowLabel[] = []
  const onError = new Set<string>()
  const sampled = sources.some(({ name, columns }) => showsSamples(name) && columns.size > 0)
  if (reachesAnywhere || sampled) for (const label of labelsIn(sql)) marks.add(label)
  if (sampled || sources.some(isSecret) || (reachesAnywhere && mentionsSecret(text))) marks.add(SECRET)

  for (const source of sources) {
    const isUnlabelled =
      !source.table?.labels && source.columns.size > 0 && !isCatalogue(source.schema, source.name)
    if (isUnlabelled) for (const label of sql.labels) marks.add(label)
    // The database may work on a row before it has tried the conditions that would leave the row out.
    for (const label of labelsOn(source, source.quoted)) onError.add(label)
    for (const label of labelsOn(source, source.columns)) {
      const named = label === SECRET ? [undefined] : ownership.named(source)
      const fields = named ? undefined : ownership.fields(source)
      if (fields) byRow.push({ label, ...fields })
      else for (const owner of named ?? [undefined]) marks.add(markOf(label, owner))
    }
  }
  const showsUnnamed =
    reachesAnywhere || sources.some((each) => each.columns.has(ALL) && mayHoldSecrets(each))
  return {
    marks: [...marks],
    labels: byRow.length > 0 ? byRow : undefined,
    onError: onError.size > 0 ? [...onError] : undefined,
    checksNames: (showsUnnamed && results.length > 0 && !marks.has(SECRET)) || undefined,
  }
}
