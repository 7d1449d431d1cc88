// Tells which parts of a user's message are not the user's. Applications put tools' results and models' text
// there: summaries, transcripts, retrieved pages, a sub-agent's input.
import { scalarsIn } from '../../base/json.js'
import { parseResultText } from './parse-result.js'
import { PrintTable } from './print-table.js'
import { extendHash, WordHashes } from './word-hashes.js'

export const MAX_TEXTS = 1024
const MAX_TEXT_WORDS = 100_000
const MAX_PRINTS = 400_000
const RUN_WORDS = 6
/** A passage is this many runs in a row: eight words. */
const MIN_RUNS = 3
/** The principal's own text is remembered afresh after this many others, so that instructions are never forgotten. */
const RENEWED_AFTER_TEXTS = 64
const MAX_INSTRUCTIONS = 4
const MAX_INSTRUCTION_CHARS = 200_000
const TEXT_OVERHEAD_BYTES = 400
const WHOLE_SHARE = 0.8
const MARKED_START = /<untrusted[\s>]/i
const MARKED_END = /<\/untrusted\s*>/gi

const lastWords = new Int32Array(RUN_WORDS)

export const isMarked = (text: string) => MARKED_START.test(text)

/** From the first opening tag to the last closing one, so that the marked text cannot end its own marking. */
export function splitMarked(text: string): { own: string; marked?: string } {
  const start = text.search(MARKED_START)
  if (start < 0) return { own: text }
  const [, ...afterEnds] = text.slice(start).split(MARKED_END)
  const rest = afterEnds.at(-1) ?? ''
  return { own: `${text.slice(0, start)}\n${rest}`, marked: text.slice(start, text.length - rest.length) }
}

