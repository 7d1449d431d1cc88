import type { StoredCall, StoredEvent } from './events.js'

/** A tenant's history, or one principal's within it. */
export interface Owner {
  tenant: string
  principal?: string
}

/** What views need to keep up with an archive that other nodes add to. Lists come oldest first. */
export interface Feed {
  /** The same object for as long as nobody else can add to what is locked. Undefined outside a transaction. */
  readonly locked: object | undefined
  /** The request's events that came, or had their outcome, after this one. Undefined when they are many. */
  requestSince(request: string, seq: number): StoredEvent[] | undefined
  /** Likewise, for calls. */
  callsSince(owner: Owner, seq: number): StoredCall[] | undefined
  /**
   * No event of the owner's up to this `seq` is still to come. Zero when that is not known.
   * It throws in a transaction that has not locked the owner.
   */
  settledUpTo(owner: Owner): number
}
