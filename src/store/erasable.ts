import type { StoredEvent } from '../history/events.js'

/** Removes what people and agents said, and leaves the receipts whole. Writes run inside a transaction. */
export interface Erasable {
  /** With its salt, so that the digest in its receipt tells nothing. */
  eraseEvidence(seq: number): void
  /** The same event with less in it. What it is found by must not change. */
  replaceEvent(event: StoredEvent): void
  /** Outside a transaction: clears what was erased from journals, and gives its space back, as far as the store can. */
  purge(): Promise<void>
}
