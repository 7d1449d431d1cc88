// Fingerprints are 48-bit hashes of what is distinctive in a value: addresses, long ids and runs of words.
// Traces keep them, so those of a text must stay the same from one release to the next.
import { isJsonObject, type Json } from '../../base/json.js'
import { COST } from '../effort.js'
import { extendHash, WordHashes } from './word-hashes.js'

/** Distinct, and in rising order. */
export type Prints = Float64Array

/** A run is six words, or eighteen characters of a script that has no spaces. */
const RUN_WEIGHT = 18
const WORD_WEIGHT = 3
const RING = 32
const MIN_UNCOMMON_WORDS = 2
/** A result up to this size keeps every run. A longer one keeps at least one of every few that follow each other. */
const DENSE_CHARS = 16_000
const MAX_WINDOW = 16
const STEP_CHARS = 65_536
/** Dates, decimals and round amounts recur in unrelated texts. */
const UNREMARKABLE =
  /^(?:\d{4}[-.]\d\d?[-.]\d\d?(?:t\d+)?|\d\d?[-.]\d\d?[-.]\d{4}|\d+\.\d+z?|\d{1,3}0{4,}|127\.0\.0\.1)$/i
const COMMON_WORDS = `a about after all also am an and any are as at attached be been best but by can could day dear do
  don feel find for forward free from further get had has have he hear hearing hello help her here hesitate hi his
  hope how i if in information is it its just kind know let like ll look looking m me more much my need no not of on
  one or other our out please questions re reach regards s see she should so soon t than thank thanks that the their
  them then there these they this time to up us ve very was we well were what when which who will with would you your`

const commonHashes = new Set<number>()
for (const words = new WordHashes(COMMON_WORDS); words.next(); ) commonHashes.add(words.high >> 2)

const fingerprint = (high: number, low: number): number =>
  (extendHash(high, low) >>> 0) * 0x10000 + (extendHash(low, 1) >>> 16)

function isDistinctive({ text, start, end, digitCount, hasAtSign }: WordHashes): boolean {
  const chars = end - start
  if (hasAtSign) return true
  if (digitCount === 0) return chars >= 20 && /^[a-z]+$/i.test(text.slice(start, end))
  return chars >= 8 && (digitCount >= 2 || chars >= 12) && !UNREMARKABLE.test(text.slice(start, end))
}

/** Whether the token is the value in a line such as `DB_PASSWORD=hunter2`, where even a short one matters. */
function isSecretSetting({ text, start, end }: WordHashes, nameStart: number): boolean {
  if (text[start - 1] !== '=' && text[start - 2] !== '=') return false
  const name = text.slice(Math.max(nameStart, start - 64), start)
  return end - start >= 4 && /pass|pwd|secret|token|key|credential/i.test(name)
}

function textsIn(value: Json, texts: string[] = []): string[] {
  if (Array.isArray(value)) for (const item of value) textsIn(item, texts)
  else if (isJsonObject(value)) {
    for (const key of Object.keys(value)) {
      // Names of fields are shared by unrelated records, but some keys are addresses or ids.
      if (/@|\d{4}/.test(key)) texts.push(key)
      textsIn(value[key] ?? null, texts)
    }
  } else if (value !== null && typeof value !== 'boolean') texts.push(String(value))
  return texts
}

/** Winnowing: the least run of every window is kept, so a passage that fills a window is always known again. */
class Collector {
  readonly prints: number[] = []
  readonly #highs = new Int32Array(RING)
  readonly #lows = new Int32Array(RING)
  readonly #weights = new Uint8Array(RING)
  readonly #uncommon = new Uint8Array(RING)
  readonly #runs = new Float64Array(RING)
  #wordCount = 0
  #previousStart = 0
  #runCount = 0
  #leastAt = 0
  #keptAt = -1

  constructor(private readonly window: number) {}

