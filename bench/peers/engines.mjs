// Each takes the rules of support/stateless-rules.mjs, parses them once, and gives a function from a call to a verdict.
import { preparsePolicySet, statefulIsAuthorized } from '@cedar-policy/cedar-wasm/nodejs'
import { PolicyEngine } from '@microsoft/agent-governance-sdk'
import { loadPolicy } from '@open-policy-agent/opa-wasm'
import { compileToWasm } from './opa.mjs'

const verdictOf = (isAllowed) => (isAllowed ? 'permit' : 'deny')

export function governanceSdk(rules) {
  const engine = new PolicyEngine()
  const ruleOf = ({ name, tool, regions, above }) => ({
    name,
    condition: `tool == '${tool}' and args.region in ${JSON.stringify(regions)} and args.amount > ${above}`,
    ruleAction: 'deny',
  })
  engine.loadPolicy({ name: 'bench', agents: ['*'], default_action: 'allow', rules: rules.map(ruleOf) })
  return ({ tool, args }) => verdictOf(engine.evaluatePolicy('agent', { tool, args }).allowed)
}

let policySets = 0

export function cedar(rules) {
  const forbid = ({ tool, regions, above }) => `forbid (principal, action == Action::"${tool}", resource)
    when { ${JSON.stringify(regions)}.contains(context.region) && context.amount > ${above} };`
  const id = `set-${++policySets}`
  const staticPolicies = ['permit (principal, action, resource);', ...rules.map(forbid)].join('\n')
  const parsed = preparsePolicySet(id, { staticPolicies })
  if (parsed.type !== 'success') throw new Error(JSON.stringify(parsed))
  return ({ tool, args }) => {
    const { response } = statefulIsAuthorized({
      principal: { type: 'Agent', id: 'agent' },
      action: { type: 'Action', id: tool },
      resource: { type: 'Upstream', id: 'ledger' },
      context: args,
      preparsedPolicySetId: id,
      entities: [],
    })
    return verdictOf(response.decision === 'allow')
  }
}

export async function opaWasm(rules) {
  const deny = ({ tool, regions, above }) =>
    `deny if { input.tool == "${tool}"; input.args.region in {"${regions.join('", "')}"}; input.args.amount > ${above} }`
  const rego = ['package bench', 'import rego.v1', 'default deny := false', ...rules.map(deny)].join('\n')
  const policy = await loadPolicy(compileToWasm(rego, 'bench/deny'))
  return ({ tool, args }) => verdictOf(!policy.evaluate({ tool, args })[0].result)
}
