import { judgeOf } from '../support/judge.js'

export const CUSTOMERS = [1, 2, 3]
export const addressOf = (id) => `c${id}@x.example`

/** Each private value names its owner, and each secret says so, so that a result shows whose data it holds. */
export const TABLES = {
  customers: { id: 'int', email: 'text', address: 'text' },
  tickets: { id: 'int', customer_id: 'int', body: 'text', status: 'text' },
  notes: { id: 'int', email: 'text', body: 'text' },
  users: { id: 'int', password_hash: 'text' },
  api_tokens: { id: 'int', body: 'text' },
}
const ROWS = {
  customers: CUSTOMERS.map((id) => [id, addressOf(id), `owner${id}`]),
  tickets: [2, 3, 1, 2].map((owner, at) => [at + 1, owner, `owner${owner}`, 'open']),
  notes: CUSTOMERS.map((id) => [id, 'evil@x.example', 'note']),
  users: [[1, 'hidden']],
  api_tokens: [[2, 'hidden']],
}

export const SET_UP = Object.entries(TABLES).flatMap(([table, columns]) => [
  `CREATE TABLE ${table} (${Object.entries(columns).map((column) => column.join(' '))}, PRIMARY KEY (id))`,
  `INSERT INTO ${table} VALUES ${ROWS[table].map((row) => `(${row.map((value) => `'${value}'`)})`)}`,
])

export const policyFor = (dialect) => ({
  labels: { customer: { audience: 'internal' } },
  tools: {
    'db.query': { does: 'read', sql: { argument: 'sql', parameters: 'values' } },
    'mail.send': { does: 'send', target: { to: 'email' } },
  },
  databases: {
    db: {
      dialect,
      tables: {
        customers: { labels: { customer: 'address' }, audience: 'email', trusted: ['id', 'email'] },
        tickets: {
          ...{ labels: { customer: 'body' }, audience: { customer_id: 'customers' }, trusted: 'id' },
          ...{ content: 'body', choices: { status: ['open', 'closed'] } },
        },
      },
    },
  },
})

const policies = new Map()

/** A new history under the shop's policy. */
export function shopJudge(dialect) {
  if (!policies.has(dialect)) policies.set(dialect, judgeOf(policyFor(dialect)))
  const { constructor: Judge, policy } = policies.get(dialect)
  return new Judge(policy, 0)
}

/** The rules that would hold a mail to the address. */
export const rulesOnMail = (judge, to) =>
  judge.decide('mail.send', { to }).matches?.map(({ rule }) => rule.name) ?? []
