import { InterlockError } from '../base/errors.js'

/** Rough costs in microseconds. Work is counted and not timed, because this layer has no clock. */
export const COST = { event: 20, charRead: 0.006, charHashed: 0.012, charIndexed: 0.6, probe: 0.01 }

const SLICE = 1200
/** Slices double every so many tries, so that even work that outgrows every cache comes to an end. */
const TRIES_TO_DOUBLE = 1024

/**
 * Cuts long work into slices, so that other callers are served in between. All such work keeps its progress
 * in caches, and stops at a `pause` once the slice is used up. Outside `inSlice` nothing ever stops.
 */
export class Effort {
  #left = Infinity
  #wasCut = false
  readonly #tries = new WeakMap<object, number>()

  spend(cost: number): void {
    this.#left -= cost
  }

  /** A point from which the work can be taken up again. */
  pause(): void {
    if (this.#left > 0) return
    this.#wasCut = true
    throw new InterlockError('unavailable', 'History is still being read.')
  }

  /** For work inside a slice that cannot be taken up again. */
  uncut<Result>(work: () => Result): Result {
    const left = this.#left
    this.#left = Infinity
    try {
      return work()
    } finally {
      this.#left = left
    }
  }

  /** Undefined when the work was cut short, whoever caught the error. Try it again with the same `job`. */
  inSlice<Result>(job: object, work: () => Result): Result | undefined {
    const tries = this.#tries.get(job) ?? 0
    this.#left = SLICE * 2 ** (tries / TRIES_TO_DOUBLE)
    this.#wasCut = false
    try {
      const result = work()
      if (!this.#wasCut) return result
    } catch (error) {
      if (!this.#wasCut) throw error
    } finally {
      this.#left = Infinity
    }
    this.#tries.set(job, tries + 1)
    return undefined
  }
}

/** Work whose steps yield their cost. Its result is kept, and so is its place when a slice ends. */
export class Resumable<Result> {
  #last: IteratorResult<number, Result> | undefined

  constructor(private readonly steps: Generator<number, Result>) {}

  finish(effort = new Effort()): Result {
    while (!this.#last?.done) {
      effort.pause()
      this.#last = this.steps.next()
      if (!this.#last.done) effort.spend(this.#last.value)
    }
    return this.#last.value
  }
}
