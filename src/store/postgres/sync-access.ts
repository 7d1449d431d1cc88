import type { InterlockError } from '../../base/errors.js'
import type { Access } from './archive.js'
import { Bridge } from './bridge.js'
import type { Changes } from './changes.js'
import { type Statement, unavailable } from './connection.js'
import type { LockedBatch } from './locked-batch.js'
import { idOf, type Read, type ReadRow, reading } from './reads.js'

/** Answers a read from what was fetched with the locks, or else across the bridge. */
export class SyncAccess implements Access {
  readonly bridge: Bridge
  /** Set while the database is taken to be out of reach. */
  outage: InterlockError | undefined
  locked: LockedBatch | undefined
  #prefetched: Read[] | undefined

  constructor(
    url: string,
    private readonly onFailure: (error: unknown) => void,
  ) {
    this.bridge = new Bridge(url)
  }

  get changes(): Changes | undefined {
    return this.locked?.changes
  }

  during<Result>(locked: LockedBatch, work: () => Result): Result {
    this.locked = locked
    try {
      const result = work()
      if (locked.failure) throw locked.failure
      return result
    } finally {
      this.locked = undefined
    }
  }

  prefetch(work: (() => void) | undefined): Read[] {
    const reads: Read[] = []
    const { locked } = this
    // Its empty answers must not be taken for those of a transaction.
    this.locked = undefined
    this.#prefetched = reads
    try {
      work?.()
    } catch {
      // It only says what to fetch early. The work itself will meet the same problem, or read what it lacks.
    }
    this.#prefetched = undefined
    this.locked = locked
    return reads
  }

  write(): Changes {
    if (!this.locked) throw new Error('The store was written outside a transaction.')
    this.locked.changes.count++
    return this.locked.changes
  }

  read(read: Read): ReadRow[] {
    if (this.#prefetched) {
      this.#prefetched.push(read)
      return []
    }
    const answers = this.locked?.entered.answers
    const rows = answers?.get(idOf(read)) ?? this.query<ReadRow>(reading([read]))
    answers?.set(idOf(read), rows)
    return rows
  }

  query<Row>(statement: Statement): Row[] {
    try {
      if (this.outage) throw this.outage
      return this.bridge.query(statement)
    } catch (error) {
      if (this.locked) this.locked.failure = error
      this.onFailure(error)
      throw this.outage ?? unavailable(error)
    }
  }
}
