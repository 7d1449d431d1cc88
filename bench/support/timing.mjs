import { sized } from './settings.mjs'

export function percentile(numbers, share) {
  return Float64Array.from(numbers).sort()[Math.floor(numbers.length * share)]
}

export const median = (numbers) => percentile(numbers, 0.5)

export const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value, name)]))

/**
 * Gives each side a trial in turn, starting each round with another, so that a change in the machine's load
 * falls on all alike. A trial returns named figures. The answer is `{ figure: { side: median } }`.
 */
export async function interleaved(sides, trial, repeats = 5) {
  const entries = Object.entries(sides)
  const figures = {}
  for (let round = 0; round < sized(repeats, 1); round++) {
    for (let turn = 0; turn < entries.length; turn++) {
      const [name, side] = entries[(round + turn) % entries.length]
      for (const [figure, value] of Object.entries(await trial(side))) {
        figures[figure] ??= {}
        figures[figure][name] ??= []
        figures[figure][name].push(value)
      }
    }
  }
  return mapValues(figures, (bySide) => mapValues(bySide, median))
}

export async function timeMs(work) {
  const startMs = performance.now()
  await work()
  return performance.now() - startMs
}

/** Runs every caller at once, each one call after another, for `ms` or for `calls` in all. */
export async function drive(callers, { ms = Infinity, calls = Infinity }) {
  const latenciesUs = []
  let started = 0
  const startMs = performance.now()
  const keepCalling = async (call) => {
    do {
      started++
      latenciesUs.push((await timeMs(call)) * 1000)
    } while (started < calls && performance.now() - startMs < ms)
  }
  await Promise.all(callers.map(keepCalling))
  return {
    calls: started,
    perSecond: (started * 1000) / (performance.now() - startMs),
    p50Us: median(latenciesUs),
    p99Us: percentile(latenciesUs, 0.99),
  }
}

const ARRIVAL_INTERVAL_MS = 5

/** Starts calls at a steady rate while `meanwhile` lasts. One after another, a stall would count only once. */
export async function steadyCalls(call, meanwhile) {
  const calls = []
  const arrive = () => calls.push(timeMs(call))
  arrive()
  const timer = setInterval(arrive, ARRIVAL_INTERVAL_MS)
  await meanwhile().finally(() => clearInterval(timer))
  return { p99Ms: percentile(await Promise.all(calls), 0.99) }
}

/** The mean time of a decision too quick to time singly. Each case holds the verdict that it must get. */
function decisionUs({ verdictOf, cases }, ms) {
  const startMs = performance.now()
  let decided = 0
  do {
    for (const asked of cases) {
      const verdict = verdictOf(asked)
      if (verdict !== asked.verdict) throw new Error(`Got ${verdict} for ${JSON.stringify(asked)}`)
    }
    decided += cases.length
  } while (performance.now() - startMs < ms)
  return ((performance.now() - startMs) * 1000) / decided
}

export async function timeDecisions(sides) {
  for (const side of Object.values(sides)) decisionUs(side, sized(500, 0))
  const { us } = await interleaved(sides, (side) => ({ us: decisionUs(side, sized(150, 0)) }), 7)
  return us
}
