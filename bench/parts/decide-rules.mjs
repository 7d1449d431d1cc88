// An in-process decision beside other engines. Every verdict of every engine is checked as it is timed.
import { cedar, governanceSdk, opaWasm } from '../peers/engines.mjs'
import { whyNoOpa } from '../peers/opa.mjs'
import { CASES, judgeOf, longRequest, NO_BUILT_INS, verdictsOf } from '../support/judges.mjs'
import { randomOf, times } from '../support/random.mjs'
import { compared, figure } from '../support/rows.mjs'
import { settings, sized } from '../support/settings.mjs'
import {
  drawCase,
  drawRules,
  interlockRules,
  ledgerContracts,
  ledgerTools,
} from '../support/stateless-rules.mjs'
import { mapValues, timeDecisions } from '../support/timing.mjs'

async function sidesOn(toolCount) {
  const random = randomOf(settings.seed, `rules on ${toolCount}`)
  const tools = ledgerTools(toolCount)
  const rules = drawRules(random, 20, tools)
  const cases = times(CASES, () => drawCase(random, rules, tools))
  const engines = {
    Interlock: verdictsOf(
      judgeOf({ ...NO_BUILT_INS, tools: ledgerContracts(tools), rules: interlockRules(rules) }),
    ),
    'agent-governance-sdk': governanceSdk(rules),
    'cedar-wasm': cedar(rules),
    ...(!whyNoOpa && { 'OPA as Wasm': await opaWasm(rules) }),
  }
  return mapValues(engines, (verdictOf) => ({ verdictOf, cases }))
}

export async function* rows() {
  // Interlock tries only the rules of the tool that is called, so one tool is its worst case.
  const layouts = { 'over 4 tools': await sidesOn(4), 'on 1 tool': await sidesOn(1) }
  for (const [layout, sides] of Object.entries(layouts)) {
    const measure = `Decision, 20 stateless rules ${layout}`
    const us = await timeDecisions(sides)
    for (const peer of ['agent-governance-sdk', 'cedar-wasm'])
      yield compared(measure, 'µs', us, ['Interlock', peer], { atMost: 0.5 })
    yield whyNoOpa
      ? { measure: `${measure}, against OPA as Wasm`, skipped: whyNoOpa }
      : compared(measure, 'µs', us, ['Interlock', 'OPA as Wasm'])
  }

  const ancestors = sized(100_000, 500)
  const request = longRequest()
  await request.growTo(ancestors)
  const sides = { Interlock: request.side(), 'cedar-wasm, 20 rules': layouts['over 4 tools']['cedar-wasm'] }
  const measure = `Decision, 100 rules and ${figure(ancestors)} ancestors`
  yield compared(measure, 'µs', await timeDecisions(sides), Object.keys(sides), { atMost: 1 })
}
