import type { StoredCall } from './events.js'
import type { Feed, Owner } from './feed.js'
import type { ViewCache } from './view-cache.js'

export type Followed = object & { mark?: number }

export interface Upkeep<Kept> {
  load(): Kept
  /** Adds to the view, or to an empty one. Undefined when only loading will do. */
  extend(calls: StoredCall[], afterSeq: number, view?: Kept): Kept | undefined
}

/** Brings a cached view up to date with what other nodes have added, once in each transaction that uses it. */
export class Follower {
  readonly #seen = new WeakMap<object, { locked: object | undefined; upTo: number }>()

  constructor(readonly feed: Feed) {}

  /** Only such a view may be added to directly. Any other gets the event when it catches up. */
  isCurrent(view: object): boolean {
    return this.feed.locked !== undefined && this.#seen.get(view)?.locked === this.feed.locked
  }

  /** Without an owner, the view's own mark says how far it has come. */
  setCurrent(view: object, owner?: Owner): void {
    this.#seen.set(view, { locked: this.feed.locked, upTo: owner ? this.feed.settledUpTo(owner) : 0 })
  }

  /** What the view has yet to take in of the owner's calls. With no list, it must be loaded afresh. */
  missedBy(view: Followed | undefined, owner: Owner): { afterSeq: number; calls?: StoredCall[] } {
    const afterSeq = view ? Math.max(view.mark ?? 0, this.#seen.get(view)?.upTo ?? 0) : 0
    return { afterSeq, calls: this.feed.callsSince(owner, afterSeq) }
  }

  current<Kept extends Followed>(
    cache: ViewCache<Kept>,
    key: string,
    owner: Owner,
    upkeep: Upkeep<Kept>,
  ): Kept {
    // Without the owner's lock, an earlier call may be committed after a later one, and a kept view would miss it.
    if (!this.feed.locked) return upkeep.load()
    const kept = cache.peek(key)
    if (kept && this.isCurrent(kept)) return cache.get(key, () => kept)
    // Out of the cache meanwhile, so that a failure leaves no half of a view.
    cache.delete(key)
    const { afterSeq, calls } = this.missedBy(kept, owner)
    const view = (calls && upkeep.extend(calls, afterSeq, kept)) ?? upkeep.load()
    this.setCurrent(view, owner)
    return cache.get(key, () => view)
  }
}
