// Times the judging of SQL: the parser's start, and decisions on statements of growing size. Usage: node bench/sql.mjs
import { fileURLToPath } from 'node:url'
import { OfflineJudge } from '../dist/analysis/replay/offline-judge.js'
import { parseStatements } from '../dist/contracts/sql/parser.js'
import { loadPolicy } from '../dist/runtime/policy-files.js'

const ROUND_MS = 400

const rows = (count) => Array.from({ length: count }, (_, at) => `('Product ${at}', ${at + 1})`)
const STATEMENTS = {
  'one row': 'SELECT * FROM tickets WHERE id = 7',
  'a join':
    'SELECT t.*, c.name, c.email FROM tickets t JOIN customers c ON c.id = t.customer_id WHERE t.id = 7',
  'an update': "UPDATE tickets SET reply = 'We have sent a new one.', status = 'closed' WHERE id = 7",
  'an insert of 1,000 rows': `INSERT INTO products (title, price) VALUES ${rows(1000)}`,
  'an insert of 10,000 rows': `INSERT INTO products (title, price) VALUES ${rows(10_000)}`,
}

/** The best of three rounds, in microseconds. */
function timed(work) {
  const round = () => {
    const start = performance.now()
    let runs = 0
    for (; performance.now() - start < ROUND_MS; runs++) work()
    return ((performance.now() - start) * 1000) / runs
  }
  return Math.round(Math.min(round(), round(), round()))
}

const policy = loadPolicy(fileURLToPath(new URL('../examples/support/policy.yaml', import.meta.url)))
const judge = new OfflineJudge(policy, 0)
const start = performance.now()
parseStatements('SELECT 1')
console.log(`The parser starts in ${Math.round(performance.now() - start)} ms.`)
for (const [name, sql] of Object.entries(STATEMENTS)) {
  const { verdict } = judge.decide('db.execute_sql', { sql })
  const [parsing, whole] = [() => parseStatements(sql), () => judge.decide('db.execute_sql', { sql })].map(
    timed,
  )
  console.log(`${name}: ${verdict} in ${whole} µs, of which parsing is ${parsing} µs`)
}
