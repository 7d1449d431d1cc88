// Rules over one call's arguments, as data that is written out in each engine's language.
import { times } from './random.mjs'

const REGIONS = times(12, (index) => `region-${index}`)
const MAX_AMOUNT = 10_000

export const ledgerTools = (count) => times(count, (index) => `ledger.post${index}`)

export const ledgerContracts = (tools) =>
  Object.fromEntries(tools.map((tool) => [tool, { does: 'write', reversibility: 'reversible' }]))

/** Each forbids a tool, in some regions, above an amount. */
export function drawRules(random, count, tools) {
  return times(count, (index) => ({
    name: `limit-${index}`,
    tool: tools[index % tools.length],
    regions: [...new Set(times(1 + random.below(3), () => random.pick(REGIONS)))],
    above: MAX_AMOUNT / 2 + random.below(MAX_AMOUNT / 2),
  }))
}

/** A call, with the verdict that the rules mean for it. Every engine must give that verdict. */
export function drawCase(random, rules, tools) {
  const tool = random.pick(tools)
  const args = { account: random.word(12), region: random.pick(REGIONS), amount: random.below(MAX_AMOUNT) }
  const forbids = (rule) =>
    rule.tool === tool && rule.regions.includes(args.region) && args.amount > rule.above
  return { tool, args, verdict: rules.some(forbids) ? 'deny' : 'permit' }
}

export const forbidding = (form) => ({ says: 'This is not allowed.', verdict: 'forbid', ...form })

export function interlockRules(rules) {
  const formOf = ({ tool, regions, above }) => {
    const when = `call.args.region in ${JSON.stringify(regions)} && call.args.amount > ${above}`
    return forbidding({ steps: { call: { tool, when } } })
  }
  return Object.fromEntries(rules.map((rule) => [rule.name, formOf(rule)]))
}
