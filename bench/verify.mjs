// Times `interlock export` and `interlock verify` on a long log: node bench/verify.mjs [RECEIPTS]
import { spawnSync } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Progress } from '../dist/cli/progress.js'
import { DataFolder } from '../dist/deployment/data-folder.js'
import { Keyring } from '../dist/deployment/keyring.js'
import { salted, seal } from '../dist/receipts/chain.js'
import { SqliteStore } from '../dist/store/sqlite/sqlite-store.js'

const RECEIPTS = Number(process.argv[2] ?? 1_000_000)
const RECEIPTS_PER_COMMIT = 32
const MAIN = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url))
// Linux hands a parent's peak memory on to its child, so the log is written in a process of its own.
const WRITING = 'write'
const REPORT_USAGE = `data:text/javascript,import { writeSync } from 'node:fs';
  process.on('exit', () => writeSync(3, JSON.stringify(process.resourceUsage())))`

/** Calls and their outcomes by turns, a hundred receipts to a request. */
function receiptAt(seq) {
  const id = String(Math.floor(seq / 100)).padStart(18, '0')
  const who = { tenant: 'default', principal: 'ana', agent: 'ops', request: `req_${id}`, task: `task_${id}` }
  const shared = { ...who, seq, time: 1_894_006_800_000 + seq, tool: 'crm.get_customer' }
  if (seq % 2 === 0) {
    const result = {
      content: [{ type: 'text', text: JSON.stringify({ id: seq, email: `c${seq}@example.com` }) }],
    }
    return [{ ...shared, kind: 'outcome', call: seq - 1, status: 'ok', does: ['read'] }, result]
  }
  const decided = { verdict: 'permit', policy: 'f'.repeat(32), scope: 1, history: { request: seq - 1 } }
  const standing = { used: [{ calls: seq % 100, retries: 0, spend: '0', runtimeMs: 1000 }], isRetry: false }
  return [
    { ...shared, ...decided, kind: 'decision', reversibility: 'reversible' },
    { args: { id: seq }, standing },
  ]
}

async function writeLog(data) {
  data.create()
  const key = new Keyring(data.keyFolder('decider')).current
  new Keyring(data.keyFolder('recorder'))
  const store = new SqliteStore(data.storeFile, (head) => seal(head, key))
  const progress = new Progress(RECEIPTS)
  while (store.nextSeq() <= RECEIPTS) {
    await store.transact(() => {
      for (let left = RECEIPTS_PER_COMMIT; left > 0 && store.nextSeq() <= RECEIPTS; left--) {
        const [receipt, value] = receiptAt(store.nextSeq())
        const evidence = salted(JSON.stringify(value))
        store.addReceipt({ ...receipt, evidence: evidence.digest }, evidence)
      }
    })
    progress.update(store.nextSeq(), 'Writing the log')
  }
  progress.clear()
  await store.close()
}

function run(folder, ...args) {
  const startedAt = performance.now()
  const options = { cwd: folder, stdio: ['ignore', 'pipe', 'inherit', 'pipe'], encoding: 'utf8' }
  const { status, output } = spawnSync(process.execPath, ['--import', REPORT_USAGE, ...args], options)
  if (status !== 0) throw new Error(`${args.join(' ')} failed: ${output[1]}`)
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(output[3])
  const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`
  const cpu = seconds((userCPUTime + systemCPUTime) / 1000)
  const cost = `${seconds(performance.now() - startedAt)}, ${cpu} of CPU, ${Math.round(maxRSS / 1024)} MB`
  return { printed: output[1], cost }
}

if (process.argv[3] === WRITING) await writeLog(new DataFolder('data'))
else {
  const folder = mkdtempSync(join(tmpdir(), 'interlock-bench-'))
  try {
    run(folder, fileURLToPath(import.meta.url), String(RECEIPTS), WRITING)
    writeFileSync(join(folder, 'keys.txt'), run(folder, MAIN, 'keys', '--data', 'data').printed)
    console.log(`export: ${run(folder, MAIN, 'export', 'audit', '--data', 'data').cost}`)
    const { printed, cost } = run(folder, MAIN, 'verify', 'audit', '--keys', 'keys.txt')
    console.log(`verify: ${cost}\n${printed}`)
  } finally {
    rmSync(folder, { recursive: true })
  }
}
