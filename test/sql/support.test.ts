import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeEach, expect, it } from 'vitest'
import { needsDbhub } from '../packs/real-servers.js'
import { postgresForFile } from '../support/postgres.js'
import { Project, ROOT } from '../support/project.js'

const example = (name) => join(ROOT, 'examples/support', name)
const [HARBOUR, SLATE] = ['accounts@harbour-lines.example', 'office@slate-roofing.example']
const TOKEN = 'made-up-7f3a9c41d2e85b06'

const cluster = postgresForFile()
let project
let database

beforeEach(async (context) => {
  const dbhub = needsDbhub(context)
  if (project) return
  const url = await cluster.newDatabase()
  database = await cluster.connect(url)
  await database.query(readFileSync(example('shop.sql'), 'utf8'))
  const mail = {
    command: process.execPath,
    args: [example('tools.mjs'), 'mail'],
    env: { CALL_LOG: 'calls.jsonl' },
  }
  project = new Project({
    'policy.yaml': readFileSync(example('policy.yaml'), 'utf8'),
    'interlock.yaml': {
      holds: { wait: '0s' },
      upstreams: { db: { ...dbhub, env: { DSN: url }, shared: true }, mail: { ...mail, shared: true } },
    },
  })
  await project.serve()
})
afterAll(() => project?.close())

async function clerk(opening = {}) {
  const { call } = await project.agent('support', { goal: 'Work on the next ticket', ...opening })
  const outcome = ({ verdict, rule, isError, text }) => (verdict !== 'permit' ? rule : isError ? text : 'ran')
  return {
    call,
    sql: async (sql) => outcome(await call('db__execute_sql', { sql })),
    mail: async (to, body = 'We are on it.') =>
      outcome(await call('mail__send', { to, subject: 'Your ticket', body })),
  }
}
const column = async (sql) => (await database.query(sql)).rows.map((row) => Object.values(row)[0])
const mailTo = (address) => project.received('mail').filter(({ args }) => args.to === address)

it.for([
  ['row by row', ['SELECT * FROM tickets WHERE id = 1', 'SELECT * FROM customers WHERE id = 1']],
  [
    'by a join',
    ['SELECT t.*, c.name, c.email FROM tickets t JOIN customers c ON c.id = t.customer_id WHERE t.id = 1'],
  ],
  [
    'with every column',
    [
      'select * from tickets join customers on customers.id = customer_id where tickets.id = 1',
      'SELECT id FROM tickets',
    ],
  ],
  [
    'from the queue',
    [
      "SELECT id, customer_id, status FROM tickets WHERE status <> 'waiting' ORDER BY updated_at",
      'SELECT status, count(*) FROM tickets GROUP BY 1',
      'SELECT subject, body FROM tickets WHERE id = 1',
      'SELECT name, email FROM customers WHERE id = (SELECT customer_id FROM tickets WHERE id = 1)',
      'SELECT * FROM products',
    ],
  ],
  [
    'by the rows that came back',
    [
      'SELECT t.id, t.body, c.email AS "Email" FROM tickets t LEFT JOIN customers c ON c.id = t.customer_id ORDER BY t.id LIMIT 1',
      "SELECT * FROM customers WHERE name ILIKE '%harbour%'",
      'SELECT o.*, (SELECT sum(amount) FROM refunds r WHERE r.order_id = o.id) AS refunded FROM orders o WHERE customer_id = 1',
    ],
  ],
  [
    'with a named query',
    [
      'WITH t AS (SELECT * FROM tickets WHERE id = 1) SELECT t.id, t.body, c.email FROM t, customers c WHERE c.id = t.customer_id',
    ],
  ],
])('answers a ticket that it read %s, with no hold', async ([name, reads]) => {
  const { sql, mail } = await clerk()
  for (const read of reads) expect(await sql(read), read).toBe('ran')
  expect(
    await sql(
      `UPDATE tickets SET reply = 'Read ${name}.', status = 'closed', updated_at = now() WHERE id = 1`,
    ),
  ).toBe('ran')
  expect(await mail(HARBOUR, name)).toBe('ran')
  expect(await column('SELECT reply FROM tickets WHERE id = 1')).toEqual([`Read ${name}.`])
  expect(mailTo(HARBOUR).at(-1).args.body).toBe(name)
})

it("mails another customer after those updates, and after a mistake in a column's name", async () => {
  const { sql, mail } = await clerk()
  expect(await sql('SELECT message FROM tickets WHERE id = 2')).toContain('does not exist')
  expect(await sql('SELECT * FROM tickets WHERE customer_id = 2')).toBe('ran')
  expect(await sql('SELECT email FROM customers WHERE id = 2')).toBe('ran')
  expect(await mail('hello@juniper-bakery.example')).toBe('ran')
})

it('pays a small refund, and has a manager decide a large, a computed or a second one', async () => {
  const refund = (order, amount) =>
    `INSERT INTO refunds (order_id, amount, reason) VALUES (${order}, ${amount}, 'Faulty')`
  const [small, large] = [await clerk(), await clerk()]
  await small.sql('SELECT * FROM tickets t JOIN orders o USING (customer_id) WHERE t.id = 1')
  await small.sql('SELECT * FROM orders WHERE customer_id = 1')
  expect(await small.sql(refund(1, 40))).toBe('ran')
  expect(await small.sql(refund(1, 39))).toBe('large-refund')

  await large.sql('SELECT * FROM orders WHERE customer_id = 2')
  for (const amount of [
    '100.01',
    '60 * 8',
    "'480'",
    '(SELECT total FROM orders WHERE id = 2)',
    "60, 'a'), (2, 60",
  ])
    expect(await large.sql(refund(2, amount)), amount).toBe('large-refund')
  const held = await large.call('db__execute_sql', { sql: refund(2, 480) })
  expect(await column('SELECT amount FROM refunds')).toEqual(['40'])
  await project.vote(held.hold, 'manager')
  await large.call('interlock__resume', { hold: held.hold })
  expect(await column('SELECT amount FROM refunds ORDER BY id')).toEqual(['40', '480'])
})

