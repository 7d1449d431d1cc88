import type { Clock } from '../../monitor/clock.js'

/** A clock that moves only when told to. */
export class TrialClock implements Clock {
  #time: number
  readonly #timers = new Set<{ at: number; work: () => void }>()

  constructor(startTime: number) {
    this.#time = startTime
  }

  now(): number {
    return this.#time
  }

  after(ms: number, work: () => void): () => void {
    const timer = { at: this.#time + ms, work }
    this.#timers.add(timer)
    return () => this.#timers.delete(timer)
  }

  advance(ms: number): void {
    this.#time += ms
    const due = [...this.#timers].filter(({ at }) => at <= this.#time).sort((a, b) => a.at - b.at)
    for (const timer of due) if (this.#timers.delete(timer)) timer.work()
  }
}
