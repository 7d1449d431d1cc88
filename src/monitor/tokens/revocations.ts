import type { Scope, VerifiedScope } from '../../authority/scope.js'
import { InterlockError } from '../../base/errors.js'
import { whoOf } from '../../receipts/receipt.js'
import type { Documents } from '../../store/store.js'
import type { Ledger } from '../ledger.js'

interface Revocation {
  task: string
  /** Tokens that were issued before this receipt are revoked. */
  receipt: number
  /** By then all of them have expired. */
  endsAt: number
}

const LISTED = 'all'

/**
 * Ends the tokens that a task has had so far, and those derived from them. Unlike a stop, it lets the task have
 * new ones. Writes run inside a transaction that holds up every node, as those of stops do.
 */
export class Revocations {
  readonly #documents: Documents<Revocation>
  /** Every request asks, so they are kept in memory. */
  #byTask: Map<string, Revocation> | undefined

  constructor(
    private readonly ledger: Ledger,
    private readonly longestLifeMs: number,
  ) {
    this.#documents = ledger.store.documents('revocation')
    ledger.on('discard', () => this.forget())
  }

  /** Revocations are read from the store again when next needed. */
  forget(): void {
    this.#byTask = undefined
  }

  covers(scope: VerifiedScope): boolean {
    const byTask = this.#index()
    if (byTask.size === 0) return false
    return [...scope.chain, scope].some(({ task }) => scope.receipt < (byTask.get(task)?.receipt ?? 0))
  }

  check(scope: VerifiedScope): void {
    if (this.covers(scope)) throw new InterlockError('unauthenticated', 'The token has been revoked.')
  }

  add(scope: Scope, by: string): void {
    const byTask = this.#index()
    const { seq, time } = this.ledger.record({ kind: 'revocation', ...whoOf(scope), by })
    for (const { task, endsAt } of byTask.values()) {
      if (time < endsAt) continue
      byTask.delete(task)
      this.#documents.remove(task)
    }
    const revocation = { task: scope.task, receipt: seq, endsAt: time + this.longestLifeMs }
    this.#documents.put(scope.task, revocation, LISTED)
    byTask.set(scope.task, revocation)
  }

  #index(): Map<string, Revocation> {
    this.#byTask ??= new Map(this.#documents.list(LISTED).map((each) => [each.task, each]))
    return this.#byTask
  }
}
