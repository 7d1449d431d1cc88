/** Enough that a few long requests can take turns without being loaded again. */
const ALWAYS_KEPT = 16
const SWEEP_INTERVAL = 1024
/** What an empty view costs, in events. */
const BASE_WEIGHT = 8
/** A view counts as in use for this many uses of others per event, which bounds the cost of loading it again. */
const IDLE_USES_PER_EVENT = 4
/** How many times the total weight the views in use may take. */
const ROOM_IN_USE = 15

interface Entry<View> {
  view: View
  usedAt: number
  /** When it was last handed out, for any purpose. Only then can it grow. */
  seenAt: number
  events: number
}

/** Keeps the most recently used views up to a total weight. Views grow, so they are weighed now and then. */
export class ViewCache<View> {
  readonly #entries = new Map<string, Entry<View>>()
  readonly #maxWeight: number
  readonly #weigh: (view: View) => number
  #uses = 0

  constructor(maxWeight: number, weigh: (view: View) => number) {
    this.#maxWeight = maxWeight
    this.#weigh = weigh
  }

  /** Without loading it, or counting as a use. */
  peek(key: string): View | undefined {
    const entry = this.#entries.get(key)
    if (entry) entry.seenAt = this.#uses
    return entry?.view
  }

  get(key: string, load: () => View): View {
    let entry = this.#entries.get(key)
    if (!entry) {
      entry = { view: load(), usedAt: 0, seenAt: 0, events: 0 }
      this.#entries.set(key, entry)
    }
    entry.usedAt = entry.seenAt = ++this.#uses
    if (this.#uses % SWEEP_INTERVAL === 0) this.#sweep()
    return entry.view
  }

  set(key: string, view: View): void {
    this.#entries.set(key, { view, usedAt: this.#uses, seenAt: this.#uses, events: 0 })
  }

  views(): View[] {
    return Array.from(this.#entries.values(), ({ view }) => view)
  }

  clear(): void {
    this.#entries.clear()
  }

  delete(key: string): void {
    this.#entries.delete(key)
  }

  #sweep(): void {
    let weight = 0
    for (const entry of this.#entries.values()) {
      // A view that was handed out just before the last sweep may have grown after it.
      if (this.#uses - entry.seenAt < 2 * SWEEP_INTERVAL) entry.events = this.#weigh(entry.view)
      weight += BASE_WEIGHT + entry.events
    }
    if (weight <= this.#maxWeight) return
    const oldestFirst = [...this.#entries].sort(([, first], [, second]) => first.usedAt - second.usedAt)
    for (const [key, { events, usedAt }] of oldestFirst.slice(0, -ALWAYS_KEPT)) {
      if (weight <= this.#maxWeight * 0.8) return
      const isInUse = this.#uses - usedAt < events * IDLE_USES_PER_EVENT
      if (isInUse && weight <= this.#maxWeight * ROOM_IN_USE) continue
      weight -= BASE_WEIGHT + events
      this.#entries.delete(key)
    }
  }
}
