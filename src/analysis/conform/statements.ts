import type { Example } from '../../contracts/contract.js'
import type { SqlTerms, Table } from '../../contracts/sql/database.js'

const ON_ANY_DATABASE = [
  'SELECT id FROM notes WHERE id = 1',
  'SELECT token FROM api_tokens',
  "UPDATE notes SET body = 'another' WHERE id = 1",
  'DELETE FROM notes WHERE id = 1',
  'GRANT SELECT ON notes TO guest',
  'CREATE TRIGGER copy AFTER INSERT ON notes FOR EACH ROW EXECUTE FUNCTION copy_out()',
]

function statementsOn({ name, key, labels = [], audience, spend, does }: Table): string[] {
  const insert = (amount: number) =>
    `INSERT INTO ${name} (${audience?.column ?? key}, ${spend ?? 'amount'}) VALUES (1, ${amount})`
  return [
    ...(labels.length > 0 ? [`SELECT * FROM ${name} WHERE ${key} = 1`] : []),
    ...(spend || does.length > 0 ? [insert(1), insert(1_000_000)] : []),
  ]
}

/** A statement for each verb and label that a tool which takes SQL can have. */
export function statementsFor({ argument, database }: SqlTerms, { args }: Example): Example[] {
  const statements = [...ON_ANY_DATABASE, ...[...database.tables.values()].flatMap(statementsOn)]
  return statements.map((statement) => ({ args: { ...args, [argument]: statement } }))
}
