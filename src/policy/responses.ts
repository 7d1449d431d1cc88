import type { CheckedPolicy, SafeState } from './policy.js'
import type { RuleEntry } from './rules.js'
import type { Site } from './site.js'
import type { Vocabulary } from './vocabulary.js'

/** Checks what follows a verdict: safe states, quorums and escalation. */
export function checkResponses(
  { approvers, onFault }: Pick<CheckedPolicy, 'approvers' | 'onFault'>,
  entries: readonly RuleEntry[],
  main: Site,
  vocabulary: Vocabulary,
): void {
  const checkSafeState = (state: SafeState | undefined, site: Site) => {
    if (typeof state === 'object') vocabulary.expectTool(site.at('tool'), state.tool)
  }
  checkSafeState(onFault, main.at('onFault'))
  for (const { rule, site } of entries) {
    checkSafeState(rule.onDeny, site.at('onDeny'))
    const { quorum, escalate, deadlineMs = Infinity } = rule.approval
    const approval = site.at('approval')
    approval.at('escalate', 'to').expectAll('approver', escalate?.to, approvers)
    if (escalate && escalate.afterMs >= deadlineMs) {
      approval
        .at('escalate', 'after')
        .error('The hold would expire before it escalates', 'Make it shorter than "deadline".')
    }
    const deciders = [...approvers.values()].filter(
      ({ name, may }) => may.includes(rule.name) || may.includes(rule.family) || escalate?.to.includes(name),
    )
    if (quorum > 1 && deciders.length < quorum && !deciders.some(({ group }) => group)) {
      approval.at('quorum').error(`The quorum is ${quorum}, and only ${deciders.length} may decide this rule`)
    }
  }
}
