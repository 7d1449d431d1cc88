// Fails when a source file imports against the direction of docs/architecture.md.
import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join, relative, sep } from 'node:path'

const LAYERS = [
  'cli',
  'sdk',
  'server',
  'analysis',
  'runtime',
  'monitor',
  'records',
  'catalogue',
  'deployment',
  'snapshots',
  'upstreams',
  'verify',
  'store',
  'receipts',
  'decision',
  'authority',
  'policy',
  'history',
  'contracts',
  'datalog',
  'base',
]
const FORBIDDEN = { verify: ['store', 'receipts'] }
const FIRST_PURE_LAYER = LAYERS.indexOf('decision')
const IMPURE =
  /from 'node:(?:fs|net|http|https|child_process|os|timers)[\w/]*'|Date\.now\(|new Date\(\)|Math\.random\(|\brandom(?:Bytes|UUID)\b|\bprocess\./

const root = process.argv[2] ?? 'src'
const layerOf = (file) => relative(root, file).split(sep)[0]
const isSource = (file) => /(?<!\.test)\.ts$/.test(file) && !file.split(sep).includes('testing')

function faultsIn(file) {
  const text = readFileSync(file, 'utf8')
  const layer = layerOf(file)
  const rank = LAYERS.indexOf(layer)
  if (rank < 0) return [`${file}: "${layer}" is not a layer`]
  const faults = []
  for (const [, path] of text.matchAll(/(?:from |import\(?\s*)'(\.[^']+)'/g)) {
    const imported = layerOf(join(dirname(file), path))
    if (LAYERS.indexOf(imported) < rank || FORBIDDEN[layer]?.includes(imported)) {
      faults.push(`${file}: ${layer} may not import ${imported} (${path})`)
    }
  }
  const impure = rank >= FIRST_PURE_LAYER && IMPURE.exec(text)
  if (impure) faults.push(`${file}: ${layer} may not use I/O, the clock or randomness (${impure[0]})`)
  return faults
}

const files = readdirSync(root, { recursive: true })
  .map((name) => join(root, name))
  .filter(isSource)
const faults = files.flatMap(faultsIn)
for (const fault of faults) console.error(fault)
console.log(`Import direction: ${files.length} files, ${faults.length} faults`)
process.exitCode = faults.length > 0 ? 1 : 0
