import type { Documents, Store } from '../store/store.js'
import type { Clock } from './clock.js'

/** Clocks that differ by less than this are taken to agree, as those of several nodes do. */
export const CLOCK_TOLERANCE_MS = 60_000
const AHEAD = 'clock-ahead'

/**
 * The time of decisions. It is never earlier than the last receipt, so setting the clock back revives no token.
 * Once a wrong clock has put the log far ahead, time goes on from there at the clock's pace, so tokens, holds and
 * endorsements still expire.
 */
export class LogTime {
  readonly #settings: Documents<number>
  #aheadMs: number
  #hasBeenAhead: boolean

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
  ) {
    this.#settings = store.documents('setting')
    this.#aheadMs = this.#settings.get(AHEAD) ?? 0
    this.#hasBeenAhead = this.#aheadMs > 0
  }

  now(): number {
    const [clock, last] = [this.clock.now(), this.store.lastTime()]
    this.#aheadMs = last - clock > CLOCK_TOLERANCE_MS ? Math.max(this.#aheadMs, last - clock) : 0
    this.#hasBeenAhead ||= this.#aheadMs > 0
    return Math.max(clock + this.#aheadMs, last)
  }

  /** Stores how far ahead the log is, so that time passes across a restart too. Runs inside a transaction. */
  keep(): void {
    if (!this.#hasBeenAhead) return
    if (Math.abs((this.#settings.get(AHEAD) ?? 0) - this.#aheadMs) > CLOCK_TOLERANCE_MS)
      this.#settings.put(AHEAD, this.#aheadMs)
  }
}
