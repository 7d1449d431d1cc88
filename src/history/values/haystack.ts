// Finds a value in one result without indexing the result. Its tokens lead to the few lines that could hold it,
// and a `ValueIndex` of those lines decides. A place that is missed here can cost a hold, and never a permit.
import { hash } from 'node:crypto'
import type { Json, Scalar } from '../../base/json.js'
import type { Target } from '../../contracts/contract.js'
import { COST, type Effort, Resumable } from '../effort.js'
import { isTarget, soughtKeys } from './keys.js'
import {
  composed,
  hashOf,
  hashOfTail,
  mayHold,
  type Sketch,
  sketchOf,
  TAIL_DIGITS,
  tokensIn,
} from './sketch.js'
import { ValueIndex } from './value-index.js'

/** A longer value is compared as it is written, so its start is enough to find it. */
const MAX_NORMALISED_CHARS = 4096
const SEARCHED_CHARS = 256
const MAX_ANCHORS = 12
/** How far a window reaches along a line that is longer. */
const LINE_REACH = 600
/** How much of one result is indexed for one value, in places that turn out not to hold it. */
const MAX_INDEXED_CHARS = 64 * 1024

/** Lower case makes two characters of a dotted capital I, and that would shift every offset after it. */
const DOT_ABOVE = '\u0307'
const lowered = (text: string) => text.replaceAll('İ', 'I').toLowerCase()

const ACCOUNT = /^(?:\+?\d{9,}|[a-z]{2}\d{2}[a-z\d]{11,30})$/
const DATE = /^(\d{4})-\d\d-\d\d(?:t[\d:]+)?$/
const NUMBER = /^-?(\d+)(?:\.\d+)?[$€£¥₹]?$/
/** Parts of an address that a parser may have spelt otherwise than they were written. */
const RESPELT = /[^/.@?&=#:]*(?:%|xn--)[^/.@?&=#:]*/g
/** No date or account has a space between two words, so a cut there makes no new value. */
const BETWEEN_WORDS = /(?<=\s\p{L}{1,40}[.,;:]?) (?=\p{L}+\s)/gu

/** The offset of the next match in a text that is in lower case, or -1. */
type Anchor = (text: string, from: number) => number

/** One way in which a value may be written: all of its anchors must be near each other. */
interface Spelling {
  id: string
  /** A sketch must have all the hashes of one of these lists. */
  hashes: number[][]
  anchors: Anchor[]
}

const isDigit = (code: number) => code >= 0x30 && code <= 0x39
const isLetter = (code: number) => code >= 0x61 && code <= 0x7a

/** Compiling a pattern for each token would cost more than the search. */
function alone(token: string): Anchor {
  const continues = isDigit(token.charCodeAt(0)) ? isDigit : isLetter
  return (text, from) => {
    let at = text.indexOf(token, from)
    while (at >= 0 && (continues(text.charCodeAt(at - 1)) || continues(text.charCodeAt(at + token.length))))
      at = text.indexOf(token, at + 1)
    return at
  }
}

function accountSpelling(compact: string): Spelling {
  const tail = compact.replace(/\D/g, '').slice(-TAIL_DIGITS)
  let pattern: RegExp | undefined
  const anchor: Anchor = (text, from) => {
    pattern ??= new RegExp([...compact].join('[^a-z0-9]{0,3}'), 'g')
    pattern.lastIndex = from
    return pattern.exec(text)?.index ?? -1
  }
  // With fewer digits, the last token of what was written is some ending of the last token here.
  const last = tokensIn(compact).at(-1) ?? ''
  const endings = Array.from(last, (_, start) => [hashOf(last.slice(start))])
  const hashes = tail.length === TAIL_DIGITS ? [[hashOfTail(Number(tail))]] : last ? endings : [[]]
  return { id: `account ${compact}`, hashes, anchors: [anchor] }
}

function spellingsOf(key: string, isAccount: boolean): Spelling[] {
  const text = composed(key.slice(0, SEARCHED_CHARS)).toLowerCase()
  const bare = text.replace(/^\p{Cc}+/u, '')
  if (isAccount || ACCOUNT.test(bare)) return [accountSpelling(tokensIn(bare).join(''))]
  const digits = (DATE.exec(bare) ?? NUMBER.exec(bare))?.[1]
  if (digits) {
    const grouped = digits.replace(/\B(?=(?:\d{3})+$)/g, ',')
    return [digits, grouped].map((id) => ({ id, hashes: [[hashOf(digits)]], anchors: [alone(id)] }))
  }
  const all = tokensIn(bare.replace(RESPELT, ''))
  if (key.length > SEARCHED_CHARS) all.pop()
  const tokens = [...new Set(all)].sort((first, second) => second.length - first.length).slice(0, MAX_ANCHORS)
  const anchors = tokens.filter((token) => !token.includes(DOT_ABOVE)).map(alone)
  return [{ id: tokens.join(' '), hashes: [tokens.map(hashOf)], anchors }]
}

/** A value that is looked for. */
export class Needle {
  readonly spellings: Spelling[]
  /** A phrase can run over the end of a line, by as much as this. */
  readonly overhang: number
  readonly #hashes: number[][]
  #id: string | undefined

  constructor(readonly value: Scalar | Target) {
    const keys = soughtKeys(value)
    const isAccount = isTarget(value) && value.kind === 'account'
    const all = keys.flatMap((key) => spellingsOf(key, isAccount))
    this.spellings = [...new Map(all.map((each) => [each.id, each])).values()]
    this.#hashes = this.spellings.flatMap(({ hashes }) => hashes)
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
    for (const hashes of this.#hashes) {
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
  #lowered: { listed: string; prose: string } | undefined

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
    this.#lowered ??= { listed: lowered(this.#listed), prose: lowered(this.#prose) }
    const { listed, prose } = this.#lowered
    for (const { anchors } of needle.spellings) {
      const tried = new Set<string>()
      const isNew = (text: string) => tried.size < tried.add(text).size

      for (const [start] of spansWithAll(anchors, listed, (at) => this.#valueAround(at))) {
        const value = String(this.#values[this.#placeOf(start)])
        if (indexedChars > MAX_INDEXED_CHARS) break
        const chars = Math.min(value.length, MAX_NORMALISED_CHARS)
        if (isNew(value) && decides(chars, (index, echoes) => index.addValues([value], true, echoes)))
          return true
      }
      const around = (at: number) => this.#proseAround(at, needle.overhang)
      for (const span of spansWithAll(anchors, prose, around, needle.overhang)) {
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

/** Each anchor in turn leaps to its next match, so the search goes at the pace of the rarest. */
function* spansWithAll(
  anchors: readonly Anchor[],
  text: string,
  around: (offset: number) => Span,
  overhang = 0,
): Iterable<Span> {
  for (let from = 0; from < text.length; ) {
    let offset = from
    let span: Span | undefined
    for (let turn = 0, agreeing = 0; agreeing < anchors.length; turn++) {
      const at = (anchors[turn % anchors.length] as Anchor)(text, span?.[0] ?? from)
      if (at < 0) return
      if (span && at < span[1]) agreeing++
      else [offset, span, agreeing] = [at, around(at), 1]
    }
    span ??= around(from)
    yield span
    // What the span cut off is seen whole from the next one.
    const isCut = span[1] < text.length && text[span[1]] !== '\n'
    from =
      span[1] === text.length ? text.length : Math.max(offset + 1, span[1] - (isCut ? LINE_REACH : overhang))
  }
}