/** OpenAI's formats cannot mark a result as an error. These are the words in which frameworks report one. */
export const saysError = (result: string) =>
  /^(?:\w{0,40}(?:Error|Exception)\b[: (]|An error occurred|Traceback \()/.test(result)

/** An application may pass a result on as it came, or a field of it, without its escapes. */
export const spellingsOf = (result: string): string =>
  result.includes('\\') ? [result, ...scalarsIn(parseResultText(result))].join('\n') : result

interface Known<Source> {
  number: number
  prints: Int32Array
  /** Absent for the principal's own text. */
  source?: Source
}

/** A message, divided. */
export interface Divided<Source> {
  /** All that recurs from nowhere. */
  fresh: string
  recurring: string
  sources: Source[]
  /** The sources that it quotes whole. */
  quoted: Source[]
  /** The hashes by which the fresh part becomes the principal's own. */
  prints: number[]
}

/** It holds up to a count of texts, and while the text numbered `oldest` is kept. */
interface Remembered<Source> {
  text: string
  divided: Divided<Source>
  oldest: number
  untilCount: number
}

/** One principal's recent texts, as seeded hashes of runs of words. A text that a user wrote first stays that user's. */
export class RecentTexts<Source extends { isFirstHand?: boolean }> {
  /** How many texts it has been given. */
  count = 0
  readonly #byPrint = new PrintTable<Known<Source>>(({ source }) => !source || source.isFirstHand === true)

  /** The last instructions, newest first. Most conversations of an application begin with the same. */
  #instructions: Remembered<Source>[] = []

  constructor(private readonly seed: number) {}

  get sizeBytes(): number {
    const { size, entries } = this.#byPrint
    const remembered = this.#instructions.reduce(
      (sum, { text, divided }) => sum + text.length + 8 * divided.prints.length,
      0,
    )
    return Int32Array.BYTES_PER_ELEMENT * size + TEXT_OVERHEAD_BYTES * (entries.length + 1) + remembered
  }

  /** The number of the oldest text that it still has. */
  get firstKept(): number {
    return this.#byPrint.entries[0]?.number ?? this.count
  }

  add(prints: Int32Array, source?: Source): void {
    const table = this.#byPrint
    table.push({ number: this.count++, prints, source })
    while (table.size > MAX_PRINTS || table.entries.length > MAX_TEXTS) table.shift()
  }

  /** The hashes of a text that is not the principal's. An argument is also known whole, however short it is. */
  printsOf(text: string, isArgument = false): number[] {
    const { prints, whole } = this.#read(text, MAX_TEXT_WORDS)
    if (prints.length < MIN_RUNS) prints.length = 0
    if (isArgument) prints.push(whole)
    const firstHand = this.#byPrint.find(prints, 'standing')
    return prints.filter((_, at) => !firstHand[at])
  }

  /** As `divide`. No other text can take over the principal's own prints, so the answer lasts until one is due for renewal. */
  divideInstructions(text: string): Divided<Source> {
    const { firstKept } = this
    const kept = this.#instructions.filter(
      ({ oldest, untilCount }) => firstKept <= oldest && this.count <= untilCount,
    )
    const known = kept.find((each) => each.text === text)
    if (known) return known.divided
    const { divided, oldestOwn } = this.#divide(text)
    const untilCount = oldestOwn === undefined ? this.count : oldestOwn + RENEWED_AFTER_TEXTS
    if (text.length <= MAX_INSTRUCTION_CHARS)
      kept.unshift({ text, divided, oldest: oldestOwn ?? firstKept, untilCount })
    this.#instructions = kept.slice(0, MAX_INSTRUCTIONS)
    return divided
  }

  /** `isInput` says which arguments may be all that a model told a sub-agent, and so be a whole message or its end. */
  divide(text: string, isInput?: (source: Source) => boolean): Divided<Source> {
    return this.#divide(text, isInput).divided
  }

  /** `oldestOwn` is set when every print is the principal's own, and is the number of the oldest text that they are in. */
  #divide(
    text: string,
    isInput?: (source: Source) => boolean,
  ): { divided: Divided<Source>; oldestOwn?: number } {
    const { prints, whole } = this.#read(text)
    const lastParts = [text.lastIndexOf(': ') + 1, text.trimEnd().lastIndexOf('\n') + 1]
    const starts = [...new Set([0, ...(isInput ? lastParts : [])])]
    const wholes = starts.map((start) => (start === 0 ? whole : this.#read(text.slice(start)).whole))
    const sought = prints.concat(wholes)
    const found = this.#byPrint.find(sought)
    const spans: number[] = []
    const hits = new Map<Known<Source>, number>()
    const passages: [start: number, end: number][] = []
    const fresh: number[] = []
    let [ownCount, oldest] = [0, this.count]
    const noteFresh = (at: number) => {
      const known = found[at]
      if (known?.source) return
      if (!known || this.count - known.number > RENEWED_AFTER_TEXTS)
        return void fresh.push(sought[at] as number)
      ownCount++
      oldest = Math.min(oldest, known.number)
    }
    for (let at = 0; at < prints.length; ) {
      let end = at
      while (end < prints.length && found[end]?.source) end++
      if (end - at >= MIN_RUNS) {
        if (spans.length === 0) this.#read(text, Infinity, spans)
        passages.push([spans[2 * at] as number, spans[2 * (end + RUN_WORDS - 2) + 1] as number])
        for (const known of found.slice(at, end) as Known<Source>[])
          hits.set(known, (hits.get(known) ?? 0) + 1)
      } else if (end === at) noteFresh(end++)
      at = end
    }
    if (isInput && passages.length === 0)
      for (const [at, start] of starts.entries()) {
        const known = found[prints.length + at]
        if (!known?.source || !isInput(known.source)) continue
        passages.push([start, text.length])
        hits.set(known, known.prints.length)
        break
      }
    if (passages.length === 0) noteFresh(prints.length)
    // The rest of a text that was too long to remember may follow the part that is known.
    const last = passages.at(-1)
    if (last && [...hits.keys()].some((known) => known.prints.length >= MAX_TEXT_WORDS / 2))
      last[1] = text.length
    const ends = [0, ...passages.map(([, end]) => end)]
    const sourcesOf = (all: [Known<Source>, number][]) => all.map(([{ source }]) => source as Source)
    const divided = {
      fresh: ends.map((end, at) => text.slice(end, passages[at]?.[0])).join('\n'),
      recurring: passages.map((passage) => text.slice(...passage)).join('\n'),
      sources: sourcesOf([...hits]),
      quoted: sourcesOf(
        [...hits].filter(([known, count]) => count >= (known.prints.length - 1) * WHOLE_SHARE),
      ),
      prints: fresh.slice(0, MAX_TEXT_WORDS),
    }
    return { divided, oldestOwn: ownCount === prints.length + 1 ? oldest : undefined }
  }

  /** Hashes have thirty bits, which a list stores without boxing. `spans` is given each word's start and end. */
  #read(text: string, maxWords = Infinity, spans?: number[]) {
    const prints: number[] = []
    let whole = ~this.seed
    for (let word = new WordHashes(text), count = 0; count < maxWords && word.next(); ) {
      spans?.push(word.start, word.end)
      whole = extendHash(whole, word.high)
      lastWords[count++ % RUN_WORDS] = word.high
      if (count < RUN_WORDS) continue
      let run = this.seed
      for (let at = count; at < count + RUN_WORDS; at++)
        run = extendHash(run, lastWords[at % RUN_WORDS] as number)
      prints.push(run >>> 2)
    }
    return { prints, whole: whole >>> 2 }
  }
}
