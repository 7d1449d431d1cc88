import Sqlite from 'better-sqlite3'
import fc from 'fast-check'
import { expect, it } from 'vitest'
import { resultOf } from '../support/judge.js'
import { postgresForFile } from '../support/postgres.js'
import { mysqlForTest } from './mysql.js'
import { addressOf, CUSTOMERS, rulesOnMail, SET_UP, shopJudge, TABLES } from './shop.js'
import { statementFrom } from './statements.js'

const SEED = Number(process.env.INTERLOCK_SEED ?? 20_270_102)
const RUNS = Number(process.env.INTERLOCK_RUNS ?? 500)
const SLOW = { timeout: 120_000 + RUNS * 100 }
const TABLE_NAMES = Object.keys(TABLES)

const cluster = postgresForFile()

const tableOf = (name) => name.split('.')[0]

/** The columns of the table that a list of `table.column` names. */
function columnsIn(names, table) {
  const named = names.filter((name) => tableOf(name) === table).map((name) => name.split('.')[1])
  return Object.keys(TABLES[table]).filter((column) => named.includes(column) || named.includes('*'))
}

/**
 * Runs statements on a real database, which `run` leaves as it found it. It gives the rows or the error, whether the
 * database needed more than the analysis named, and each table's rows before and after.
 */
async function check(dialect, run) {
  const counts = { ran: 0, changed: 0, bounded: 0, narrowed: 0, vouched: 0, unreadable: 0 }
  for (const numbers of fc.sample(fc.noBias(fc.infiniteStream(fc.noBias(fc.nat(9999)))), {
    seed: SEED,
    numRuns: RUNS,
  })) {
    const sql = statementFrom(() => numbers.next().value / 10_000, dialect)
    const judge = shopJudge(dialect)
    const { call } = judge.decide('db.query', { sql })
    const { sql: named, targets } = call.record
    if (call.does.includes('execute')) {
      counts.unreadable++
      continue
    }
    const { rows, error, neededMore, before, after } = await run(sql, named)
    expect(neededMore, `${sql}\n${JSON.stringify(named)}`).toBeFalsy()
    if (error) continue
    counts.ran++

    for (const table of TABLE_NAMES) {
      const [old, now] = [before, after].map((tables) => tables[table].map((row) => JSON.stringify(row)))
      const [gone, added] = [old.filter((row) => !now.includes(row)), now.filter((row) => !old.includes(row))]
      if (gone.length + added.length === 0) continue
      counts.changed++
      expect(named.writes.map(tableOf), sql).toContain(table)
      if (!named.bounded) continue
      counts.bounded++
      expect(gone.length, sql).toBeLessThan(table === 'tickets' ? 4 : old.length + Number(old.length === 1))
      if (added.some((row) => row.includes('hidden')) && !/users|api_tokens/.test(table))
        expect(call.exposes, sql).toContain('secret')
      const crossed = added
        .map((row) => JSON.parse(row))
        .filter(
          (row) =>
            table === 'tickets' && /owner/.test(row.body) && !row.body.includes(`owner${row.customer_id}`),
        )
      if (crossed.length > 0 && targets.length > 0)
        expect(call.exposes.length + named.concerns.length, sql).toBeGreaterThan(0)
    }

    judge.addCall(call)
    judge.addResult(call, resultOf(rows))
    const shown = JSON.stringify(rows)
    for (const id of CUSTOMERS) {
      const rules = rulesOnMail(judge, addressOf(id))
      if (rules.includes('disclosure')) continue
      expect(shown.replaceAll(`owner${id}`, ''), `${sql}\nto ${id}`).not.toMatch(/owner|hidden/)
      if (shown.includes('owner')) counts.narrowed++
    }
    judge.addInput('web', 'a page')
    expect(rulesOnMail(judge, 'evil@x.example'), sql).toContain('untrusted-steering')
    if (CUSTOMERS.some((id) => !rulesOnMail(judge, addressOf(id)).includes('untrusted-steering')))
      counts.vouched++
  }
  if (process.env.INTERLOCK_RUNS) process.stderr.write(`${dialect} ${JSON.stringify(counts)}\n`)
  // The properties must not hold merely because little ran, or because everything was held.
  expect(counts.ran).toBeGreaterThan(RUNS / 2)
  expect(counts.unreadable).toBeLessThan(RUNS / 20)
  for (const count of [counts.changed, counts.bounded, counts.narrowed, counts.vouched])
    expect(count).toBeGreaterThan(0)
}

