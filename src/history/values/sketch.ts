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

function classOf(code: number): number {
  if (code < 0x80) return code >= 0x61 && code <= 0x7a ? LETTER : code >= 0x30 && code <= 0x39 ? DIGIT : NONE
  const isPunctuation = code < 0xc0 || (code >= 0x2000 && code < 0x3040) || code >= 0xfe00 || code === 0x1680
  return isPunctuation ? NONE : LETTER
}

/** Normalisation is quadratic in a run of combining marks, and no value has a long one. */
export const composed = (text: string) =>
  /[^\0-\xff]/.test(text) && !/\p{M}{32}/u.test(text) ? text.normalize('NFC') : text

const hashOn = (hash: number, code: number) => Math.imul(hash ^ code, 0x01000193)
const bitFor = (hash: number, probe: number, bytes: number) =>
  (extendHash(hash, probe + 1) >>> 1) % (bytes * BITS_PER_BYTE)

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
  for (let probe = 0; probe < PROBES; probe++) {
    const bit = bitFor(hash, probe, sketch.length)
    if (!(sketch.charCodeAt(bit / BITS_PER_BYTE) & (1 << (bit % BITS_PER_BYTE)))) return false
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
    for (let probe = 0; probe < PROBES; probe++) {
      const bit = bitFor(hashes[index] as number, probe, length)
      const at = (bit / BITS_PER_BYTE) | 0
      bytes[at] = (bytes[at] as number) | (1 << (bit % BITS_PER_BYTE))
    }
  }
}

/** A set of 32-bit numbers, by open addressing. A `Set` would box most of them, and take most of a sketch's time. */
class DistinctHashes {
  #list: Int32Array
  #count = 0
  /** Each is a place in the list, counted from 1. There are twice as many as the list has room for. */
  #slots: Int32Array

  constructor(chars: number) {
    const room = 2 ** Math.ceil(Math.log2(Math.min(chars, STEP_CHARS) / 6 + 8))
    this.#list = new Int32Array(room)
    this.#slots = new Int32Array(2 * room)
  }

  get list(): Int32Array {
    return this.#list.subarray(0, this.#count)
  }

  add(hash: number): void {
    if (this.#count === this.#list.length) this.#grow()
    const list = this.#list
    const slots = this.#slots
    const mask = slots.length - 1
    let at = extendHash(hash, 0) & mask
    for (let place = slots[at] as number; place !== 0; place = slots[at] as number) {
      if (list[place - 1] === hash) return
      at = (at + 1) & mask
    }
    list[this.#count] = hash
    slots[at] = ++this.#count
  }

  #grow(): void {
    const known = this.#list
    this.#list = new Int32Array(2 * known.length)
    this.#slots = new Int32Array(4 * known.length)
    this.#count = 0
    for (const hash of known) this.add(hash)
  }
}

/** The distinct hashes of a text's tokens. `1,200` gives the token `1200` as well as its two parts. */
function hashesIn(text: string): Int32Array {
  const hashes = new DistinctHashes(text.length)
  let numberHash = SEED
  let numberEnd = -2
  let tail = 0
  for (let at = 0; at < text.length; ) {
    const start = at
    const kind = classOf(text.charCodeAt(at))
    let hash = SEED
    do hash = hashOn(hash, text.charCodeAt(at++))
    while (at < text.length && classOf(text.charCodeAt(at)) === kind)
    if (kind === NONE) continue
    hashes.add(hash)
    if (kind !== DIGIT) continue
    if (numberEnd === start - 1 && text.charCodeAt(numberEnd) === COMMA) {
      for (let digit = start; digit < at; digit++) numberHash = hashOn(numberHash, text.charCodeAt(digit))
      hashes.add(numberHash)
    } else numberHash = hash
    numberEnd = at
    for (let digit = Math.max(start, at - TAIL_DIGITS); digit < at; digit++)
      tail = (tail * 10 + text.charCodeAt(digit) - ZERO) % 10 ** TAIL_DIGITS
    hashes.add(hashOfTail(tail))
  }
  return hashes.list
}
