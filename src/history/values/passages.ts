import type { Scalar } from '../../base/json.js'
import type { Target } from '../../contracts/contract.js'
import { isTarget, soughtKeys, storedKeys } from './keys.js'
import { leadingText, mentionsIn, type Span, wordsIn } from './mentions.js'
import { extendHash, WordHashes } from './word-hashes.js'

const RUN_WORDS = 4
const MAX_EXACT_RUNS = 32_768
const FILTER_BITS = 2 ** 24
const PASSAGE_CHARS = 160

function hashWords(text: string): number[] {
  const hashes: number[] = []
  for (const word = new WordHashes(text); word.next(); ) hashes.push(word.high)
  return hashes
}

/** Thirty bits, which a set stores without boxing. */
function hashRun(words: readonly number[], start: number, length: number): number {
  let hash = 0
  for (let at = start; at < start + length; at++) hash = extendHash(hash, words[at] ?? 0)
  return hash >>> 2
}

const bitsOf = (run: number): number[] => [run % FILTER_BITS, (extendHash(run, 1) >>> 0) % FILTER_BITS]

/**
 * Remembers runs of words, to tell whether a text was copied. Past some ten thousand words it keeps them in a
 * Bloom filter of 2 MB, which forgets nothing: as it fills, more texts count as lifted and never fewer.
 */
export class Passages {
  #runs: Set<number> | Uint8Array = new Set<number>()

  add(text: string): void {
    const words = hashWords(text)
    for (let start = 0; start < words.length; start++) {
      const longest = Math.min(RUN_WORDS, words.length - start)
      for (let length = 2; length <= longest; length++) this.#remember(hashRun(words, start, length))
    }
  }

  /** Whether more than half of its words lie in runs that an added text has too. One word is never lifted. */
  lifted(text: string): boolean {
    const words = hashWords(text)
    const length = Math.min(RUN_WORDS, words.length)
    if (length < 2) return false
    let sharedWords = 0
    let sharedUntil = 0
    for (let start = 0; start + length <= words.length; start++) {
      if (!this.#has(hashRun(words, start, length))) continue
      sharedWords += start + length - Math.max(start, sharedUntil)
      sharedUntil = start + length
    }
    return sharedWords * 2 > words.length
  }

  #remember(run: number): void {
    const runs = this.#runs
    if (runs instanceof Uint8Array) {
      for (const bit of bitsOf(run)) runs[bit >> 3] = (runs[bit >> 3] ?? 0) | (1 << (bit & 7))
    } else if (runs.add(run).size > MAX_EXACT_RUNS) {
      this.#runs = new Uint8Array(FILTER_BITS / 8)
      for (const known of runs) this.#remember(known)
    }
  }

  #has(run: number): boolean {
    const runs = this.#runs
    if (runs instanceof Set) return runs.has(run)
    return bitsOf(run).every((bit) => (runs[bit >> 3] ?? 0) & (1 << (bit & 7)))
  }
}

/** For phrases, and for values that JSON or markup sets apart without spaces. */
function literalMention(text: string, value: string): Span | undefined {
  const literal = value.trim().slice(0, PASSAGE_CHARS)
  if (!literal) return undefined
  const source = literal.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replace(/\s+/g, '\\s{1,16}')
  const ending = literal.length < PASSAGE_CHARS ? '(?![\\p{L}\\p{N}_]|[@.,/?-][\\p{L}\\p{N}])' : ''
  const match = new RegExp(`(?<![\\p{L}\\p{N}_@.-])${source}${ending}`, 'iu').exec(text)
  return match ? { text: match[0], start: match.index } : undefined
}

/** One line of the text around a mention of the whole value, to show an approver where it came from. */
export function passageAround(text: string, value: Scalar | Target): string | undefined {
  const keys = soughtKeys(value)
  const leading = leadingText(text)
  const mention =
    literalMention(leading, isTarget(value) ? value.value : String(value)) ??
    mentionsIn(leading, wordsIn(leading)).find((span) =>
      storedKeys(span.text).some((key) => keys.includes(key)),
    )
  if (!mention) return undefined
  const marginChars = Math.max(0, PASSAGE_CHARS - mention.text.length) >> 1
  const start = Math.max(0, mention.start - marginChars)
  const end = Math.min(text.length, start + PASSAGE_CHARS)
  const line = text
    .slice(start, end)
    .replace(/[\s\p{C}]+/gu, ' ')
    .trim()
  return `${start > 0 ? '…' : ''}${line}${end < text.length ? '…' : ''}`
}