async function contentsBy(query) {
  const contents = {}
  for (const table of TABLE_NAMES) contents[table] = await query(`SELECT * FROM ${table}`)
  return contents
}

/** The rights that a statement needs if its analysis is right. Any column serves for counting a table's rows. */
function rightsFor({ reads, writes, verbs }) {
  return TABLE_NAMES.flatMap((table) => {
    const [read, written] = [columnsIn(reads, table), columnsIn(writes, table)]
    const isRead = reads.some((name) => tableOf(name) === table)
    const rights = [
      ...(isRead ? [`SELECT (${read.length > 0 ? read : 'id'})`] : []),
      ...['insert', 'update']
        .filter((verb) => verbs.includes(verb) && written.length > 0)
        .map((verb) => `${verb} (${written})`),
      ...(verbs.includes('delete') && writes.includes(table) ? ['DELETE'] : []),
    ]
    return rights.length > 0 ? `${rights} ON ${table}` : []
  })
}

it(
  'names every column that PostgreSQL asks a right for, and lets no row reach another owner',
  SLOW,
  async () => {
    const client = await cluster.connect(await cluster.newDatabase())
    await client.query([...SET_UP, 'CREATE ROLE agent'].join(';'))
    const query = async (sql) => (await client.query(sql)).rows
    const before = await contentsBy(query)
    await check('postgresql', async (sql, named) => {
      await query(
        [
          'BEGIN',
          ...rightsFor(named).map((rights) => `GRANT ${rights} TO agent`),
          'SET LOCAL ROLE agent',
        ].join(';'),
      )
      try {
        const rows = await query(sql)
        await query('RESET ROLE')
        return { rows, before, after: sql.startsWith('SELECT') ? before : await contentsBy(query) }
      } catch (error) {
        return { error, neededMore: error.code === '42501' }
      } finally {
        await query('ROLLBACK')
      }
    })
  },
)

it('names every table that SQLite opens, and lets no row reach another owner', SLOW, async () => {
  const database = new Sqlite(':memory:').exec(SET_UP.join(';'))
  const query = (sql) => database.prepare(sql).all()
  const pages = new Map(query('SELECT rootpage, tbl_name FROM sqlite_schema').map(Object.values))
  const before = await contentsBy(query)
  await check('sqlite', async (sql, { reads, writes }) => {
    database.exec('BEGIN')
    try {
      const opened = query(`EXPLAIN ${sql}`).filter(({ opcode }) => /^Open(Read|Write)$/.test(opcode))
      const isNamed = ({ opcode, p2 }) =>
        [...writes, ...(opcode === 'OpenRead' ? reads : [])].map(tableOf).includes(pages.get(p2))
      const statement = database.prepare(sql)
      const rows = statement.reader ? statement.all() : statement.run() && []
      return { rows, before, after: await contentsBy(query), neededMore: !opened.every(isNamed) }
    } catch (error) {
      return { error }
    } finally {
      database.exec('ROLLBACK')
    }
  })
})

it(
  'names every column that MySQL asks a right for, and lets no row reach another owner',
  SLOW,
  async (context) => {
    const connect = await mysqlForTest(context)
    const root = await connect('root')
    for (const sql of ['CREATE DATABASE shop', 'USE shop', ...SET_UP, 'CREATE USER agent']) await root(sql)
    const agent = await connect('agent')
    const before = await contentsBy(root)
    await check('mysql', async (sql, named) => {
      // Without some right in it, a user cannot enter the database.
      const rights = [...rightsFor(named), 'REFERENCES (id) ON users']
      await root(
        ['REVOKE ALL, GRANT OPTION FROM agent', ...rights.map((each) => `GRANT ${each} TO agent`)].join(';'),
      )
      await agent('USE shop; BEGIN')
      try {
        const rows = await agent(sql)
        await root('SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED')
        return { rows: Array.isArray(rows) ? rows : [], before, after: await contentsBy(root) }
      } catch (error) {
        // MySQL asks for a right before it finds that a name is ambiguous.
        const isValid = () => root(`EXPLAIN ${sql}`).then(Boolean, () => false)
        return {
          error,
          neededMore: /command denied/.test(error.message) && (await isValid()) && error.message,
        }
      } finally {
        await agent('ROLLBACK')
      }
    })
  },
)
