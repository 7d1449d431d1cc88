const LETTER = 1
const DIGIT = 2
/** Inside a token these join its parts, as in an address or an id. */
const JOINER = 4
const AT_SIGN = 8
const SPACELESS = 16

const ASCII_CLASSES = Uint8Array.from({ length: 128 }, (_, code) => {
  const char = String.fromCharCode(code)
  if (/[a-z]/i.test(char)) return LETTER
  if (/\d/.test(char)) return DIGIT
  return char === '@' ? JOINER | AT_SIGN : /[._+-]/.test(char) ? JOINER : 0
})

function classOf(code: number): number {
  if (code < 128) return ASCII_CLASSES[code] ?? 0
  const isPunctuation = code < 0xc0 || (code >= 0x2000 && code < 0x3040)
  return isPunctuation ? 0 : LETTER
}

/** Scripts that put no spaces between words: Thai, Lao, Burmese, Khmer, Japanese and Chinese. */
const isSpaceless = (code: number) =>
  code >= 0xe00 &&
  (code < 0xf00 ||
    (code >= 0x1000 && code < 0x10a0) ||
    (code >= 0x1780 && code < 0x1800) ||
    (code >= 0x3040 && code < 0xa000) ||
    (code >= 0xf900 && code < 0xfb00))

const isWidePunctuation = (code: number) =>
  code > 0xff00 && (code < 0xff10 || (code >= 0xff1a && code <= 0xff20))

/** Steps through the tokens of a text, hashing each without regard to ASCII case and without allocating. */
export class WordHashes {
  start = 0
  end = 0
  high = 0
  low = 0
  digitCount = 0
  hasAtSign = false
  isSpaceless = false
  hasMetSpaceless = false

  /** With `splitsSpaceless`, each character of a script that has no spaces is a token. */
  constructor(
    readonly text: string,
    private readonly splitsSpaceless = false,
  ) {}

  #classAt(at: number): number {
    const code = this.text.charCodeAt(at)
    if (code < 0xe00 || !this.splitsSpaceless) return classOf(code)
    const kind = isSpaceless(code) ? SPACELESS : isWidePunctuation(code) ? 0 : classOf(code)
    this.hasMetSpaceless ||= kind !== classOf(code)
    return kind
  }

  next(): boolean {
    const { text } = this
    let at = this.end
    while (at < text.length && !(this.#classAt(at) & (LETTER | DIGIT | SPACELESS))) at++
    if (at === text.length) return false
    this.start = at
    let high = 0x811c9dc5 | 0
    let low = 0
    let digitCount = 0
    let classes = 0
    for (; at < text.length; at++) {
      const code = text.charCodeAt(at)
      const kind = this.#classAt(at)
      if (kind === 0 || (at > this.start && (kind | classes) & SPACELESS)) break
      if (kind & JOINER && !(at + 1 < text.length && this.#classAt(at + 1) & (LETTER | DIGIT))) break
      if (kind === DIGIT) digitCount++
      classes |= kind
      const folded = code < 128 ? code | 0x20 : code
      high = Math.imul(high ^ folded, 0x01000193)
      low = (Math.imul(low, 0x2c1b3c6d) + folded) | 0
    }
    this.end = at
    this.high = high
    this.low = low
    this.digitCount = digitCount
    this.hasAtSign = (classes & AT_SIGN) !== 0
    this.isSpaceless = classes === SPACELESS
    return true
  }
}

/** The hash of a sequence, from that of its start and that of its next member. */
export function extendHash(hash: number, next: number): number {
  const mixed = Math.imul(hash ^ next, 0x9e3779b1)
  return mixed ^ (mixed >>> 15)
}
