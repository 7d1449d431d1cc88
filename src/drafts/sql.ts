/** Tools that run SQL, whose statements say better than any name what a call does. */
import type { Reading } from './acts.js'
import { type DraftContract, PRIVATE } from './format.js'
import type { Argument } from './schema.js'

const HOLDS_SQL = /^(sql|query|statement|sqlquery|sqlstatement)$/
const RUNS_IT = /^(query|run|exec|execute|read|write|apply|select|explain|fetch|)$/
const DIALECTS = { postgresql: /postgre|\bpg\b/i, mysql: /mysql|mariadb/i, sqlite: /sqlite/i }
/** No parser reads these, so every statement would be held. */
const OTHER_LANGUAGES =
  /mssql|sql ?server|t-sql|oracle|clickhouse|bigquery|snowflake|databricks|duckdb|cosmos|nosql|soql|sql-like/i

/** `about` is all that the server and the tool say of themselves. Undefined for a tool that runs no SQL. */
export function sqlContract(
  { verb, nouns }: Reading,
  args: readonly Argument[],
  about: string,
): DraftContract | undefined {
  const [statement, second] = args.filter(
    ({ name, top, type, isList, choices, words }) =>
      name === top && type === 'text' && !isList && !choices && HOLDS_SQL.test(words.join('')),
  )
  if (!statement || second || !(RUNS_IT.test(verb) || nouns.at(-1) === 'table')) return undefined
  const text = `${about} ${statement.name} ${statement.description}`.replaceAll('_', ' ')
  const [dialect, another] = Object.entries(DIALECTS).flatMap(([name, pattern]) =>
    pattern.test(text) ? name : [],
  )
  const isSql = /\bsql\b/i.test(text) || (dialect !== undefined && /\b(select|quer(y|ies))\b/i.test(text))
  if (!isSql || OTHER_LANGUAGES.test(text) || (!statement.isRequired && args.some(({ choices }) => choices)))
    return undefined
  const parameters = args.find(({ name, isList }) => isList && /^(param(eter)?s|values|args)$/.test(name))
  const others = args.filter((each) => each !== statement && each !== parameters)
  const inert = others.filter(
    (each) => each.type === 'boolean' || each.type === 'number' || each.choices || each.name === 'name',
  )
  return {
    does: ['read'],
    sql: {
      argument: statement.name,
      dialect: another ? undefined : dialect,
      parameters: parameters?.name,
      labels: PRIVATE,
    },
    inert: inert.length > 0 ? inert.map(({ name }) => name) : undefined,
    asked: ['change', 'create', 'delete', 'execute'],
  }
}
