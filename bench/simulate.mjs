// Runs seeded schedules of calls and faults against the real monitor. See docs/reference/measurements.md.
import { parseArgs } from 'node:util'
import { Rig } from '../test/simulation/rig.mjs'
import { ROUTES, simulate } from '../test/simulation/simulate.mjs'

const { values } = parseArgs({
  options: {
    seed: { type: 'string', default: '1' },
    route: { type: 'string' },
    schedules: { type: 'string', default: '100000' },
    minutes: { type: 'string', default: 'Infinity' },
    'audit-every': { type: 'string', default: '100' },
  },
})
const [first, wanted] = [Number(values.seed), Number(values.schedules)]
const deadline = Date.now() + Number(values.minutes) * 60_000
const routes = values.route ? [values.route] : Object.keys(ROUTES)
if (!Object.hasOwn(ROUTES, routes[0])) throw new Error(`--route is one of ${Object.keys(ROUTES).join(', ')}.`)
const totals = {
  schedules: 0,
  ...Object.fromEntries(routes.map((route) => [route, 0])),
  effects: 0,
  receipts: 0,
  audited: 0,
  violations: 0,
}
const rig = await Rig.open()

for (let seed = first; seed < first + wanted && Date.now() < deadline; seed++) {
  const route = routes[seed % routes.length]
  const audit = wanted === 1 || seed % Number(values['audit-every']) === 0
  const { violation, trace, effects, receipts } = await simulate(rig, seed, { route, audit })
  if (wanted === 1) console.log(trace.join('\n'))
  if (violation)
    console.log(`Seed ${seed} of --route ${route} breaks "${violation.invariant}": ${violation.detail}`)
  const counts = {
    schedules: 1,
    [route]: 1,
    effects,
    receipts,
    audited: audit,
    violations: violation !== undefined,
  }
  for (const [name, count] of Object.entries(counts)) totals[name] += Number(count)
}
rig.close()
const { user, system } = process.cpuUsage()
console.log(JSON.stringify({ ...totals, cpuSeconds: Math.round((user + system) / 1e6) }))
process.exitCode = totals.violations > 0 ? 1 : 0
