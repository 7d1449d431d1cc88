import { type Account, charge, newUsage, type Usage, usedOf } from '../../authority/budget.js'
import { PLAN_START, type PlanProgress } from '../../authority/plan.js'
import { decimal } from '../../base/decimal.js'
import { canonicalJson } from '../../base/json.js'
import type { Permit } from '../../decision/decide.js'
import { amountsOf } from '../../decision/standing.js'
import type { Scratch } from './scratch.js'
import type { Case } from './world.js'

/** The standing is read a moment after the receipt's time, by when a window may have moved on. */
const SLACK_MS = 1000

/** Counts what the permits in the log have drawn, to catch a recorded standing that leaves some out. */
export class Budgets {
  constructor(private readonly scratch: Scratch) {}

  problemWith({ receipt: { time }, scope, evidence: { standing } }: Case): string | undefined {
    for (const [index, account] of scope.budget.entries()) {
      const counted = usedOf(account, this.#usageOf(account, time), time + SLACK_MS)
      const stated = standing?.used[index]
      const isCovered =
        stated &&
        stated.calls >= counted.calls &&
        stated.retries >= counted.retries &&
        decimal(stated.spend) >= decimal(counted.spend)
      if (!isCovered) return `Its budget leaves out earlier permits: ${counted.calls} calls had been made.`
    }
    const progress = scope.plan && (this.scratch.get<PlanProgress>('plan', scope.plan.task) ?? PLAN_START)
    return canonicalJson(progress) === canonicalJson(standing?.planProgress)
      ? undefined
      : 'Its place in the plan does not follow from earlier permits.'
  }

  charge(
    { receipt: { time }, scope, evidence }: Case,
    { call, planProgress }: Pick<Permit, 'call' | 'planProgress'>,
  ): void {
    const amounts = amountsOf(evidence.standing?.isRetry ?? false, call.record.spend)
    for (const account of scope.budget)
      this.scratch.put(['usage', account.id], charge(account, this.#usageOf(account, time), amounts, time))
    if (scope.plan && planProgress) this.scratch.put(['plan', scope.plan.task], planProgress)
  }

  #usageOf({ id }: Account, time: number): Usage {
    return this.scratch.get('usage', id) ?? newUsage(time)
  }
}
