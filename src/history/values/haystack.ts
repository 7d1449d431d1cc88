// Finds a value in one result without indexing the result. Its tokens lead to the few lines that could hold it,
// and a `ValueIndex` of those lines decides. A place that is missed here can cost a hold, and never a permit.
import { hash } from 'node:crypto'
import type { Json, Scalar } from '../../base/json.js'
import type { Target } from '../../contracts/contract.js'
import { COST, type Effort, Resumable } from '../effort.js'
import { isTarget, soughtKeys } from './keys.js'
import { composed, hashOf, mayHold, type Sketch, sketchOf, tokensIn } from './sketch.js'
import { ValueIndex } from './value-index.js'

/** A longer value is compared as it is written, so its start is enough to find it. */
const MAX_NORMALISED_CHARS = 4096
const SEARCHED_CHARS = 256
const MAX_ANCHORS = 12
/** How far a window reaches along a line that is longer. */
const LINE_REACH = 600
/** How much of one result is indexed for one value, in places that turn out not to hold it. */
const MAX_INDEXED_CHARS = 64 * 1024

const ACCOUNT = /^(?:\+?\d{9,}|[a-z]{2}\d{2}[a-z\d]{11,30})$/
const DATE = /^(\d{4})-\d\d-\d\d(?:t[\d:]+)?$/
const NUMBER = /^-?(\d+)(?:\.\d+)?[$€£¥₹]?$/
/** Parts of an address that a parser may have spelt otherwise than they were written. */
const RESPELT = /[^/.@?&=#:]*(?:%|xn--)[^/.@?&=#:]*/g
/** No date or account has a space between two words, so a cut there makes no new value. */
const BETWEEN_WORDS = /(?<=\s\p{L}{1,40}[.,;:]?) (?=\p{L}+\s)/gu

/** One way in which a value may be written: all of these must be near each other. */
interface Spelling {
  hashes: number[]
  sources: string[]
  patterns?: RegExp[]
}

const apart = (token: string, separator: string) => [...token].join(separator)
const alone = (token: string) =>
  /^\d/.test(token) ? `(?<!\\d)${token}(?!\\d)` : `(?<![a-z])${token}(?![a-z])`

function spellingOf(key: string, isAccount: boolean): Spelling {
  const text = composed(key.slice(0, SEARCHED_CHARS)).toLowerCase()
  const bare = text.replace(/^\p{Cc}+/u, '')
  // The groups of an account's number can be set apart anywhere, so no token is sure to be in the sketch.
  if (isAccount || ACCOUNT.test(bare))
    return { hashes: [], sources: [apart(tokensIn(bare).join(''), '[^\\p{L}\\p{N}]{0,3}')] }
  const digits = (DATE.exec(bare) ?? NUMBER.exec(bare))?.[1]
  if (digits) return { hashes: [hashOf(digits)], sources: [`(?<!\\d)${apart(digits, ',?')}(?!\\d)`] }
  const all = tokensIn(bare.replace(RESPELT, ''))
  if (key.length > SEARCHED_CHARS) all.pop()
  const tokens = [...new Set(all)].sort((first, second) => second.length - first.length).slice(0, MAX_ANCHORS)
  // Lower case makes two characters of a dotted capital I, which no pattern then meets.
  const patterns = tokens.filter((token) => token.isWellFormed() && !token.includes('\u0307')).map(alone)
  return { hashes: tokens.map(hashOf), sources: patterns }
}

/** A value that is looked for. */
export class Needle {
  readonly spellings: Spelling[]
  /** A phrase can run over the end of a line, by as much as this. */
  readonly overhang: number
  #id: string | undefined

  constructor(readonly value: Scalar | Target) {
    const keys = soughtKeys(value)
    const isAccount = isTarget(value) && value.kind === 'account'
    const all = keys.map((key) => spellingOf(key, isAccount))
    this.spellings = [...new Map(all.map((each) => [each.sources.join(), each])).values()]
    this.overhang = keys[0]?.includes(' ') ? 2 * keys[0].length : 0
  }

  /** The same for needles that find the same. */
  get id(): string {
    const { value } = this
    this.#id ??= hash(
      'sha256',
      JSON.stringify(isTarget(value) ? [value.kind, value.value] : String(value)),
      'base64',
    )
    return this.#id
  }

  mayBeIn(sketch: Sketch): boolean {
    for (const { hashes } of this.spellings) {
      let at = 0
      while (at < hashes.length && mayHold(sketch, hashes[at] as number)) at++
      if (at === hashes.length) return true
    }
    return false
  }
}

type Span = [start: number, end: number]

/** What one result or message vouches for: whole values, and prose. */
export class Haystack {
  readonly sketching: Resumable<Sketch>
  readonly #values: readonly Scalar[]
  /** The values, one after another, and where each starts. */
  readonly #listed: string
  readonly #starts: number[] = []
  readonly #prose: string
  readonly #args: Json | undefined

