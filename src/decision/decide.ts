import type { PlanProgress } from '../authority/plan.js'
import { messageOf } from '../base/errors.js'
import type { Call } from '../history/call.js'
import type { History } from '../history/history.js'
import type { Policy } from '../policy/program/compile.js'
import { findMatch, type Match, templateLifting } from './matches.js'
import { type Share, sharedBefore, wasShared } from './shared.js'
import { type Proposal, resolvedPath, situate } from './situate.js'
import { refusalOf, refusalOfArguments, type Standing } from './standing.js'

/** What approvers saw and agreed to, for this exact action. */
export interface Approval {
  rules: readonly string[]
  /** The receipt of the hold. A match with a later event in it was not shown. */
  shownAt: number
}

export interface Circumstances {
  /** Absent when a recorded run is judged, which had no token. */
  standing?: Standing
  approval?: Approval
  share?: Share
  /** Observe mode: the rules' verdicts are recorded, and not enforced. */
  observing?: boolean
}

export interface Denial {
  verdict: 'deny'
  call?: Call
  rule: string
  reason: string
  /** What the agent is told instead, where the reason may quote a result or a fact that the agent has not read. */
  told?: string
  matches: Match[]
  /** Whether something went wrong, rather than being forbidden. */
  fault?: true
}

export interface Permit {
  verdict: 'permit'
  call: Call
  /** The templates that lifted a match. */
  templates: string[]
  /** The matches of rules that are only observed. */
  observed: Match[]
  planProgress?: PlanProgress
}

export type Decision = Permit | Denial | { verdict: 'hold'; call: Call; rule: string; matches: Match[] }

export function denial(rule: string, reason: string, call?: Call): Denial {
  return { verdict: 'deny', call, rule, reason, matches: [] }
}

/** A denial for an error, whose own text is kept for the operator. */
export function fault(rule: string, what: string, error: unknown, call?: Call): Denial {
  const reason = `${what}: ${messageOf(error).split('\n', 1)[0]}`
  return { ...denial(rule, reason, call), told: `${what}.`, fault: true }
}

/** Judges what the call would complete. It changes no history, and whatever goes wrong in it denies. */
export function decide(
  proposal: Proposal,
  policy: Policy,
  history: History,
  circumstances: Circumstances,
): Decision {
  const { standing } = circumstances
  let call: Call
  let planProgress: PlanProgress | undefined
  try {
    call = situate(proposal, policy, history)
    if (standing) {
      const byArguments = refusalOfArguments(standing, call, (text) => resolvedPath(proposal, text).real)
      const refusal = refusalOf(standing, call.tool, proposal.time, call) ?? byArguments.refusal
      if (refusal) return denial(refusal.rule, refusal.reason, call)
      planProgress = byArguments.planProgress
    }
  } catch (error) {
    const denied = fault('contract', 'Its contract could not be applied', error)
    // With no facts, the error can quote only the agent's own arguments, and helps it to mend them.
    return proposal.evidence.facts ? denied : { ...denied, told: undefined }
  }
  if (touchesInterlock(call)) {
    return denial('protected-path', "It names a path in Interlock's own data, configuration or policy.", call)
  }
  const decision = applyRules(call, policy, history, circumstances)
  if (decision.verdict === 'permit') decision.planProgress = planProgress
  return decision
}

function applyRules(
  call: Call,
  policy: Policy,
  history: History,
  { approval, share, observing }: Circumstances,
): Decision {
  const held: Match[] = []
  const observed: Match[] = []
  const templates: string[] = []
  const stands = (match: Match) => {
    const template = templateLifting(match)
    if (template && !templates.includes(template.name)) templates.push(template.name)
    if (template || (approval && wasShown(match, call, approval))) return false
    return !(share && wasShared(match, call, history, share))
  }
  for (const rule of policy.rulesFor(call.tool)) {
    const isObserved = observing || rule.observe
    let match: Match | undefined
    try {
      match = findMatch(
        rule,
        call,
        history,
        stands,
        Math.max(shownBefore(rule, approval), sharedBefore(rule, share)),
      )
    } catch (error) {
      if (!isObserved) return fault(rule.name, 'The rule could not be evaluated', error, call)
      match = { rule, steps: {} }
    }
    if (!match) continue
    if (isObserved) observed.push(match)
    else if (rule.verdict === 'approve') held.push(match)
    else return { ...denial(rule.name, rule.says, call), matches: [match] }
  }

  if (!held[0]) return { verdict: 'permit', call, templates, observed }
  return { verdict: 'hold', call, rule: held[0].rule.name, matches: held }
}

/** The receipt before which the rule's matches were shown to the approvers. Zero if they were shown none. */
function shownBefore({ name, verdict }: Match['rule'], approval: Approval | undefined): number {
  return approval && verdict !== 'forbid' && approval.rules.includes(name) ? approval.shownAt : 0
}

function wasShown({ rule, steps }: Match, pending: Call, approval: Approval): boolean {
  const shownAt = shownBefore(rule, approval)
  return shownAt > 0 && Object.values(steps).every((event) => event === pending || event.changedAt < shownAt)
}

function touchesInterlock({ evidence: { paths }, record }: Call): boolean {
  if (!paths) return false
  // Listing a folder that holds these files, or adding to it, is harmless. Removing or copying it is not.
  const takesWholeFolder =
    record.does.includes('delete') ||
    record.does.includes('send') ||
    (record.effect && record.reads.length > 0)
  return Object.values(paths).some(
    ({ guarded }) => guarded === 'inside' || (guarded === 'above' && takesWholeFolder),
  )
}
