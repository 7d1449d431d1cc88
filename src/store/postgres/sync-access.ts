import type { InterlockError } from '../../base/errors.js'
import type { Access } from './archive.js'
import { Bridge } from './bridge.js'
import type { Changes } from './changes.js'
import { type Statement, unavailable } from './connection.js'
import { idOf, type Read, type ReadRow, reading } from './reads.js'
import type { Turn } from './turn.js'

/** Answers a read from what was fetched with the locks, or else across the bridge. */
export class SyncAccess implements Access {
  readonly bridge: Bridge
  /** Set while the database is taken to be out of reach. */
  outage: InterlockError | undefined
  turn: Turn | undefined
  #rehearsed: Read[] | undefined

  constructor(
    url: string,
    private readonly onFailure: (error: unknown) => void,
  ) {
    this.bridge = new Bridge(url)
  }

  get changes(): Changes | undefined {
    return this.turn?.changes
  }

  during<Result>(turn: Turn, work: () => Result): Result {
    this.turn = turn
    try {
      const result = work()
      if (turn.failure) throw turn.failure
      return result
    } finally {
      this.turn = undefined
    }
  }

  rehearse(work: (() => void) | undefined): Read[] {
    const reads: Read[] = []
    const { turn } = this
    // Its empty answers must not be taken for those of a transaction.
    this.turn = undefined
    this.#rehearsed = reads
    try {
      work?.()
    } catch {
      // It only says what to fetch early. The work itself will meet the same problem, or read what it lacks.
    }
    this.#rehearsed = undefined
    this.turn = turn
    return reads
  }

  write(): Changes {
    if (!this.turn) throw new Error('The store was written outside a transaction.')
    this.turn.changes.count++
    return this.turn.changes
  }

  read(read: Read): ReadRow[] {
    if (this.#rehearsed) {
      this.#rehearsed.push(read)
      return []
    }
    const answers = this.turn?.entered.answers
    const rows = answers?.get(idOf(read)) ?? this.query<ReadRow>(reading([read]))
    answers?.set(idOf(read), rows)
    return rows
  }

  query<Row>(statement: Statement): Row[] {
    try {
      if (this.outage) throw this.outage
      return this.bridge.query(statement)
    } catch (error) {
      if (this.turn) this.turn.failure = error
      this.onFailure(error)
      throw this.outage ?? unavailable(error)
    }
  }
}
