import {
  type Account,
  type Amounts,
  charge,
  newUsage,
  tokenShortfall,
  type Usage,
  type Used,
  usedOf,
  withHold,
} from '../../authority/budget.js'
import { PLAN_START, type PlanProgress } from '../../authority/plan.js'
import type { Scope } from '../../authority/scope.js'
import { InterlockError } from '../../base/errors.js'
import type { CallRecord, OutcomeStatus } from '../../history/events.js'
import type { Documents, Store } from '../../store/store.js'

const REMEMBERED_FAILURES = 64

/** What each account and plan has used. It is read and charged in the deciding transaction, so nothing overspends. */
export class Budgets {
  readonly #usage: Documents<Usage>
  readonly #plans: Documents<PlanProgress>
  readonly #failures: Documents<string[]>

  constructor(store: Store) {
    this.#usage = store.documents('usage')
    this.#plans = store.documents('plan')
    this.#failures = store.documents('failures')
  }

  /** Starts the clocks of accounts that are new. */
  open(accounts: readonly Account[], now: number): void {
    for (const { id } of accounts) if (!this.#usage.get(id)) this.#usage.put(id, newUsage(now))
  }

  standing(
    scope: Scope,
    action: string,
    now: number,
  ): { used: Used[]; isRetry: boolean; planProgress?: PlanProgress } {
    return {
      used: scope.budget.map((account) => usedOf(account, this.#usageOf(account, now), now)),
      isRetry: countsRetries(scope) && (this.#failures.get(scope.request)?.includes(action) ?? false),
      planProgress: scope.plan && (this.#plans.get(scope.plan.task) ?? PLAN_START),
    }
  }

  charge(scope: Scope, amounts: Amounts, planProgress: PlanProgress | undefined, now: number): void {
    for (const account of scope.budget) {
      this.#usage.put(account.id, charge(account, this.#usageOf(account, now), amounts, now))
    }
    if (scope.plan && planProgress) this.#plans.put(scope.plan.task, planProgress)
  }

  /** Throws when an account has no tokens left for a model. */
  checkTokens({ budget }: Scope, now: number): void {
    for (const account of budget.filter(({ tokens }) => tokens !== undefined)) {
      const short = tokenShortfall(account, usedOf(account, this.#usageOf(account, now), now))
      if (short) throw new InterlockError('refused', `The budget of ${short} is used up.`)
    }
  }

  /** Remembers whether the action failed, which makes its next call a retry. */
  noteOutcome({ request, action }: CallRecord, status: OutcomeStatus, scope?: Scope): void {
    if (status === 'ok' && !(scope && countsRetries(scope))) return
    const failures = this.#failures.get(request) ?? []
    if (status === 'ok' && !failures.includes(action)) return
    const others = failures.filter((failed) => failed !== action)
    this.#failures.put(request, status === 'ok' ? others : [...others, action].slice(-REMEMBERED_FAILURES))
  }

  /** Time spent held is not runtime. With no deadline, the hold is over. */
  setHold(accounts: readonly Account[], hold: string, deadline: number | undefined, now: number): void {
    for (const account of accounts.filter(({ runtimeMs }) => runtimeMs !== undefined)) {
      this.#usage.put(account.id, withHold(account, this.#usageOf(account, now), hold, deadline, now))
    }
  }

  #usageOf({ id }: Account, now: number): Usage {
    return this.#usage.get(id) ?? newUsage(now)
  }
}

const countsRetries = ({ budget }: Scope) => budget.some(({ retries }) => retries !== undefined)
