import type { Documents } from '../../store/store.js'
import type { Parts } from '../parts.js'
import type { Progress } from './progress.js'

const MAX_ALIKE = 16

interface Sender {
  /** Whether the application has not said who its user is. */
  isAnonymous: boolean
  /** Whether its client says that it has sent this request before. */
  isRetry?: boolean
}

/**
 * Requests whose reply was held, by their position. An application takes such a hold up by sending the request
 * again, which may be a conversation's first and so has no anchor.
 */
export class Waits {
  readonly #held: Documents<{ heads: [conversation: string, hold: string][] }>
  /** The holds for which a caller is waiting on this node. */
  readonly #attended = new Set<string>()

  constructor(private readonly parts: Parts) {
    this.#held = parts.store.documents('held-request')
  }

  /** Runs inside a transaction. */
  add(asked: string, conversation: string, hold: string): void {
    const others = this.#held.get(asked)?.heads.filter((each) => each[1] !== hold) ?? []
    this.#held.put(asked, { heads: [...others.slice(1 - MAX_ALIKE), [conversation, hold]] })
  }

  attend(hold: string): () => void {
    this.#attended.add(hold)
    return () => this.#attended.delete(hold)
  }

  /**
   * The conversation that this request is a retry of. A caller who still waits, or who was told of the hold and
   * has no approval yet, is not the one who sends it. Words alone tell no user from another, so an anonymous request
   * must be marked as a retry, and joins only a conversation that was cut off, and in which no person has decided
   * anything.
   */
  retried(
    asked: string,
    progress: Pick<Documents<Progress>, 'get'>,
    { isAnonymous, isRetry }: Sender,
  ): string | undefined {
    if (isAnonymous && !isRetry) return undefined
    const isPending = ({ hold }: { hold: string }) => this.parts.holds.get(hold).state === 'pending'
    return this.#held.get(asked)?.heads.find(([conversation, hold]) => {
      const { asked: last, answered, isCutOff, holds = [] } = progress.get(conversation) ?? {}
      if (last !== asked || this.#attended.has(hold)) return false
      if (isAnonymous && !(isCutOff && holds.every(isPending))) return false
      if (isPending({ hold })) return answered === undefined
      return !isAnonymous && this.parts.holds.get(hold).state === 'approved'
    })?.[0]
  }
}
