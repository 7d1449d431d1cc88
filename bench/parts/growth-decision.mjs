// How a decision's time, and the memory that history takes, grow with the length of a request.
import { longRequest } from '../support/judges.mjs'
import { compared, figure } from '../support/rows.mjs'
import { sized } from '../support/settings.mjs'
import { timeDecisions } from '../support/timing.mjs'

const FEW = 100
const LENGTHS = sized([10_000, 50_000, 100_000], [300, 600])

function liveBytes() {
  globalThis.gc()
  const { heapUsed, external } = process.memoryUsage()
  return heapUsed + external
}

export async function* rows() {
  const [short, long] = [longRequest(), longRequest()]
  for (const request of [short, long]) await request.growTo(FEW)
  const beforeBytes = liveBytes()
  for (const events of LENGTHS) {
    await long.growTo(events)
    const value = (liveBytes() - beforeBytes) / (events - FEW)
    yield { measure: `Memory per event at ${figure(events)}, its archive included`, unit: 'B', value }
  }
  const us = await timeDecisions({ long: long.side(), [`at ${FEW}`]: short.side() })
  yield compared(`Decision, 100 rules and ${figure(LENGTHS.at(-1))} ancestors`, 'µs', us, [
    'long',
    `at ${FEW}`,
  ])
}
