// Kills a real server under load, again and again, and audits what its upstream saw. See docs/reference/measurements.md.
import { parseArgs } from 'node:util'
import { crashRounds } from '../test/crashes/branch.mjs'

const { values } = parseArgs({
  options: { rounds: { type: 'string', default: '200' }, minutes: { type: 'string', default: 'Infinity' } },
})
const deadline = Date.now() + Number(values.minutes) * 60_000
const result = await crashRounds(Number(values.rounds), () => Date.now() > deadline)
console.log(JSON.stringify(result))
process.exitCode = Object.values(result.broken).flat().length > 0 ? 1 : 0
