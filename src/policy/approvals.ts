import type { Contract } from '../contracts/contract.js'
import { isEdgeTool } from './edge.js'
import { abilitiesOf, toolsMatching } from './matching.js'
import type { Approver, CheckedPolicy, Rule } from './policy.js'
import type { RuleEntry } from './rules.js'
import type { Site } from './site.js'

type Contracts = ReadonlyMap<string, Contract>

/** Packs have it, and a policy that is older than snapshots names nobody for it. It guards only the person's own files. */
const SNAPSHOT_RULE = 'too-large-to-keep'

/** Those who may let an agent destroy work decide the snapshots' rule too, unless the policy says who may. */
export function withSnapshotRule(approvers: Map<string, Approver>, rules: ReadonlySet<string>) {
  const isNamed = [...approvers.values()].some(({ may }) => may.includes(SNAPSHOT_RULE))
  if (isNamed || !rules.has(SNAPSHOT_RULE)) return approvers
  const widened = (each: Approver) =>
    each.may.includes('untrusted-steering') ? { ...each, may: [...each.may, SNAPSHOT_RULE] } : each
  return new Map([...approvers].map(([name, each]) => [name, widened(each)]))
}

/** Reports holds that nobody could decide. `approversSite` stands in for rules that the policy did not write. */
export function checkApprovals(
  policy: Pick<CheckedPolicy, 'agents' | 'approvers' | 'contracts'>,
  entries: readonly RuleEntry[],
  approversSite: Site,
): void {
  const used = new Set([...policy.agents.values()].flatMap(({ tools }) => tools))
  // A crossing that nobody may approve is as good as refused, which is what a sandbox is for.
  const inUse = new Map([...policy.contracts].filter(([tool]) => used.has(tool) && !isEdgeTool(tool)))
  for (const { rule, site, document } of entries) {
    if (rule.verdict !== 'approve' || rule.family === SNAPSHOT_RULE) continue
    const isOwn = document.kind === 'policy'
    const tools = completingTools(rule, inUse, document.kind === 'builtin')
    const hasApprover = [...policy.approvers.values()].some(
      ({ may }) => may.includes(rule.name) || may.includes(rule.family),
    )
    if (!hasApprover && (isOwn || tools.length > 0)) {
      const otherwise = document.kind === 'builtin' ? `, or set "builtins: { ${rule.name}: forbid }"` : ''
      const place = isOwn ? site.at('verdict') : approversSite
      place.error(
        `The rule "${rule.name}" can hold a call, and no approver may decide it`,
        `Add "${rule.family}" to an approver's "may"${otherwise}.`,
      )
    }
  }
}

/** The tools whose calls can complete a rule; none when it cannot fire. */
function completingTools(rule: Rule, contracts: Contracts, isBuiltIn: boolean): string[] {
  const doing = (...does: string[]) => toolsMatching({ does }, contracts)
  // These two families say in conditions what other rules say in selectors.
  if (isBuiltIn && rule.family === 'untrusted-steering') return doing('effect', 'send')
  if (isBuiltIn && rule.family === 'disclosure') {
    return [...contracts.values()].some((contract) => abilitiesOf(contract).labels.size > 0)
      ? doing('send')
      : []
  }
  if (rule.match) return [...contracts.keys()]
  const steps = rule.steps.map((step) => ({ name: step.name, tools: toolsMatching(step, contracts) }))
  if (steps.some(({ tools }) => tools.length === 0)) return []
  const earlier = new Set([...rule.order, ...rule.flow].map(([first]) => first))
  return steps.flatMap(({ name, tools }) => (earlier.has(name) ? [] : tools))
}
