import type { Clock } from '../monitor/door.js'

const MAX_KEYS = 100_000

interface Spent {
  amount: number
  time: number
  hasRunOut: boolean
}

/** For each key, so much at once, which comes back at a steady rate. */
export class Allowances {
  /** Least recently spent first. */
  readonly #spent = new Map<string, Spent>()

  constructor(
    private readonly terms: { atOnce: number; perSecond: number },
    private readonly clock: Clock,
  ) {}

  get isUnused(): boolean {
    return this.#spent.size === 0
  }

  /** Zero if there is some left. */
  waitSeconds(key: string): number {
    const { atOnce, perSecond } = this.terms
    return Math.max(0, Math.ceil(((this.#current(key)?.amount ?? 0) + 1 - atOnce) / perSecond))
  }

  /** It may overdraw. True the first time that it runs out since it was last whole. */
  spend(key: string, amount: number): boolean {
    const spent = this.#current(key) ?? { amount: 0, time: this.clock.now(), hasRunOut: false }
    spent.amount += amount
    this.#spent.delete(key)
    this.#spent.set(key, spent)
    if (this.#spent.size > MAX_KEYS) this.#spent.delete(this.#spent.keys().next().value as string)
    const isFirst = !spent.hasRunOut && this.waitSeconds(key) > 0
    spent.hasRunOut ||= isFirst
    return isFirst
  }

  #current(key: string): Spent | undefined {
    const spent = this.#spent.get(key)
    if (!spent) return undefined
    const now = this.clock.now()
    // Setting the clock back must not lengthen the wait.
    spent.amount -= (Math.max(0, now - spent.time) / 1000) * this.terms.perSecond
    spent.time = now
    if (spent.amount > 0) return spent
    this.#spent.delete(key)
    return undefined
  }
}
