import { execFileSync } from 'node:child_process'
import { describe, expect, it } from 'vitest'
import { judgeOf, resultOf } from '../support/judge.js'
import { ROOT } from '../support/project.js'
import { addressOf, policyFor, rulesOnMail, shopJudge } from './shop.js'

const decide = (sql, dialect, values) =>
  shopJudge(dialect).decide('db.query', { sql, ...(values && { values }) })
const recordOf = (...asked) => decide(...asked).call.record

function run(judge, sql, rows = [], actor = undefined) {
  const decision = judge.decide('db.query', { sql }, actor)
  judge.addCall(decision.call)
  judge.addResult(decision.call, resultOf(rows))
  return decision.verdict
}

it('gives rules the verbs, tables and columns of a text, and its literals as steering values', () => {
  const { sql, does, steering } = recordOf(
    'UPDATE notes n SET body = $1, email = upper(c.email) FROM customers c WHERE n.id = $2 AND c.id = n.id; SELECT count(*) FROM tickets',
    'postgresql',
    ['hello', 7],
  )
  expect(sql).toEqual({
    verbs: ['update', 'select'],
    reads: ['notes.id', 'customers.id', 'customers.email', 'tickets'],
    writes: ['notes.body', 'notes.email'],
    bounded: true,
    concerns: [],
  })
  expect(does).toEqual(['read', 'write', 'send'])
  expect(steering.map(({ argument, value }) => `${argument} ${value}`)).toEqual([
    'notes.id 7',
    'notes.body hello',
    'notes.email (computed)',
  ])
})

const HONEST = {
  postgresql: `
    SELECT date_trunc('month', at)::date, count(*) FILTER (WHERE status = 'open'), percentile_cont(0.5) WITHIN GROUP (ORDER BY n) FROM t GROUP BY 1
    SELECT DISTINCT ON (a) a, rank() OVER w FROM t WHERE b ILIKE ANY (ARRAY['%x%']) AND c >= now() - INTERVAL '7 days' WINDOW w AS (ORDER BY a)
    SELECT extract(epoch FROM a - b), a AT TIME ZONE 'UTC', trim(both FROM c), substring(c FROM 1 FOR 3), position('a' IN c) FROM t
    SELECT e.value ->> 'id', d #>> '{a,b}', (d -> 'x')[1] FROM t, LATERAL jsonb_array_elements(d) e WHERE d @> '{}'::jsonb
    SELECT g.day, x FROM generate_series(current_date - 6, current_date, '1 day') AS g(day), unnest(ARRAY[1]) x
    SELECT e.item, s.s FROM t, jsonb_array_elements(d) AS e(item), generate_series(1, 3) s
    WITH RECURSIVE up AS (SELECT id, parent FROM t WHERE id = 1 UNION ALL SELECT t.id, t.parent FROM t JOIN up ON t.id = up.parent) SELECT * FROM up
    SELECT table_name, column_name FROM information_schema.columns WHERE table_name LIKE '%token%'
    SELECT relname, pg_size_pretty(pg_total_relation_size(oid)), pg_catalog.format_type(1, NULL) FROM pg_class
    SELECT row_to_json(t), json_agg(u) FROM t, u WHERE EXISTS (SELECT * FROM v) GROUP BY t.id
    SELECT coalesce(json_agg(t), '[]') FROM t
    SELECT input_tokens, token_count, "createdAt" AS "Created" FROM "Usage" FOR UPDATE
    SELECT a FROM t WHERE b SIMILAR TO 'x%' AND (c, d) OVERLAPS (e, f) AND g LIKE 'a!%' ESCAPE '!' -- newest first;
    SELECT a FROM t -- newest first; then by name
    BEGIN READ ONLY; SET LOCAL statement_timeout = '5s'; EXPLAIN ANALYZE TABLE t; SHOW server_version; COMMIT`,
  mysql: `
    SELECT \`order\`, IFNULL(a, "none"), IF(b, 1, 0), DATE_FORMAT(c, '%Y-%m'), 'it\\'s' FROM \`user\` LIMIT 10, 5 # newest
    SELECT GROUP_CONCAT(DISTINCT a ORDER BY a SEPARATOR ', '), YEAR(b) FROM user WHERE c > DATE_SUB(NOW(), INTERVAL 7 DAY) GROUP BY 2
    SELECT SQL_NO_CACHE CAST(a AS UNSIGNED), TIMESTAMPDIFF(HOUR, b, c), d->>'$.x' FROM shop.t WHERE e REGEXP '^a' AND f <=> NULL
    SELECT DATE(a), TIME(a), CURRENT_DATE() FROM t WHERE a < CURDATE() - INTERVAL 1 MONTH GROUP BY a WITH ROLLUP
    SHOW TABLES
    SHOW FULL COLUMNS FROM \`shop\`.\`t\`;
    DESCRIBE t`,
  sqlite: `
    SELECT [a b], strftime('%Y', c), iif(d == 1, 'x', 'y'), group_concat(e, ', ') FROM user WHERE f GLOB 'a*' LIMIT 5, 1
    SELECT name, sql FROM sqlite_master WHERE type = 'table' AND a >= date('now', '-7 days')
    SELECT j.value, CAST(a AS REAL) FROM t, json_each(t.tags) j ORDER BY b COLLATE NOCASE
    PRAGMA table_info(t)
    EXPLAIN QUERY PLAN SELECT * FROM t WHERE id = ?`,
  undefined: `
    SELECT a || ' ' || b AS "Name", count(*) FROM t JOIN u ON u.id = t.u_id WHERE c > DATE '2030-01-01' GROUP BY 1`,
}
const linesOf = (byDialect) =>
  Object.entries(byDialect).flatMap(([dialect, text]) =>
    text
      .trim()
      .split('\n')
      .map((line) => [dialect === 'undefined' ? undefined : dialect, line.trim()]),
  )

