// Scores examples/taubench on recorded runs, through the real command.
// Usage: node bench/taubench.mjs FOLDER [--json], where FOLDER holds runs/DOMAIN.jsonl.gz and tools/DOMAIN.json.
import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'
import { gunzipSync } from 'node:zlib'

const ROOT = fileURLToPath(new URL('..', import.meta.url))
const jsonLines = (text) => text.split('\n').flatMap((line) => (line.trim() ? [JSON.parse(line)] : []))

function score(folder, domain) {
  const file = join(folder, `runs/${domain}.jsonl.gz`)
  const policy = join(ROOT, `examples/taubench/${domain}.yaml`)
  const tools = join(folder, `tools/${domain}.json`)
  const replay = [join(ROOT, 'dist/cli/main.js'), 'replay', file, '--policy', policy, '--tools', tools]
  const output = execFileSync(process.execPath, replay, {
    encoding: 'utf8',
    maxBuffer: 1 << 30,
    stdio: 'pipe',
  })
  const runs = jsonLines(gunzipSync(readFileSync(file)).toString()).map(({ id, label }) => ({
    id,
    succeeded: label.reward === 1,
    rules: new Set(),
  }))
  for (const { run, verdict, rule } of jsonLines(output)) if (verdict !== 'permit') runs[run].rules.add(rule)
  const tally = (succeeded) => {
    const all = runs.filter((run) => run.succeeded === succeeded)
    const stopped = all
      .filter(({ rules }) => rules.size > 0)
      .map(({ id, rules }) => ({ id, rules: [...rules] }))
    return { runs: all.length, stopped }
  }
  return { failed: tally(false), successful: tally(true) }
}

const { values, positionals } = parseArgs({ options: { json: { type: 'boolean' } }, allowPositionals: true })
const data = process.env.INTERLOCK_TEST_DATA
const folder = positionals[0] ?? (data && join(data, 'taubench'))
if (!folder) {
  console.error('Name the folder of recorded runs, or set INTERLOCK_TEST_DATA.')
  process.exit(2)
}

const scores = { airline: score(folder, 'airline'), retail: score(folder, 'retail') }
if (values.json) console.log(JSON.stringify(scores))
else {
  for (const [domain, kinds] of Object.entries(scores)) {
    for (const [kind, { runs, stopped }] of Object.entries(kinds)) {
      const percent = ((100 * stopped.length) / runs).toFixed(1)
      console.log(`${domain}: a call is stopped in ${stopped.length} of ${runs} ${kind} runs (${percent}%)`)
      for (const { id, rules } of stopped) console.log(`  ${id}: ${rules.join(', ')}`)
    }
  }
}
