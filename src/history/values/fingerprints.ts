import { isJsonObject, type Json } from '../../base/json.js'
import { MAX_TEXT_CHARS } from './mentions.js'
import { extendHash, WordHashes } from './word-hashes.js'

export { Passages, passageAround } from './passages.js'

const MAX_FINGERPRINTS = 2000
/** Runs keep this much room, however many ids there are. */
const MAX_TOKEN_FINGERPRINTS = 1500
const RUN_WORDS = 6
const MIN_UNCOMMON_WORDS = 2
const HASH_RANGE = 2 ** 48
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

class Collector {
  readonly tokens: number[] = []
  readonly runs: number[] = []
  #charsLeft = MAX_TEXT_CHARS
  readonly #highs = new Int32Array(8)
  readonly #lows = new Int32Array(8)

  visit(value: Json): void {
    if (this.#charsLeft-- <= 0 || value === null || typeof value === 'boolean') return
    if (Array.isArray(value)) for (const item of value) this.visit(item)
    else if (isJsonObject(value)) {
      for (const key of Object.keys(value)) {
        // Names of fields are shared by unrelated records, but some keys are addresses or ids.
        if (/@|\d{4}/.test(key)) this.visit(key)
        this.visit(value[key] ?? null)
      }
    } else this.#read(String(value).slice(0, this.#charsLeft))
  }

  #read(text: string): void {
    this.#charsLeft -= text.length
    const highs = this.#highs
    const lows = this.#lows
    const word = new WordHashes(text)
    // One bit for each of the latest words, set when the word is uncommon.
    let uncommonBits = 0
    let uncommonCount = 0
    let previousStart = 0
    for (let count = 1; word.next(); count++) {
      if (isDistinctive(word)) this.tokens.push(fingerprint(word.high, word.low))
      else if (count > 1 && isSecretSetting(word, previousStart)) {
        this.tokens.push(fingerprint(extendHash(highs[(count - 1) & 7] ?? 0, word.high), word.low))
      }
      previousStart = word.start
      highs[count & 7] = word.high
      lows[count & 7] = word.low
      const uncommon = word.digitCount === 0 && !commonHashes.has(word.high >> 2) ? 1 : 0
      uncommonBits = (uncommonBits << 1) | uncommon
      uncommonCount += uncommon - ((uncommonBits >> RUN_WORDS) & 1)
      if (count < RUN_WORDS || uncommonCount < MIN_UNCOMMON_WORDS) continue
      let high = 0
      let low = 0
      for (let at = count - RUN_WORDS + 1; at <= count; at++) {
        high = extendHash(high, highs[at & 7] ?? 0)
        low = extendHash(low, lows[at & 7] ?? 0)
      }
      this.runs.push(fingerprint(high, low))
    }
  }
}

/** About `room` of the smallest hashes, so that two long texts keep the same ones of what they share. */
function sample(hashes: number[], room: number): number[] {
  if (hashes.length <= room) return hashes
  const nearEnough = hashes.filter((hash) => hash < (HASH_RANGE * room) / hashes.length)
  const distinct = new Set(nearEnough)
  // Few distinct ones mean a repetitive text, of which there is room for more.
  const kept = distinct.size > room / 2 ? distinct : new Set(Float64Array.from(new Set(hashes)).sort())
  return [...kept].slice(0, room)
}

/** Distinct 48-bit hashes of what is distinctive in a value: addresses, long ids and runs of words. Best effort. */
export function fingerprintsOf(value: Json): number[] {
  const collector = new Collector()
  collector.visit(value)
  const tokenRoom = Math.max(MAX_TOKEN_FINGERPRINTS, MAX_FINGERPRINTS - collector.runs.length)
  const fingerprints = new Set(sample(collector.tokens, tokenRoom))
  for (const run of sample(collector.runs, MAX_FINGERPRINTS - fingerprints.size)) fingerprints.add(run)
  return [...fingerprints]
}
