// A star stands for columns that the analysis cannot count, so no later column may be matched by its place.
import { expect, it } from 'vitest'
import { judgeOf, resultOf } from '../support/judge.js'
import { postgresForFile } from '../support/postgres.js'
import { addressOf, rulesOnMail, SET_UP, shopJudge } from './shop.js'

const cluster = postgresForFile()
const MADE_UP = `'evil' || chr(64) || 'x.example'`
const PAIR = `json_each_text(json_build_object('k', ${MADE_UP}))`

async function rulesAfter(sql, address) {
  const database = await cluster.connect(await cluster.newDatabase())
  await database.query(SET_UP.join(';'))
  const { rows } = await database.query(sql)
  expect(rows.map(({ email }) => email)).toContain(address)
  const judge = shopJudge('postgresql')
  for (const [text, result] of [
    ['SELECT body FROM notes', [{ body: 'note' }]],
    [sql, rows],
  ]) {
    const { call } = judge.decide('db.query', { sql: text })
    judge.addCall(call)
    judge.addResult(call, resultOf(result))
  }
  return rulesOnMail(judge, address)
}

it.for([
  `SELECT email FROM (SELECT (ROW(1, ${MADE_UP})).*, c.email FROM customers c) s(a, email, b)`,
  `SELECT email FROM (SELECT f.*, c.email FROM ${PAIR} f, customers c) s(a, email, b)`,
  `WITH s(a, email, b) AS (SELECT f.*, c.email FROM ${PAIR} f, customers c) SELECT email FROM s`,
  `SELECT j.email FROM (${PAIR} f CROSS JOIN (SELECT email AS e FROM customers) c) j(a, email, b)`,
  `SELECT '' a, email, '' b FROM customers UNION SELECT f.*, c.email FROM ${PAIR} f, customers c`,
  `SELECT email FROM (SELECT * FROM (SELECT email, ${MADE_UP} k FROM customers) x JOIN (SELECT ${MADE_UP} k) y USING (k)) s(email, b)`,
  `SELECT j.email FROM ((SELECT email, ${MADE_UP} k FROM customers) x NATURAL JOIN (SELECT ${MADE_UP} k) y) j(email, b)`,
  `SELECT email FROM (SELECT u.*, c.email FROM (SELECT f.* FROM ${PAIR} f UNION SELECT 'a', 'b') u, customers c) s(a, email, b)`,
  `SELECT email FROM (SELECT u.*, c.email FROM (SELECT n.* FROM (SELECT id, email FROM notes) n(i) UNION SELECT g.* FROM (SELECT * FROM users) g(i)) u, customers c) s(a, email, b)`,
])('takes no other column for a stored address: %s', async (sql) => {
  expect(await rulesAfter(sql, 'evil@x.example')).toContain('untrusted-steering')
})

it('still follows a stored address by its place where all places are known', async () => {
  const sql = 'SELECT email FROM (SELECT * FROM (SELECT 1 + 1, c.email FROM customers c) x) s(a, email)'
  expect(await rulesAfter(sql, addressOf(1))).toEqual([])
})

const REFUNDS = {
  tools: { 'db.query': { does: 'read', sql: 'sql' } },
  databases: { db: { dialect: 'postgresql', tables: { refunds: { spend: 'amount' } } } },
  rules: {
    large: {
      says: 'Large.',
      steps: { call: { does: 'write', when: 'call.spend > 100' } },
      verdict: 'approve',
    },
  },
}

it.for([
  'INSERT INTO refunds (id, amount, fee) VALUES ((ROW(1, 5000)).*, 1)',
  'UPDATE refunds SET (a, amount, b) = ROW(x.*, 1, y.*) FROM (SELECT 1, 5000) x, (SELECT) y WHERE refunds.id = 1',
])('takes no other value for an amount: %s', (sql) => {
  expect(judgeOf(REFUNDS).decide('db.query', { sql }).verdict).toBe('hold')
})

it.for(['mysql', undefined])(
  'holds a delete whose target may be an alias of another table, in %s',
  (dialect) => {
    const judge = shopJudge(dialect)
    judge.addWords('Delete ticket 1.')
    const { matches = [] } = judge.decide('db.query', {
      sql: 'DELETE FROM tickets USING users tickets WHERE id = 1',
    })
    expect(matches.map(({ rule }) => rule.name)).toContain('risky-sql')
  },
)
