const FIRST_SLOTS = 64
/** To index a queue costs about as much as this many passes over it. */
const PASSES_BEFORE_INDEX = 32
const SIEVE_MASK = 0x7fff
/** Set at the last bits of each sought print. It fits the processor's nearest cache, and turns most prints of a pass away. */
const sieve = new Uint8Array(SIEVE_MASK + 1)

interface Printed {
  prints: Int32Array
}

/**
 * Finds the newest of a queue's entries that has a print. An index is ten times the size of the prints, and a server
 * has a queue for each principal. So only one has an index: the last that was asked many times in a row.
 */
export class PrintTable<Entry extends Printed> {
  static #dropIndex: (() => void) | undefined
  static #lastAsked: object | undefined
  static #timesInARow = 0

  /** Oldest first. */
  readonly entries: Entry[] = []
  readonly #standing: Entry[] = []
  /** How many prints they have in all. */
  size = 0
  /** Pairs of a print and its entry's number, which counts from 1. Those of entries that have left stay until it is rebuilt. */
  #slots: Int32Array | undefined
  #usedSlots = 0
  #firstNumber = 1

  /** No entry that follows a standing one may have one of its prints, unless it stands too. */
  constructor(private readonly stands: (entry: Entry) => boolean) {}

  /** By the place of each print. */
  find(prints: readonly number[], among?: 'standing'): (Entry | undefined)[] {
    const slots = this.#slots ?? this.#indexIfBusy()
    PrintTable.#lastAsked = this
    if (!slots) return newestWith(prints, among ? this.#standing : this.entries)
    return prints.map((print) => {
      const index = (slots[slotOf(slots, print) + 1] as number) - this.#firstNumber
      const entry = index < 0 ? undefined : this.entries[index]
      return entry && (!among || this.stands(entry)) ? entry : undefined
    })
  }

  #indexIfBusy(): Int32Array | undefined {
    PrintTable.#timesInARow = PrintTable.#lastAsked === this ? PrintTable.#timesInARow + 1 : 0
    if (PrintTable.#timesInARow < PASSES_BEFORE_INDEX) return undefined
    PrintTable.#dropIndex?.()
    PrintTable.#dropIndex = () => {
      this.#slots = undefined
    }
    this.#rebuild()
    return this.#slots
  }

  push(entry: Entry): void {
    this.entries.push(entry)
    if (this.stands(entry)) this.#standing.push(entry)
    this.size += entry.prints.length
    if (!this.#slots) return
    if (4 * (this.#usedSlots + entry.prints.length) > this.#slots.length) this.#rebuild()
    else this.#note(this.#slots, this.entries.length - 1)
  }

  /** A `Map` would be rebuilt and collected all the time, since every text adds and removes hundreds of keys. */
  #rebuild(): void {
    this.#slots = new Int32Array(2 ** Math.ceil(Math.log2(6 * this.size + 2 * FIRST_SLOTS)))
    this.#usedSlots = 0
    this.#firstNumber = 1
    for (const index of this.entries.keys()) this.#note(this.#slots, index)
  }

  shift(): void {
    const entry = this.entries.shift()
    if (entry === this.#standing[0]) this.#standing.shift()
    this.size -= entry?.prints.length ?? 0
    this.#firstNumber++
  }

  #note(slots: Int32Array, index: number): void {
    for (const print of (this.entries[index] as Entry).prints) {
      const slot = slotOf(slots, print)
      if (slots[slot + 1] === 0) this.#usedSlots++
      slots[slot] = print
      slots[slot + 1] = this.#firstNumber + index
    }
  }
}

/** Prints are seeded hashes, so their own bits spread them. At most half of the slots are used. */
function slotOf(slots: Int32Array, print: number): number {
  const mask = slots.length - 2
  let slot = (print << 1) & mask
  while (slots[slot + 1] !== 0 && slots[slot] !== print) slot = (slot + 2) & mask
  return slot
}

/** One pass over the entries. */
function newestWith<Entry extends Printed>(
  sought: readonly number[],
  entries: readonly Entry[],
): (Entry | undefined)[] {
  const slots = new Int32Array(2 ** Math.ceil(Math.log2(4 * sought.length + FIRST_SLOTS)))
  for (const print of sought) {
    const slot = slotOf(slots, print)
    slots[slot] = print
    slots[slot + 1] = -1
    sieve[print & SIEVE_MASK] = 1
  }
  for (let index = 0; index < entries.length; index++)
    noteFound(slots, (entries[index] as Entry).prints, index + 1)
  return sought.map((print) => {
    sieve[print & SIEVE_MASK] = 0
    const number = slots[slotOf(slots, print) + 1] as number
    return number > 0 ? entries[number - 1] : undefined
  })
}

function noteFound(slots: Int32Array, prints: Int32Array, number: number): void {
  for (let at = nextPassing(prints, 0, sieve); at < prints.length; at = nextPassing(prints, at + 1, sieve)) {
    const slot = slotOf(slots, prints[at] as number) + 1
    if (slots[slot] !== 0) slots[slot] = number
  }
}

/** A pass spends its time here, and the loop runs twice as fast with nothing else in it. */
function nextPassing(prints: Int32Array, from: number, passes: Uint8Array): number {
  const { length } = prints
  let at = from
  while (at < length && passes[(prints[at] as number) & SIEVE_MASK] === 0) at++
  return at
}
