import { Fault } from './fault.js'
import type { Receipt } from './receipt.js'

type Run = [first: number, last: number]

/** Evidence may be absent only where a later `erasure` receipt says so. */
export class Erasures {
  readonly absent: number[] = []
  readonly #runs: Run[] = []

  note({ seq, erased }: Receipt & { erased?: unknown }): void {
    const isRun = (run: unknown) =>
      Array.isArray(run) && run.length === 2 && run.every((end) => Number.isInteger(end) && end < seq)
    if (!Array.isArray(erased) || !erased.every(isRun))
      throw new Fault('It does not name earlier receipts as erased.', seq)
    for (const run of erased) this.#runs.push(run)
  }

  /** Throws for the first absence that nothing accounts for. */
  end(): void {
    const runs = this.#runs.sort(([first], [second]) => second - first)
    let coveredUntil = -Infinity
    for (const seq of this.absent) {
      while ((runs.at(-1)?.[0] ?? Infinity) <= seq)
        coveredUntil = Math.max(coveredUntil, (runs.pop() as Run)[1])
      if (seq > coveredUntil)
        throw new Fault('Its evidence is missing, and no erasure accounts for that.', seq)
    }
  }
}
