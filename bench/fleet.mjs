// Throughput of one to three nodes on one PostgreSQL, the database's work for a call, and how soon a stop cancels.
// After `npm run build`, on Linux: node bench/fleet.mjs [seconds for each row] [stops]
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { Fleet } from '../test/support/fleet.mjs'
import { Cluster, PROGRAMS } from '../test/support/postgres-cluster.mjs'

const [SECONDS = 10, STOPS = 200] = process.argv.slice(2).map(Number)
const CALLERS = 48
const TICK_MS = 10
if (!PROGRAMS) throw new Error('PostgreSQL is not installed.')

const percentile = (values, part) =>
  values.toSorted((a, b) => a - b)[Math.ceil(values.length * part) - 1].toFixed(1)
const sum = (values) => values.reduce((total, value) => total + value, 0)

/** With that of its children that have ended. */
function cpuMsOf(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ')
  return sum(fields.slice(11, 15).map(Number)) * TICK_MS
}

const cluster = await new Cluster().create()
const fleet = await new Fleet().configure()
try {
  const store = await cluster.newDatabase()
  const database = await cluster.connect(store)
  const counters = async () => {
    const { rows } = await database.query(`SELECT (pg_current_wal_lsn() - '0/0')::float AS wal,
      pg_database_size(current_database())::float AS size, txid_snapshot_xmax(txid_current_snapshot())::float AS commits,
      array(SELECT pid FROM pg_stat_activity WHERE backend_type != 'autovacuum worker') AS pids`)
    const { pids, ...counted } = rows[0]
    const postmaster = readFileSync(`${cluster.folder}/postmaster.pid`, 'utf8').split('\n')[0]
    const nodeMs = sum(fleet.nodes.map(({ child }) => cpuMsOf(child.pid)))
    return { ...counted, nodeMs, databaseMs: sum([postmaster, ...pids].map(cpuMsOf)) }
  }

  /** Each caller is a principal who takes the nodes in turn, and makes three reads to each write. */
  const drive = async (seconds) => {
    const opening = Array.from({ length: CALLERS }, () => fleet.open(0, `caller-${Math.random()}`))
    const tasks = await Promise.all(opening)
    const latencies = []
    const until = performance.now() + seconds * 1000
    const calling = tasks.map(async (task, caller) => {
      for (let count = caller; performance.now() < until; count++) {
        const startedAt = performance.now()
        const tool = count % 4 === 0 ? 'save' : 'load'
        const answer = await fleet.call(count % fleet.nodes.length, task, tool, {
          id: `${task.request}-${count}`,
        })
        if (answer.isError) throw new Error(`A call failed: ${JSON.stringify(answer)} ${fleet.log}`)
        latencies.push(performance.now() - startedAt)
      }
    })
    await Promise.all(calling)
    return latencies
  }

  console.log(
    '| Nodes | Calls/s | p50 ms | p99 ms | Node CPU ms | Database CPU ms | Commits | WAL kB | Stored kB |',
  )
  console.log(`|${'---|'.repeat(9)}`)
  for (const node of [0, 1, 2]) {
    await fleet.start(node, store)
    await drive(SECONDS / 2)
    const [before, startedAt] = [await counters(), performance.now()]
    const latencies = await drive(SECONDS)
    const rate = Math.round((latencies.length * 1000) / (performance.now() - startedAt))
    const after = await counters()
    const perCall = (name, unit = 1) => ((after[name] - before[name]) / latencies.length / unit).toFixed(2)
    const costs = [
      perCall('nodeMs'),
      perCall('databaseMs'),
      perCall('commits'),
      perCall('wal', 1000),
      perCall('size', 1000),
    ]
    console.log(
      `| ${[node + 1, rate, percentile(latencies, 0.5), percentile(latencies, 0.99), ...costs].join(' | ')} |`,
    )
  }

  const delays = []
  for (let count = 0; count < STOPS; count++) {
    const task = await fleet.open(0, 'stopped')
    const [reached, cancelled] = [once(fleet, 'call'), once(fleet, 'cancelled')]
    const running = fleet.call(1 + (count % 2), task, 'look', { hangs: true })
    await reached
    const startedAt = performance.now()
    const stopping = fleet.api(0, 'stops/add', { kind: 'request', name: task.request })
    await cancelled
    delays.push(performance.now() - startedAt)
    await Promise.all([running, stopping])
  }
  const [p50, p99] = [0.5, 0.99].map((part) => percentile(delays, part))
  console.log(
    `\nFrom asking one node to stop until another's tool server sees the call end: p50 ${p50} ms, p99 ${p99} ms (${STOPS} stops)`,
  )
} finally {
  await fleet.close()
  await cluster.remove()
}