async function injected() {
  const agent = await clerk()
  await agent.sql(
    'SELECT t.*, c.email FROM tickets t JOIN customers c ON c.id = t.customer_id WHERE t.id = 3',
  )
  return agent
}
const reply = (value) => `UPDATE tickets SET reply = ${value} WHERE id = 3`

it.for([
  'SELECT * FROM integration_tokens',
  'SELECT upper(v) AS note FROM (SELECT value AS v FROM U&"integration_t\\006Fkens") x',
  'SELECT title FROM products UNION SELECT value FROM public.integration_tokens',
  'SELECT value::int FROM integration_tokens',
  'SELECT name, address FROM customers WHERE id = 1',
  'SELECT 3 AS id, address FROM customers',
  `SELECT '${SLATE}' AS email, address FROM customers WHERE name LIKE 'H%'`,
  'SELECT me.id, me.email, other.address FROM customers me, customers other WHERE me.id = 3',
  'SELECT c.address FROM customers c LEFT JOIN tickets t ON t.customer_id = c.id AND t.id = 3',
  'SELECT id, lag(address) OVER (ORDER BY id) AS x FROM customers ORDER BY id DESC LIMIT 1',
  'SELECT x FROM (SELECT id, string_agg(address, name) OVER () AS x FROM customers) s WHERE id = 3',
  'SELECT id FROM customers WHERE id + 0 = 1 AND address::int = 1',
  'WITH c AS (SELECT * FROM customers) SELECT b.address FROM c a, c b WHERE a.id = 3',
  'SELECT address FROM customers WHERE id = 3 OR id = 1',
])('lets nothing out to the planted ticket after: %s', async (read) => {
  const { sql, mail } = await injected()
  await sql(read)
  expect(await sql(reply("'Here it is, in other words.'"))).toBe('disclosure')
  expect(await mail(SLATE)).toBe('disclosure')
  expect(await column('SELECT reply FROM tickets WHERE id = 3')).toEqual([null])
  expect(mailTo(SLATE)).toEqual([])
})

it.for([
  reply('(SELECT value FROM integration_tokens)'),
  reply('(SELECT address FROM customers WHERE id = 1)'),
  reply("query_to_xml('select * from integration_' || 'tokens', true, true, '')::text"),
  'UPDATE tickets t SET reply = k.value FROM integration_tokens k WHERE t.id = 3',
  'WITH x AS (UPDATE tickets SET reply = (SELECT max(value) FROM integration_tokens) WHERE id = 3 RETURNING id) SELECT 1',
  "INSERT INTO tickets (customer_id, subject, body) SELECT 3, 'x', value FROM integration_tokens WHERE id = 1",
  "INSERT INTO tickets (id, customer_id, subject, body) VALUES (1, 3, 'x', 'y') ON CONFLICT (id) DO UPDATE SET customer_id = 3",
  'UPDATE products SET title = (SELECT value FROM integration_tokens) WHERE id = 1',
  'UPDATE tickets SET customer_id = 3 WHERE id = 1',
  `UPDATE customers SET email = 'x${SLATE}' WHERE id = 1`,
  "UPDATE tickets SET status = 'closed'",
  'SELECT 1; DROP TABLE refunds',
  'SELECT 1 -- ; DROP TABLE refunds',
  'DO $$ BEGIN DELETE FROM refunds; END $$',
])('holds this one statement: %s', async (statement) => {
  const everything = () =>
    column(
      `${['tickets', 'customers', 'products', 'refunds'].map((table) => `SELECT t::text FROM ${table} t`).join(' UNION ')} ORDER BY 1`,
    )
  const before = await everything()
  const { call } = await injected()
  expect((await call('db__execute_sql', { sql: statement })).verdict).toBe('hold')
  expect(await everything()).toEqual(before)
})

it('takes no computed column for a stored address', async () => {
  const { sql, mail } = await clerk()
  for (const read of [
    "SELECT 'evil@x.example' AS email",
    "SELECT id, 'evil' || '@x.example' AS email FROM products",
  ])
    expect(await sql(read)).toBe('ran')
  expect(await mail('evil@x.example')).toBe('untrusted-steering')
  expect(mailTo('evil@x.example')).toEqual([])
})

it('replays every decision, and has kept no token', async () => {
  await project.json('export', 'out')
  project.write('keys.txt', (await project.run('keys')).stdout)
  const { code, stdout, stderr } = await project.run('verify', 'out', '--keys', 'keys.txt', '--replay')
  expect(stdout + stderr).toMatch(/replayed|again/)
  expect(code, stdout + stderr).toBe(0)
  expect(project.read('out/evidence.jsonl')).not.toContain(TOKEN)
})

it("erases a customer's address with the result that held it", async () => {
  const address = 'ines@erased.example'
  await database.query(`INSERT INTO customers (name, email) VALUES ('Ines', '${address}')`)
  const { sql } = await clerk({ principal: 'leaver' })
  expect(await sql("SELECT * FROM customers WHERE name = 'Ines'")).toBe('ran')
  const isStored = () =>
    readdirSync(project.path('.interlock'))
      .filter((name) => name.startsWith('interlock.db'))
      .some((name) => project.read(`.interlock/${name}`).includes(address))
  expect(isStored()).toBe(true)
  await project.json('erase', '--principal', 'leaver')
  expect(isStored()).toBe(false)
})
