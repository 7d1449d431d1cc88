import { type Amounts, shortfall, type Used } from '../authority/budget.js'
import { brokenLimit } from '../authority/limits.js'
import { followPlan, type PlanProgress } from '../authority/plan.js'
import type { Scope } from '../authority/scope.js'
import { describeStop, type Stop, stopCovers } from '../authority/stops.js'
import type { Call } from '../history/call.js'

/** The caller's authority at the moment of the decision. */
export interface Standing {
  scope: Scope
  stops: readonly Stop[]
  /** What each of the scope's accounts has used, in order. */
  used: readonly Used[]
  /** Whether this action has failed before in the request. */
  isRetry: boolean
  planProgress?: PlanProgress
}

export interface Refusal {
  rule: 'token' | 'scope' | 'stop' | 'budget' | 'plan'
  reason: string
}

export function amountsOf(isRetry: boolean, spend = '0'): Amounts {
  return { calls: 1, retries: Number(isRetry), spend }
}

/** What keeps the caller from this tool. Without `call`, only what can be told before its contract is applied. */
export function refusalOf(standing: Standing, tool: string, now: number, call?: Call): Refusal | undefined {
  const { scope, stops, used, isRetry } = standing
  if (now >= scope.expiresAt) return { rule: 'token', reason: 'The token has expired.' }
  const stop = stops.find((each) => stopCovers(each, { scope, tool, does: call?.does }, now))
  if (stop) return { rule: 'stop', reason: describeStop(stop) }
  if (!scope.tools.includes(tool)) return { rule: 'scope', reason: 'This token holds no such tool.' }
  const wanted = amountsOf(isRetry, call?.record.spend)
  for (const [index, account] of scope.budget.entries()) {
    const short = shortfall(account, used[index] as Used, wanted)
    if (short) return { rule: 'budget', reason: `It would go over the budget of ${short}.` }
  }
  return undefined
}

/** What keeps the caller from these arguments, or else where its plan would then stand. */
export function refusalOfArguments(
  { scope, planProgress }: Standing,
  { tool, evidence: { args } }: Call,
  realPath: (text: string) => string,
): { refusal?: Refusal; planProgress?: PlanProgress } {
  const broken = brokenLimit(
    Object.hasOwn(scope.limits, tool) ? scope.limits[tool] : undefined,
    args,
    realPath,
  )
  if (broken) return { refusal: { rule: 'scope', reason: `With this token, ${broken}.` } }
  if (!scope.plan) return {}
  const next = planProgress && followPlan(scope.plan, planProgress, { tool, args }, realPath)
  return next
    ? { planProgress: next }
    : { refusal: { rule: 'plan', reason: "It is not the next step of the task's plan." } }
}
