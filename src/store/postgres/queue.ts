import { InterlockError } from '../../base/errors.js'
import { type Lock, LockSet, locksAll, MAX_LOCKS } from './locks.js'
import type { Read } from './reads.js'

const MAX_QUEUED = 10_000
const MAX_BATCH = 64
/** More lanes would make smaller batches. The others are for waiting, so that a busy lock stalls nobody else. */
const TRYING_LANES = 2
const WAITING_LANES = 2

export interface Job {
  work(): unknown
  locks: readonly Lock[]
  isAlone: boolean
  /** What it expects to read. */
  prefetch(): Read[]
  /** The key that it found busy. It then waits for its locks, together with others that did. */
  blockedBy?: string
  resolve(result: unknown): void
  reject(error: unknown): void
}

export interface Batch {
  jobs: Job[]
  waits: boolean
}

/**
 * Forms batches from waiting transactions. Two batches whose locks conflict are never under way together, so
 * none runs on what another has put in memory and may yet fail to commit.
 */
export class Queue {
  #jobs: Job[] = []
  readonly #active = new Set<Batch>()
  #isScheduled = false
  readonly #onIdle: (() => void)[] = []

  /** `run` never rejects, and gives back the jobs that found a lock busy. */
  constructor(private readonly run: (batch: Batch) => Promise<Job[]>) {}

  add(job: Job): void {
    if (this.#jobs.length >= MAX_QUEUED)
      throw new InterlockError('unavailable', `${MAX_QUEUED} transactions already wait for the store.`)
    this.#jobs.push(job)
    this.#schedule()
  }

  rejectAll(error: Error): void {
    for (const { reject } of this.#jobs.splice(0)) reject(error)
  }

  idle(): Promise<void> {
    this.#schedule()
    return new Promise((resolve) => this.#onIdle.push(resolve))
  }

  #schedule(): void {
    if (this.#isScheduled) return
    this.#isScheduled = true
    setImmediate(() => {
      this.#isScheduled = false
      for (let batch = this.#next(); batch; batch = this.#next()) void this.#start(batch)
      if (this.#active.size === 0) for (const resolve of this.#onIdle.splice(0)) resolve()
    })
  }

  async #start(batch: Batch): Promise<void> {
    this.#active.add(batch)
    const blocked = await this.run(batch)
    this.#jobs.unshift(...blocked)
    this.#active.delete(batch)
    this.#schedule()
  }

  #next(): Batch | undefined {
    const active = [...this.#active]
    const waiting = active.filter(({ waits }) => waits).length
    const hasLane = (job: Job) =>
      mustWait(job) ? waiting < WAITING_LANES : active.length - waiting < TRYING_LANES
    const spokenFor = new LockSet()
    for (const { jobs } of active) for (const { locks } of jobs) spokenFor.add(locks)

    const taken = new Set<Job>()
    const keys = new Set<string>()
    let first: Job | undefined
    for (const job of this.#jobs) {
      if (taken.size >= MAX_BATCH || keys.size >= MAX_LOCKS) break
      const fits = first ? goTogether(first, job) : hasLane(job)
      if (fits && !spokenFor.excludes(job.locks)) {
        first ??= job
        taken.add(job)
        for (const { key } of job.locks) keys.add(key)
      } else if (locksAll(job.locks)) break
      // What comes later does not overtake it.
      else spokenFor.add(job.locks.filter(({ mode }) => mode === 'exclusive'))
    }
    if (!first) return undefined
    this.#jobs = this.#jobs.filter((job) => !taken.has(job))
    return { jobs: [...taken], waits: mustWait(first) }
  }
}

const mustWait = ({ blockedBy, locks }: Job) => blockedBy !== undefined || locksAll(locks)

const goTogether = (first: Job, second: Job) =>
  !first.isAlone &&
  !second.isAlone &&
  first.blockedBy === second.blockedBy &&
  locksAll(first.locks) === locksAll(second.locks)
