import type { Hold } from '../../authority/hold.js'
import { type Exposure, shareCovers, shareOffered } from '../../authority/share.js'
import { InterlockError } from '../../base/errors.js'
import type { Share } from '../../decision/shared.js'
import type { Call } from '../../history/call.js'
import { principalKeyOf } from '../../history/events.js'
import { whoOf } from '../../receipts/receipt.js'
import type { Documents } from '../../store/store.js'
import type { Attempts } from '../call/attempts.js'
import type { Ledger } from '../ledger.js'
import type { RollingRequests } from '../tokens/rolling.js'
import type { Holds } from './holds.js'

const MAX_SHARES_PER_PERSON = 100
const EVERYONE = 'all'

/** The holds whose approval also shared what had been read. Writes run inside a transaction. */
export class Shares {
  /** Each person's, newest first. */
  readonly #ids: Documents<string[]>

  constructor(
    private readonly ledger: Ledger,
    private readonly holds: Holds,
    private readonly attempts: Attempts,
    private readonly rolling: RollingRequests,
  ) {
    this.#ids = ledger.store.documents('shares')
    ledger.on('newVersion', () => this.#endAll())
  }

  /** What a share of this hold would allow, or why it can have none. */
  offeredBy(hold: Hold): Exposure | string {
    // A launcher's request is as short as its job, and a standing leave for such jobs belongs in a template.
    if (!this.rolling.isRolling(hold)) return `Hold ${hold.id} is not in a rolling request.`
    if (this.rolling.hasEnded(hold)) return `Hold ${hold.id} is from an earlier request.`
    return shareOffered(hold, this.#heldIn(hold), this.ledger.policy)
  }

  /** Before the vote that shares it. */
  add(hold: Hold): void {
    const offered = this.offeredBy(hold)
    if (typeof offered === 'string') throw new InterlockError('refused', `Nothing can be shared. ${offered}`)
    const inForce = this.#inForce(this.#ids.get(principalKeyOf(hold)) ?? [])
    if (inForce.length >= MAX_SHARES_PER_PERSON)
      throw new InterlockError('refused', `${hold.principal} has ${inForce.length} shares. End one first.`)
    const ids = [hold, ...inForce].map(({ id }) => id)
    this.#ids.put(principalKeyOf(hold), ids, EVERYONE)
  }

  end(hold: Hold, by: string): void {
    if (!hold.sharedUntil) throw new InterlockError('not-found', `Hold ${hold.id} shares nothing now.`)
    this.ledger.record({ kind: 'unshare', ...whoOf(hold), hold: hold.id, by })
    this.holds.save({ ...hold, sharedUntil: undefined })
  }

  /** A share that a change of policy only suspended would be valid again if the policy were rolled back. */
  #endAll(): void {
    const holds = this.#ids.list(EVERYONE).flatMap((ids) => ids.map((id) => this.holds.get(id)))
    for (const hold of holds)
      if ((hold.sharedUntil ?? 0) > this.ledger.now()) this.end(hold, 'interlock:policy')
  }

  list(): Hold[] {
    return this.#inForce(this.#ids.list(EVERYONE).flat())
  }

  /** Of those that stand for the call, the one that covers the most of what was read. */
  covering(call: Call): Share | undefined {
    const [hold] = this.#inForce(this.#ids.get(principalKeyOf(call.record)) ?? [])
      .filter((each) => shareCovers(each, this.#heldIn(each), call, this.ledger.policy))
      .sort((first, second) => second.receipt - first.receipt)
    return hold && { hold: hold.id, shownAt: hold.receipt }
  }

  stands(hold: Hold): boolean {
    const { policy } = this.ledger
    const isOver = this.ledger.now() >= (hold.sharedUntil ?? 0) || hold.policy !== policy.version
    return !isOver && !this.rolling.hasEnded(hold)
  }

  #inForce(ids: readonly string[]): Hold[] {
    return ids.map((id) => this.holds.get(id)).filter((hold) => this.stands(hold))
  }

  #heldIn({ receipt }: Hold) {
    return this.attempts.call(receipt).record
  }
}
