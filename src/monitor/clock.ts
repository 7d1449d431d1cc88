/** Time, replaceable so that a test can hold a call overnight. */
export interface Clock {
  now(): number
  /** Returns the way to call it off. */
  after(ms: number, work: () => void): () => void
}

const LONGEST_TIMER_MS = 2 ** 31 - 1

export const systemClock: Clock = {
  now: Date.now,
  after(ms, work) {
    const timer = setTimeout(work, Math.min(ms, LONGEST_TIMER_MS)).unref()
    return () => clearTimeout(timer)
  },
}
