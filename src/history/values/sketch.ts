// A Bloom filter of the tokens of a text: its runs of letters, and its runs of digits. It can say that a value is
// not in the text without the text. Stored decisions replay through this file and `haystack.ts`.
import { COST } from '../effort.js'
import { extendHash } from './word-hashes.js'

/** Six bits to a printable character, so that it is stored as it is kept. */
export type Sketch = string

/** About one token in 800 is then wrongly taken to be there. */
const BYTES_PER_TOKEN = 2.5
/** A text of few different tokens still takes time to search, so its size counts too. */
const MAX_CHARS_PER_BYTE = 32
const MIN_BYTES = 16
const BITS_PER_BYTE = 6
/** This bit makes every byte printable. */
const BASE = 0x40
const PROBES = 6
const STEP_CHARS = 65_536
const GAP = /[ \n]/g
const SEED = 0x811c9dc5 | 0
const ZERO = 0x30
const COMMA = 0x2c

const NONE = 0
const LETTER = 1
const DIGIT = 2

/** By UTF-16 code unit. Beyond ASCII, all but the ranges of punctuation are letters. */
const CLASSES = new Uint8Array(0x10000)
  .fill(DIGIT, 0x30, 0x3a)
  .fill(LETTER, 0x61, 0x7b)
  .fill(LETTER, 0xc0, 0x2000)
  .fill(NONE, 0x1680, 0x1681)
  .fill(LETTER, 0x3040, 0xfe00)

const classOf = (code: number) => CLASSES[code] as number

/** Normalisation is quadratic in a run of combining marks, and no value has a long one. */
export const composed = (text: string) =>
  /[^\0-\xff]/.test(text) && !/\p{M}{32}/u.test(text) ? text.normalize('NFC') : text

const hashOn = (hash: number, code: number) => Math.imul(hash ^ code, 0x01000193)
/** One part of a probe's hash picks a byte and another a bit, by multiplying: division took a third of a sketch's time. */
const byteFor = (probed: number, bytes: number) => ((probed >>> 8) * bytes * 2 ** -24) | 0
const bitFor = (probed: number) => 1 << (((probed & 0xff) * BITS_PER_BYTE) >> 8)

/** The tokens of a text that is in lower case. */
export function tokensIn(text: string): string[] {
  const tokens: string[] = []
  for (let start = 0, at = 1; start < text.length; at++) {
    const kind = classOf(text.charCodeAt(start))
    if (at < text.length && classOf(text.charCodeAt(at)) === kind) continue
    if (kind !== NONE) tokens.push(text.slice(start, at))
    start = at
  }
  return tokens
}

export function hashOf(token: string): number {
  let hash = SEED
  for (let at = 0; at < token.length; at++) hash = hashOn(hash, token.charCodeAt(at))
  return hash
}

/** An account's number can be set apart anywhere, so it is known by its last digits, whatever stands between them. */
export const TAIL_DIGITS = 4
export const hashOfTail = (digits: number) => hashOn(~SEED, digits)

export function mayHold(sketch: Sketch, hash: number): boolean {
  for (let probe = 0, probed = hash; probe < PROBES; probe++) {
    probed = extendHash(probed, probe + 1)
    if (!(sketch.charCodeAt(byteFor(probed, sketch.length)) & bitFor(probed))) return false
  }
  return true
}

/** The texts must be composed already. */
export function* sketchOf(texts: readonly string[]): Generator<number, Sketch> {
  const steps: Int32Array[] = []
  let [chars, tokens] = [0, 0]
  for (const text of texts) {
    chars += text.length
    for (let start = 0; start < text.length; ) {
      GAP.lastIndex = start + STEP_CHARS
      const end = GAP.exec(text)?.index ?? text.length
      const hashes = hashesIn(text.slice(start, end).toLowerCase())
      steps.push(hashes)
      tokens += hashes.length
      yield (end - start) * COST.charHashed
      start = end
    }
  }
  const size = Math.ceil(Math.max(MIN_BYTES, tokens * BYTES_PER_TOKEN, chars / MAX_CHARS_PER_BYTE))
  const bytes = Buffer.alloc(size, BASE)
  for (const hashes of steps) {
    setBits(bytes, hashes)
    yield hashes.length * PROBES * COST.probe
  }
  return bytes.toString('latin1')
}

function setBits(bytes: Buffer, hashes: Int32Array): void {
  const { length } = bytes
  for (let index = 0; index < hashes.length; index++) {
    for (let probe = 0, probed = hashes[index] as number; probe < PROBES; probe++) {
      probed = extendHash(probed, probe + 1)
      const at = byteFor(probed, length)
      bytes[at] = (bytes[at] as number) | bitFor(probed)
    }
  }
}

/** Room for the work on one step of a text, since fresh arrays would cost more than the work. */
const ROOM = 4 * STEP_CHARS
const spare = { codes: new Uint16Array(ROOM), hashes: new Int32Array(ROOM), slots: new Int32Array(ROOM) }

/** By open addressing. A `Set` would box most of them, and take most of a sketch's time. */
function distinct(hashes: Int32Array, count: number): Int32Array {
  const size = 2 ** Math.ceil(Math.log2(3 * count + 1))
  // Each slot is a place among those kept, counted from 1.
  const slots = size > ROOM ? new Int32Array(size) : spare.slots.fill(0, 0, size)
  const mask = size - 1
  let kept = 0
  for (let index = 0; index < count; index++) {
    const hash = hashes[index] as number
    let at = extendHash(hash, 0) & mask
    while (slots[at] !== 0 && hashes[(slots[at] as number) - 1] !== hash) at = (at + 1) & mask
    if (slots[at] !== 0) continue
    hashes[kept] = hash
    slots[at] = ++kept
  }
  return hashes.slice(0, kept)
}

/** The distinct hashes of a text's tokens. `1,200` gives the token `1200` as well as its two parts. */
function hashesIn(text: string): Int32Array {
  const { length } = text
  // No text gives more than two hashes to a character.
  const isLong = 2 * length >= ROOM
  const codes = isLong ? new Uint16Array(length + 1) : spare.codes
  const hashes = isLong ? new Int32Array(2 * length) : spare.hashes
  Buffer.from(codes.buffer).write(text, 'utf16le')
  codes[length] = 0
  let count = 0
  let numberHash = SEED
  let numberEnd = -2
  let tail = 0
  for (let at = 0; at < length; ) {
    const start = at
    let code = codes[at] as number
    const kind = classOf(code)
    if (kind === NONE) {
      at++
      continue
    }
    let hash = SEED
    do {
      hash = hashOn(hash, code)
      code = codes[++at] as number
    } while (classOf(code) === kind)
    hashes[count++] = hash
    if (kind !== DIGIT) continue
    if (numberEnd === start - 1 && codes[numberEnd] === COMMA) {
      for (let digit = start; digit < at; digit++) numberHash = hashOn(numberHash, codes[digit] as number)
      hashes[count++] = numberHash
    } else numberHash = hash
    numberEnd = at
    for (let digit = Math.max(start, at - TAIL_DIGITS); digit < at; digit++)
      tail = (tail * 10 + (codes[digit] as number) - ZERO) % 10 ** TAIL_DIGITS
    hashes[count++] = hashOfTail(tail)
  }
  return distinct(hashes, count)
}