  /** Reads on in a text, up to an offset. False at the text's end. */
  read(word: WordHashes, untilOffset: number): boolean {
    while (word.end < untilOffset) {
      if (!word.next()) {
        if (this.#runCount > 0 && this.#keptAt < 0) this.#keepLeast()
        this.#wordCount = this.#runCount = this.#leastAt = 0
        this.#keptAt = -1
        return false
      }
      this.#addWord(word)
    }
    return true
  }

  #addWord(word: WordHashes): void {
    const count = this.#wordCount++
    if (isDistinctive(word)) this.prints.push(fingerprint(word.high, word.low))
    else if (count > 0 && isSecretSetting(word, this.#previousStart))
      this.prints.push(
        fingerprint(extendHash(this.#highs[(count - 1) % RING] as number, word.high), word.low),
      )
    this.#previousStart = word.start
    this.#highs[count % RING] = word.high
    this.#lows[count % RING] = word.low
    this.#weights[count % RING] = word.isSpaceless ? 1 : WORD_WEIGHT
    this.#uncommon[count % RING] = word.digitCount === 0 && !commonHashes.has(word.high >> 2) ? 1 : 0

    let [first, weight, uncommon] = [count + 1, 0, 0]
    while (weight < RUN_WEIGHT && first > 0) {
      weight += this.#weights[--first % RING] as number
      uncommon += this.#uncommon[first % RING] as number
    }
    if (weight < RUN_WEIGHT || uncommon < MIN_UNCOMMON_WORDS) return
    let high = 0
    let low = 0
    for (let at = first; at <= count; at++) {
      high = extendHash(high, this.#highs[at % RING] as number)
      low = extendHash(low, this.#lows[at % RING] as number)
    }
    this.#addRun(fingerprint(high, low))
  }

  #addRun(print: number): void {
    const runs = this.#runs
    const last = this.#runCount++
    runs[last % RING] = print
    const first = last - this.window + 1
    // When the least has left the window, the whole window is searched. Otherwise only the newest can beat it.
    const from = this.#leastAt < first ? first : last
    this.#leastAt = Math.max(this.#leastAt, first)
    for (let at = from; at <= last; at++)
      if ((runs[at % RING] as number) <= (runs[this.#leastAt % RING] as number)) this.#leastAt = at
    if (first >= 0 && this.#leastAt !== this.#keptAt) this.#keepLeast()
  }

  #keepLeast(): void {
    this.#keptAt = this.#leastAt
    this.prints.push(this.#runs[this.#leastAt % RING] as number)
  }
}

export function sortedPrints(prints: readonly number[]): Prints {
  const sorted = Float64Array.from(prints).sort()
  let count = 0
  for (const print of sorted) if (count === 0 || print !== sorted[count - 1]) sorted[count++] = print
  return sorted.slice(0, count)
}

/** A value that is `sent` gives all of its fingerprints, and one that was `read` enough to know any passage of it. */
export function* fingerprinting(value: Json, role: 'read' | 'sent'): Generator<number, Prints> {
  const texts = textsIn(value)
  const chars = texts.reduce((sum, text) => sum + text.length, 0)
  const isDense = role === 'sent' || chars <= DENSE_CHARS
  const collector = new Collector(isDense ? 1 : Math.min(MAX_WINDOW, Math.ceil((2 * chars) / DENSE_CHARS)))
  let unpaidChars = 0
  for (const text of texts) {
    for (const splitsSpaceless of [true, false]) {
      const word = new WordHashes(text, splitsSpaceless)
      while (collector.read(word, word.end + STEP_CHARS)) yield STEP_CHARS * 2 * COST.charHashed
      // The traces that 0.1.0 kept take a whole clause of such a script for one word.
      if (role === 'read' || !word.hasMetSpaceless) break
    }
    unpaidChars += (text.length % STEP_CHARS) + 1
    if (unpaidChars < STEP_CHARS) continue
    yield unpaidChars * 2 * COST.charHashed
    unpaidChars = 0
  }
  yield unpaidChars * 2 * COST.charHashed
  return sortedPrints(collector.prints)
}

export function printsInBoth(first: Prints, second: Prints): number[] {
  const [few, many] = first.length <= second.length ? [first, second] : [second, first]
  const both: number[] = []
  let low = 0
  for (const print of few) {
    // Doubling steps and then halving ones, so that the cost follows the shorter list.
    let step = 1
    while (low + step < many.length && (many[low + step] as number) <= print) step *= 2
    for (; step >= 1; step >>= 1)
      if (low + step < many.length && (many[low + step] as number) <= print) low += step
    if (many[low] === print) both.push(print)
  }
  return both
}