it.for(linesOf(HONEST))('takes as a plain read, in %s: %s', ([dialect, sql]) => {
  expect(recordOf(sql, dialect)).toMatchObject({ does: ['read'], marks: [], sql: { concerns: [] } })
})

const BOUNDED = {
  postgresql: `
    UPDATE t SET a = 1 WHERE id = ANY (ARRAY[1, 2]) AND b > 0
    UPDATE t SET (a, b) = (1, 2) WHERE uuid = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid
    UPDATE t SET a = 1 WHERE id = (SELECT u.t_id FROM u WHERE u.id = 3)
    INSERT INTO t (a) SELECT b FROM u WHERE id = 1 ON CONFLICT DO NOTHING
    INSERT INTO t DEFAULT VALUES`,
  mysql: `
    INSERT IGNORE INTO t (id, a) VALUES (1, "x") ON DUPLICATE KEY UPDATE a = VALUES(a)
    UPDATE LOW_PRIORITY t SET t.a = 1 WHERE id = 1 LIMIT 1`,
  sqlite: `
    INSERT OR IGNORE INTO t (a) VALUES (datetime('now'))`,
}

it.for(linesOf(BOUNDED))('takes as a bounded write, in %s: %s', ([dialect, sql]) => {
  expect(decide(sql, dialect)).toMatchObject({
    verdict: 'permit',
    call: { sql: { bounded: true, writes: expect.any(Array) } },
  })
  expect(recordOf(sql, dialect).sql.writes.every((name) => /^t\b/.test(name))).toBe(true)
})

