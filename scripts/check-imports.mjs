// Fails when a source file imports against the direction of docs/architecture.md, or goes around the monitor's door.
import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join, relative, sep } from 'node:path'

const LAYERS = [
  'cli',
  'sdk',
  'server',
  'analysis',
  'containment',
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
  'drafts',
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

/** Routes and analysis. They reach the monitor through its door alone. */
const LAST_OUTER_LAYER = LAYERS.indexOf('analysis')
const DOOR = 'monitor/door.js'
const TRANSACTION = /\b(?:transact|eventually)\s*\(|['"](?:transact|eventually)['"]/
/** Modules whose values can cause an effect or write the store, each with the files that may import those values. */
const GUARDED = [
  [
    /^catalogue\/permit\.js$/,
    /^(?:monitor\/call\/|catalogue\/catalogue\.ts$)/,
    'only the path makes a permit',
  ],
  [
    /^upstreams\/(?:kinds|child|provider|separate|\w+\/(?:upstream|connect|connection|\w+-transport|rpc-client|run|exchange|per-principal))\.js$/,
    /^(?:upstreams\/|catalogue\/|monitor\/call\/look-ups\.ts$)/,
    'an upstream is called only with a permit',
  ],
  [
    /^(?:store\/(?:sqlite|postgres)\/|records\/open-store)/,
    /^(?:store|records|runtime)\//,
    'only the runtime opens the store',
  ],
]

// It reads the parser's compiled code, as an import would.
const LOADS_CODE = join('contracts', 'sql', 'parser.ts')

const root = process.argv[2] ?? 'src'
const nameOf = (file) => relative(root, file).split(sep).join('/')
const layerOf = (file) => nameOf(file).split('/')[0]
const isSource = (file) => /(?<!\.test)\.ts$/.test(file) && !file.split(sep).includes('testing')

function faultsIn(file) {
  const text = readFileSync(file, 'utf8')
  const layer = layerOf(file)
  const rank = LAYERS.indexOf(layer)
  if (rank < 0) return [`${file}: "${layer}" is not a layer`]
  const faults = []
  const isOuter = rank <= LAST_OUTER_LAYER
  for (const [, isType, path] of text.matchAll(
    /(?:(import type [^']*?)from |from |import\(?\s*)'(\.[^']+)'/g,
  )) {
    const target = join(dirname(file), path)
    const imported = layerOf(target)
    const refuse = (why) => faults.push(`${file}: ${why} (${path})`)
    if (LAYERS.indexOf(imported) < rank || FORBIDDEN[layer]?.includes(imported))
      refuse(`${layer} may not import ${imported}`)
    if (isOuter && imported === 'monitor' && nameOf(target) !== DOOR)
      refuse(`${layer} may import only ${DOOR}`)
    for (const [module, importers, why] of isType ? [] : GUARDED)
      if (module.test(nameOf(target)) && !importers.test(nameOf(file))) refuse(why)
  }
  if (isOuter && TRANSACTION.test(text)) faults.push(`${file}: ${layer} may not open a transaction`)
  const impure = rank >= FIRST_PURE_LAYER && !file.endsWith(LOADS_CODE) && IMPURE.exec(text)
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
