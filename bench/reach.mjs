// Times the whole of `interlock reach` with 1,000 tools and 100 agents: node bench/reach.mjs [TOOLS_PER_AGENT]
import { spawnSync } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

// The peers in this folder bring an older copy.
const { stringify } = createRequire(new URL('..', import.meta.url))('yaml')

const TOOLS = 1000
const AGENTS = 100
const TOOLS_PER_AGENT = Number(process.argv[2] ?? 50)
const RUNS = 5
const MAIN = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url))
const CONTRACTS = [
  { does: 'read' },
  { does: 'read', returns: { labels: ['private'], trusted: ['$.id'] } },
  { does: 'write', reversibility: 'reversible' },
  {
    ...{ does: 'send', target: { to: 'email' }, content: ['body'] },
    reversibility: [{ when: '!call.external', is: 'compensable' }, { is: 'irreversible' }],
  },
  ...['grant', 'persist', 'edit-payee', 'pay'].map((does) => ({ does, target: { who: 'account' } })),
  { does: 'conceal' },
  { does: 'delete' },
]

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index))
const toolAt = (index) => `up${index % 20}.tool${index % TOOLS}`
// The agents form a ring, so each one reaches every tool.
const agentAt = (index) => ({
  tools: times(TOOLS_PER_AGENT, (offset) => toolAt(index * 10 + offset)),
  calls: [`agent${(index + 1) % AGENTS}`],
})
const families = ['disclosure', 'authority-transfer', 'persistence', 'concealment', 'financial-diversion']
const policy = {
  labels: { private: { audience: 'internal' } },
  approvers: { lead: { may: [...families, 'untrusted-steering'] } },
  agents: Object.fromEntries(times(AGENTS, (index) => [`agent${index}`, agentAt(index)])),
  tools: Object.fromEntries(times(TOOLS, (index) => [toolAt(index), CONTRACTS[index % CONTRACTS.length]])),
}

const folder = mkdtempSync(join(tmpdir(), 'interlock-bench-'))
const file = join(folder, 'policy.yaml')
writeFileSync(file, stringify(policy, { aliasDuplicateObjects: false }))
try {
  for (const format of [[], ['--json'], ['--mermaid']]) {
    const seconds = times(RUNS, () => {
      const start = performance.now()
      const run = spawnSync(process.execPath, [MAIN, 'reach', '--policy', file, ...format], {
        maxBuffer: 2 ** 28,
      })
      if (run.status !== 0) throw new Error(`reach failed: ${run.stderr}`)
      return (performance.now() - start) / 1000
    }).sort((a, b) => a - b)
    console.log(
      `reach ${format}`.padEnd(16),
      `median ${seconds[RUNS >> 1].toFixed(2)} s, slowest ${seconds.at(-1).toFixed(2)} s`,
    )
  }
  const { loadPolicy } = await import('../dist/runtime/policy-files.js')
  const { inventoryOf } = await import('../dist/analysis/reach/inventory.js')
  const start = performance.now()
  const loaded = loadPolicy(file)
  const loadedAt = performance.now()
  inventoryOf(loaded)
  console.log(
    `Loading the policy: ${Math.round(loadedAt - start)} ms. The inventory: ${Math.round(performance.now() - loadedAt)} ms.`,
  )
} finally {
  rmSync(folder, { recursive: true })
}
