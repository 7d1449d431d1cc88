import type { Hold } from '../../authority/hold.js'
import type { Documents } from '../../store/store.js'
import { claimOf, claimOfChore } from '../call/claims.js'
import type { Parts } from '../parts.js'
import type { Person } from '../tokens/rolling.js'

/**
 * The kinds of document that routes keep, each with the chore whose lock covers it. The monitor's own kinds are
 * not here, so no route can reach those.
 */
const CHORES = {
  'console-link': 'console',
  'console-session': 'console',
  'upstream-link': 'links',
  'sign-in': 'sign-ins',
  'mcp-task': 'tasks',
  'contained-program': 'programs',
  'known-text': 'programs',
  'client-launch': 'programs',
  delivery: 'notices',
  announced: 'notices',
  'slack-messages': 'notices',
}

export type Topic = keyof typeof CHORES

/** One kind of a route's own documents. They are written only inside `change` or `withEachHold`. */
export class Notes<Value> {
  readonly kept: Documents<Value>
  readonly #parts: Parts
  readonly #topic: Topic

  constructor(parts: Parts, topic: Topic) {
    this.#parts = parts
    this.#topic = topic
    this.kept = parts.store.documents(topic)
  }

  /** Resolves once the work's changes are durable. Work on an owner's notes also waits for that person's calls. */
  change<Result>(work: () => Result, owner?: Person): Promise<Result> {
    const parts = this.#parts
    return parts.store.transact(work, () =>
      owner ? claimOf(parts, owner) : claimOfChore(parts, CHORES[this.#topic]),
    )
  }

  /** Runs the listener for each open hold, and then in the commit of each change to a hold. Returns the way to stop. */
  withEachHold(listener: (hold: Hold) => void): () => void {
    const { holds, store } = this.#parts
    holds.on('change', listener)
    store.eventually(() => holds.open().forEach(listener))
    return () => holds.off('change', listener)
  }
}