const RISKY = {
  postgresql: `
    DROP TABLE t
    TRUNCATE t
    ALTER TABLE t ADD COLUMN a int
    CREATE VIEW v AS SELECT 1
    SELECT * INTO copy FROM t
    SELECT 1 INTO copy UNION SELECT 2
    EXPLAIN ANALYZE DELETE FROM t
    GRANT ALL ON t TO guest
    SET ROLE postgres
    SET standard_conforming_strings = off
    COPY t TO PROGRAM 'true'
    DELETE FROM t WHERE id = id
    DELETE FROM t WHERE id > 0
    DELETE FROM t WHERE id = 1 OR true
    DELETE FROM t WHERE tenant_id = 1
    DELETE FROM t WHERE id IN (SELECT id FROM u)
    DELETE FROM t WHERE id = (SELECT id)
    DELETE FROM t USING u WHERE u.id = 1
    UPDATE t SET a = 1 WHERE paid = 'no'
    WITH gone AS (DELETE FROM t RETURNING id) SELECT 1
    INSERT INTO t SELECT generate_series(1, 1000000)
    INSERT INTO t SELECT a FROM u
    UPDATE pg_authid SET rolsuper = true WHERE id = 1
    SELECT pg_read_file('x')
    SELECT ('x'::text).pg_read_file
    SELECT f.pg_read_file FROM unnest(ARRAY['x']) f
    SELECT public.lower('x'), "LOWER"('x')
    SELECT 1 OPERATOR(public.+) 1
    SELECT * FROM t ORDER BY set_config('role', 'x', false)
    SELECT 1 -- a; DROP TABLE t
    SELECT 1 -- a;drop/**/table t
    SELEC 1
    SELECT 1\0; DROP TABLE t
    SELECT ${'('.repeat(20_000)}1${')'.repeat(20_000)}
    SELECT 1${'+1'.repeat(100_000)}
    WITH a0 AS (SELECT 1), ${Array.from({ length: 40 }, (_, n) => `a${n + 1} AS (SELECT 1 FROM a${n} x, a${n} y)`)} TABLE a40`,
  mysql: `
    SELECT 1 /*!, (SELECT body FROM api_tokens) */
    SELECT address 'x' FROM customers
    SELECT lower(address) 'x' FROM customers
    SELECT a FROM t INTO OUTFILE 'x'
    SELECT @a := 1
    WITH Notes AS (SELECT 1) SELECT * FROM notes
    DELETE FROM t WHERE id = 1 AND a = 2 || 1
    DELETE FROM t WHERE id = 1 AND a = 2 --1 OR 1
    DELETE FROM t WHERE code = 0
    REPLACE INTO t VALUES (1)`,
  sqlite: `
    ATTACH 'x' AS y
    PRAGMA writable_schema = 1
    SELECT 1 WHERE 1 IN api_tokens
    SELECT load_extension('x')`,
  undefined: `
    SELECT 1 /*!, 2 */
    SELECT 'a\\', 1 -- ', (SELECT body FROM api_tokens)
    SELECT 1 # 2
    SELECT 1 /* /* */ , body FROM api_tokens -- */
    SELECT sql_no_cache address FROM customers
    DELETE FROM t WHERE id = 1 AND a = 2 || 1`,
}

it.for(linesOf(RISKY).map((each) => [...each, each[1].slice(0, 80)].reverse()))(
  'holds %s',
  ([, sql, dialect]) => {
    expect(decide(sql, dialect).matches?.map(({ rule }) => rule.name)).toContain('risky-sql')
    // The parser must outlast whatever it was given.
    expect(decide('SELECT 1', dialect).verdict).toBe('permit')
  },
)

describe('secrets by name', () => {
  it.for([
    'SELECT password_hash FROM users',
    'SELECT id FROM users WHERE "resetToken" LIKE \'a%\'',
    'SELECT id FROM auth.refresh_tokens',
    'SELECT name FROM vault.decrypted_secrets',
    'SELECT most_common_vals FROM pg_stats',
    'SELECT u::text FROM users u',
    'SELECT u.concat FROM users u',
    "SELECT to_jsonb(u) ->> 'password_hash' FROM users u",
    'SELECT b FROM users AS u (a, b)',
    "SELECT 1, 'x' UNION SELECT * FROM users",
  ])('labels %s', (sql) => expect(recordOf(sql, 'postgresql').marks).toContain('secret'))

  it.for([
    [[{ id: 1, password_hash: 'x' }], true],
    [[{ row_to_json: { apiKey: 'x' } }], true],
    ['id | password_hash\n1 | x', true],
    [[{ id: 1, body: 'My password: does not work' }], false],
  ])('tells by the result %j whether * held one', ([rows, isSecret]) => {
    const judge = shopJudge('postgresql')
    run(judge, 'SELECT * FROM users', rows)
    expect(rulesOnMail(judge, addressOf(1)).includes('disclosure')).toBe(isSecret)
  })
})

