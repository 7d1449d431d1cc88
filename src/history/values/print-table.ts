const FIRST_SLOTS = 64

/**
 * Finds the newest of a queue's entries that has a print. A `Map` would be rebuilt and collected all the time, since
 * every text adds and removes hundreds of keys.
 */
export class PrintTable<Entry extends { prints: Int32Array }> {
  /** Oldest first. */
  readonly entries: Entry[] = []
  /** How many prints they have in all. */
  size = 0
  /** Pairs of a print and its entry's number, which counts from 1. Those of entries that have left stay until it is rebuilt. */
  #slots = new Int32Array(2 * FIRST_SLOTS)
  #usedSlots = 0
  #firstNumber = 1

  get(print: number): Entry | undefined {
    const index = (this.#slots[this.#slotOf(print) + 1] as number) - this.#firstNumber
    return index < 0 ? undefined : this.entries[index]
  }

  push(entry: Entry): void {
    this.entries.push(entry)
    this.size += entry.prints.length
    if (4 * (this.#usedSlots + entry.prints.length) <= this.#slots.length) this.#note(this.entries.length - 1)
    else this.#rebuild()
  }

  #rebuild(): void {
    this.#slots = new Int32Array(2 ** Math.ceil(Math.log2(6 * this.size + 2 * FIRST_SLOTS)))
    this.#usedSlots = 0
    this.#firstNumber = 1
    for (const index of this.entries.keys()) this.#note(index)
  }

  shift(): void {
    this.size -= this.entries.shift()?.prints.length ?? 0
    this.#firstNumber++
  }

  #note(index: number): void {
    const slots = this.#slots
    for (const print of (this.entries[index] as Entry).prints) {
      const slot = this.#slotOf(print)
      if (slots[slot + 1] === 0) this.#usedSlots++
      slots[slot] = print
      slots[slot + 1] = this.#firstNumber + index
    }
  }

  /** Prints are seeded hashes, so their own bits spread them. At most half of the slots are used. */
  #slotOf(print: number): number {
    const slots = this.#slots
    const mask = slots.length - 2
    let slot = (print << 1) & mask
    while (slots[slot + 1] !== 0 && slots[slot] !== print) slot = (slot + 2) & mask
    return slot
  }
}
