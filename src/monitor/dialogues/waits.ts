import type { Documents } from '../../store/store.js'
import type { Parts } from '../parts.js'
import type { Progress } from './progress.js'

const MAX_ALIKE = 16

/**
 * Requests whose reply was held, by their position. An application takes such a hold up by sending the request
 * again, which may be a conversation's first and so has no anchor.
 */
export class Waits {
  readonly #held: Documents<[conversation: string, hold: string][]>
  /** The holds for which a caller is waiting on this node. */
  readonly #attended = new Set<string>()

  constructor(private readonly parts: Parts) {
    this.#held = parts.store.documents('held-request')
  }

  /** Runs inside a transaction. */
  add(asked: string, conversation: string, hold: string): void {
    const others = this.#held.get(asked)?.filter((each) => each[1] !== hold) ?? []
    this.#held.put(asked, [...others.slice(1 - MAX_ALIKE), [conversation, hold]])
  }

  attend(hold: string): () => void {
    this.#attended.add(hold)
    return () => this.#attended.delete(hold)
  }

  /**
   * The conversation that this request is a retry of. A caller who still waits, or who was told of the hold and
   * has no approval yet, is not the one who sends it: that is another user, with the same words.
   */
  retried(asked: string, progress: Pick<Documents<Progress>, 'get'>): string | undefined {
    return this.#held.get(asked)?.find(([conversation, hold]) => {
      const { state } = this.parts.holds.get(hold)
      const stands = progress.get(conversation)
      if (stands?.asked !== asked || this.#attended.has(hold)) return false
      return state === 'approved' || (state === 'pending' && stands.answered === undefined)
    })?.[0]
  }
}