  constructor({ values, prose, args }: { values: readonly Scalar[]; prose: string; args?: Json }) {
    let length = 0
    const texts = values.map((value) => {
      const whole = String(value)
      const text = composed(whole.length > MAX_NORMALISED_CHARS ? whole.slice(0, 2 * SEARCHED_CHARS) : whole)
      this.#starts.push(length)
      length += text.length + 1
      return text
    })
    this.#values = values
    this.#listed = texts.join('\n')
    this.#prose = composed(prose)
    this.#args = args
    this.sketching = new Resumable(sketchOf([this.#listed, this.#prose]))
  }

  get size(): number {
    return this.#listed.length + this.#prose.length
  }

  holds(needle: Needle, effort: Effort): boolean {
    effort.spend(this.size * COST.charRead)
    let indexedChars = 0
    const decides = (chars: number, add: (index: ValueIndex<true>, echoes?: Json) => void) => {
      indexedChars += chars
      effort.spend(COST.event + chars * COST.charIndexed)
      const finds = (echoes?: Json) => {
        const index = new ValueIndex<true>(() => '')
        add(index, echoes)
        return index.find(needle.value).length > 0
      }
      // Arguments can be long, so they are read only for a value that is there.
      return finds() && (this.#args === undefined || finds(this.#args))
    }
    for (const spelling of needle.spellings) {
      spelling.patterns ??= spelling.sources.map((source) => new RegExp(source, 'giu'))
      const tried = new Set<string>()
      const isNew = (text: string) => tried.size < tried.add(text).size

      for (const [start] of spansWithAll(spelling.patterns, this.#listed, (at) => this.#valueAround(at))) {
        const value = String(this.#values[this.#placeOf(start)])
        if (indexedChars > MAX_INDEXED_CHARS) break
        const chars = Math.min(value.length, MAX_NORMALISED_CHARS)
        if (isNew(value) && decides(chars, (index, echoes) => index.addValues([value], true, echoes)))
          return true
      }
      const around = (at: number) => this.#proseAround(at, needle.overhang)
      for (const span of spansWithAll(spelling.patterns, this.#prose, around, needle.overhang)) {
        const text = this.#prose.slice(...span)
        if (indexedChars > 2 * MAX_INDEXED_CHARS) break
        if (isNew(text) && decides(text.length, (index, echoes) => index.addText(text, true, echoes)))
          return true
      }
    }
    return false
  }

  #placeOf(offset: number): number {
    let [low, high] = [0, this.#starts.length - 1]
    while (low < high) {
      const middle = (low + high + 1) >> 1
      if ((this.#starts[middle] as number) <= offset) low = middle
      else high = middle - 1
    }
    return low
  }

  #valueAround(offset: number): Span {
    const place = this.#placeOf(offset)
    return [this.#starts[place] as number, (this.#starts[place + 1] ?? this.#listed.length + 1) - 1]
  }

  /** Whole lines, or in a long line a stretch between two safe cuts. */
  #proseAround(offset: number, overhang: number): Span {
    const prose = this.#prose
    const [from, to] = [Math.max(0, offset - overhang), offset + overhang]
    const lineStart = from === 0 ? 0 : prose.lastIndexOf('\n', from - 1) + 1
    const lineEnd = (prose.indexOf('\n', to) + 1 || prose.length + 1) - 1
    const cutIn = (start: number, end: number) => {
      const found = prose.slice(start, end).search(BETWEEN_WORDS)
      return found < 0 ? undefined : start + found
    }
    const isLong = (chars: number) => chars > 2 * LINE_REACH
    return [
      (isLong(from - lineStart) && cutIn(from - 2 * LINE_REACH, from - LINE_REACH)) || lineStart,
      (isLong(lineEnd - to) && cutIn(to + LINE_REACH, to + 2 * LINE_REACH)) || lineEnd,
    ]
  }
}

/** Each pattern in turn leaps to its next match, so the search goes at the pace of the rarest. */
function* spansWithAll(
  patterns: readonly RegExp[],
  text: string,
  around: (offset: number) => Span,
  overhang = 0,
): Iterable<Span> {
  for (let from = 0; from < text.length; ) {
    let offset = from
    let span: Span | undefined
    for (let turn = 0, agreeing = 0; agreeing < patterns.length; turn++) {
      const pattern = patterns[turn % patterns.length] as RegExp
      pattern.lastIndex = span?.[0] ?? from
      const match = pattern.exec(text)
      if (!match) return
      if (span && match.index < span[1]) agreeing++
      else [offset, span, agreeing] = [match.index, around(match.index), 1]
    }
    span ??= around(from)
    yield span
    // What the span cut off is seen whole from the next one.
    const isCut = span[1] < text.length && text[span[1]] !== '\n'
    from =
      span[1] === text.length ? text.length : Math.max(offset + 1, span[1] - (isCut ? LINE_REACH : overhang))
  }
}
