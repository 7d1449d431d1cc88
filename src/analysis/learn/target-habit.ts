import { hash } from 'node:crypto'

export const DAY_MS = 86_400_000
const MOST_LISTED = 200
const MOST_LISTED_CHARACTERS = 500
const MOST_IN_A_DAY = 2000
/** With more novelty than this, holding each new target would interrupt ordinary work. */
const SETTLED_SHARE = 0.1

/** The targets of one tool's calls. */
export class TargetHabit {
  #calls = 0
  /** Each with the number of the call that first named it. Undefined once they cannot all be listed. */
  #first: Map<string, number> | undefined = new Map()
  /** Digests of the last day's targets, the least recent first. */
  readonly #recent = new Map<string, number>()
  #peakPerDay = 0

  add(targets: readonly string[], time: number): void {
    this.#calls++
    for (const [target, lastTime] of this.#recent) {
      if (time - lastTime <= DAY_MS) break
      this.#recent.delete(target)
    }
    for (const target of targets) {
      if (this.#first && !this.#first.has(target)) {
        const fits = this.#first.size < MOST_LISTED && target.length <= MOST_LISTED_CHARACTERS
        this.#first = fits ? this.#first.set(target, this.#calls) : undefined
      }
      const digest = hash('sha256', target)
      this.#recent.delete(digest)
      if (this.#recent.size <= MOST_IN_A_DAY) this.#recent.set(digest, time)
    }
    this.#peakPerDay = Math.max(this.#peakPerDay, this.#recent.size)
  }

  get hasAny(): boolean {
    return this.#peakPerDay > 0
  }

  /** All of them, if the later half of the calls brought few new ones. */
  get settled(): string[] | undefined {
    if (!this.#first) return undefined
    const half = Math.ceil(this.#calls / 2)
    const novel = new Set([...this.#first.values()].filter((call) => call > half))
    return novel.size <= half * SETTLED_SHARE ? [...this.#first.keys()].sort() : undefined
  }

  /** The most different ones in a day. Undefined when there were too many to count. */
  get peakPerDay(): number | undefined {
    return this.#peakPerDay > MOST_IN_A_DAY ? undefined : this.#peakPerDay
  }
}