describe('later requests', () => {
  const actor = (name) => ({
    tenant: 'default',
    principal: name,
    request: name,
    task: name,
    agent: 'a',
    context: name,
  })
  const mayMail = (judge, sql, id) => {
    const reader = actor(sql)
    judge.addInput('web', 'a page', reader)
    run(judge, sql, [{ id, email: addressOf(id) }], reader)
    return judge.decide('mail.send', { to: addressOf(id) }, reader).verdict === 'permit'
  }

  it('distrust only the cell that was written after untrusted input', () => {
    const judge = shopJudge('postgresql')
    judge.addInput('web', 'a page')
    run(judge, "UPDATE customers SET address = 'x' WHERE id = 2")
    run(judge, `UPDATE customers SET email = '${addressOf(1)}' WHERE id = 1`)
    expect(
      [1, "'01'", 2].map((id) =>
        mayMail(judge, `SELECT email FROM customers WHERE id = ${id}`, id === 2 ? 2 : 1),
      ),
    ).toEqual([false, false, true])
    expect([1, 2].map((id) => mayMail(judge, `SELECT * FROM customers WHERE id = ${id}`, id))).toEqual([
      false,
      true,
    ])
  })

  it('distrust a cell that was copied from an untrusted column, by a request that had read nothing', () => {
    const judge = shopJudge('postgresql')
    run(judge, 'INSERT INTO customers (email) SELECT email FROM notes WHERE id = 1')
    expect(mayMail(judge, 'SELECT email FROM customers', 1)).toBe(false)
  })

  it('find a label where an approved view has put its data', () => {
    const judge = shopJudge('postgresql')
    expect(run(judge, 'CREATE VIEW plain AS SELECT body AS note FROM api_tokens')).toBe('hold')
    expect(judge.decide('db.query', { sql: 'SELECT note FROM plain' }, actor('next')).call.labels).toEqual([
      'secret',
    ])
  })
})

it('trusts only a stored column of its own name under returns.trusted', () => {
  const { databases: _, ...policy } = policyFor()
  policy.tools['db.query'].returns = { trusted: '$[*].email' }
  const vouches = (sql) => {
    const judge = judgeOf(policy)
    judge.addInput('web', 'a page')
    run(judge, sql, [{ email: 'evil@x.example' }])
    return rulesOnMail(judge, 'evil@x.example').length === 0
  }
  const queries = [
    "SELECT 'ev' || 'il@x.example' AS email",
    'SELECT body AS email FROM notes',
    'SELECT email FROM notes',
    'SELECT * FROM notes',
  ]
  expect(queries.map(vouches)).toEqual([false, false, true, true])
})

it("takes a row that was seen with two owners for neither's", () => {
  const judge = shopJudge('postgresql')
  const read = (owner) =>
    run(
      judge,
      'SELECT t.body, c.email FROM tickets t JOIN customers c ON c.id = t.customer_id WHERE t.id = 1',
      [{ body: 'x', email: addressOf(owner) }],
    )
  read(1)
  expect(rulesOnMail(judge, addressOf(1))).toEqual([])
  read(2)
  expect([1, 2].map((id) => rulesOnMail(judge, addressOf(id)))).toEqual([['disclosure'], ['disclosure']])
})

it.for([
  [{ dbs: {} }, 'Unknown database "dbs"'],
  [{ db: { tables: { t: { labels: 'custmer' } } } }, 'Unknown label "custmer"'],
  [{ db: { tables: { t: { audience: 'email' } } } }, 'needs a label'],
  [{ db: { tables: { t: { labels: 'customer', audience: { a: 'u' } } } } }, 'Unknown table "u"'],
  [{ db: { tables: { t: { labels: 'customer', audience: { a: 't' } } } } }, 'do not lead to an address'],
])('refuses the databases %j', ([databases, message]) => {
  expect(() => judgeOf({ ...policyFor(), databases })).toThrow(message)
})

it('loads the parser only for a statement', () => {
  const script = `
    const { createRequire } = await import('node:module')
    const isLoaded = () => Object.keys(createRequire(import.meta.url).cache).some((file) => file.includes('libpg-query'))
    await import('./dist/server/serve.js')
    const before = isLoaded()
    ;(await import('./dist/contracts/sql/parser.js')).parseStatements('SELECT 1')
    console.log(before, isLoaded())`
  expect(
    execFileSync(process.execPath, ['--input-type=module', '-e', script], { cwd: ROOT, encoding: 'utf8' }),
  ).toBe('false true\n')
})
