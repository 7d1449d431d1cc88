// Applications put tools' results and models' text into user messages: summaries, transcripts, a sub-agent's
// input. So each principal's recent texts are remembered as keyed hashes of runs of words, to be known again.
import { hash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { extendHash, WordHashes } from '../../history/values/word-hashes.js'
import type { Documents, Store } from '../../store/store.js'
import type { Parts } from '../parts.js'
import type { Carried } from './carried.js'

const RUN_WORDS = 6
/** A passage is this many runs in a row: eight words. */
const MIN_RUNS = 3
const MAX_TEXTS = 1024
const MAX_TEXT_WORDS = 100_000
const MAX_PRINTS = 400_000
const CACHED_PRINTS = 1_500_000
/** The principal's own text is remembered afresh after this many others, so that instructions are never forgotten. */
const RENEWED_AFTER_TEXTS = 64
const WHOLE_SHARE = 0.8

/** Where a text came from. */
export interface Source {
  carried: Carried
  conversation: string
  /** For a model's text: its reply's anchor and identity. */
  reply?: [anchor: string, identity: string]
  /** For an argument: its call's receipt. */
  call?: number
}

interface Written {
  /** Base64 of 32-bit integers. */
  prints: string
  /** Absent for the principal's own text. */
  source?: Source
}

interface Known {
  number: number
  prints: Int32Array
  source?: Source
}

/** A message, divided. */
export interface Divided {
  /** All that recurs from nowhere. */
  fresh: string
  recurring: string
  sources: Source[]
  /** The sources that it quotes whole. */
  quoted: Source[]
  /** The hashes of the fresh part that are not remembered yet. */
  prints: number[]
}

class Index {
  /** How many of the principal's texts it has seen. */
  count = 0
  size = 0
  readonly byPrint = new Map<number, Known>()
  readonly #texts: Known[] = []

  add(prints: Int32Array, source: Source | undefined): void {
    const known = { number: this.count, prints, source }
    for (const print of prints) this.byPrint.set(print, known)
    this.#texts.push(known)
    this.size += prints.length
    while (this.size > MAX_PRINTS || this.#texts.length > MAX_TEXTS) {
      const oldest = this.#texts.shift() as Known
      for (const print of oldest.prints) if (this.byPrint.get(print) === oldest) this.byPrint.delete(print)
      this.size -= oldest.prints.length
    }
  }
}

const textsIn = (store: Store) => store.documents<Written>('recent-text')
const countsIn = (store: Store) => store.documents<number>('recent-texts')

/** For an erasure. Runs inside a transaction. */
export function forgetTexts(store: Store, person: string): void {
  const count = countsIn(store).get(person) ?? 0
  for (let slot = 0; slot < Math.min(count, MAX_TEXTS); slot++) textsIn(store).remove(`${person}\n${slot}`)
  // A count that is a whole round ahead makes every node read the texts again.
  if (count > 0) countsIn(store).put(person, count + MAX_TEXTS)
}

/** Every method runs inside a transaction that holds the principal's lock. */
export class Recurrence {
  readonly #texts: Documents<Written>
  readonly #counts: Documents<number>
  readonly #seed: number
  readonly #indexes = new LRUCache<string, Index>({ maxSize: CACHED_PRINTS })

  constructor({ store, ledger, digestSecret }: Pick<Parts, 'store' | 'ledger' | 'digestSecret'>) {
    this.#texts = textsIn(store)
    this.#counts = countsIn(store)
    this.#seed = hash('sha256', `${digestSecret} recurrence`, 'buffer').readInt32BE()
    ledger.on('discard', () => this.#indexes.clear())
  }

  /** `isOpening` is for a conversation's first message, which may be all that a model told a sub-agent. */
  divide(person: string, text: string, isOpening: boolean): Divided {
    const { byPrint, count } = this.#indexOf(person)
    const { prints, spans, whole } = this.#read(text)
    const hits = new Map<Known, number>()
    const passages: [start: number, end: number][] = []
    const fresh: number[] = []
    const noteFresh = (print: number) => {
      const known = byPrint.get(print)
      if (!known || (!known.source && count - known.number > RENEWED_AFTER_TEXTS)) fresh.push(print)
    }
    for (let at = 0; at < prints.length; ) {
      let end = at
      while (byPrint.get(prints[end] as number)?.source) end++
      if (end - at >= MIN_RUNS) {
        passages.push([spans[2 * at] as number, spans[2 * (end + RUN_WORDS - 2) + 1] as number])
        for (const known of prints.slice(at, end).map((print) => byPrint.get(print) as Known))
          hits.set(known, (hits.get(known) ?? 0) + 1)
      } else if (end === at) noteFresh(prints[end++] as number)
      at = end
    }
    if (isOpening && passages.length === 0)
      for (const start of new Set([0, text.lastIndexOf(': ') + 1, text.trimEnd().lastIndexOf('\n') + 1])) {
        const known = byPrint.get(start === 0 ? whole : this.#read(text.slice(start)).whole)
        if (known?.source?.call === undefined) continue
        passages.push([start, text.length])
        hits.set(known, known.prints.length)
        break
      }
    if (passages.length === 0) noteFresh(whole)
    // The rest of a text that was too long to remember may follow the part that is known.
    const last = passages.at(-1)
    if (last && [...hits.keys()].some((known) => known.prints.length >= MAX_TEXT_WORDS / 2))
      last[1] = text.length
    const ends = [0, ...passages.map(([, end]) => end)]
    const sourcesOf = (all: [Known, number][]) => all.map(([{ source }]) => source as Source)
    return {
      fresh: ends.map((end, at) => text.slice(end, passages[at]?.[0])).join('\n'),
      recurring: passages.map((passage) => text.slice(...passage)).join('\n'),
      sources: sourcesOf([...hits]),
      quoted: sourcesOf(
        [...hits].filter(([known, found]) => found >= (known.prints.length - 1) * WHOLE_SHARE),
      ),
      prints: fresh,
    }
  }

  /** From now on this text is no tool's or model's, however often they repeat it. */
  addOwn(person: string, { prints }: Divided): void {
    this.#add(person, prints.slice(0, MAX_TEXT_WORDS), undefined)
  }

  addForeign(person: string, text: string, source: Source): void {
    const { byPrint } = this.#indexOf(person)
    const { prints, whole } = this.#read(text, MAX_TEXT_WORDS)
    if (prints.length < MIN_RUNS) prints.length = 0
    if (source.call !== undefined) prints.push(whole)
    const isOwn = (known: Known | undefined) => known !== undefined && known.source === undefined
    this.#add(
      person,
      prints.filter((print) => !isOwn(byPrint.get(print))),
      source,
    )
  }

  #add(person: string, list: number[], source: Source | undefined): void {
    if (list.length === 0) return
    const index = this.#indexOf(person)
    const prints = Int32Array.from(list)
    const written = { prints: Buffer.from(prints.buffer).toString('base64'), source }
    this.#texts.put(`${person}\n${index.count % MAX_TEXTS}`, written)
    index.add(prints, source)
    this.#counts.put(person, ++index.count)
    this.#keep(person, index)
  }

  /** Catches up with what was written before a restart, or by other nodes. */
  #indexOf(person: string): Index {
    const count = this.#counts.get(person) ?? 0
    const known = this.#indexes.get(person)
    if (known?.count === count) return known
    const index = known && known.count < count && count - known.count < MAX_TEXTS ? known : new Index()
    for (index.count = Math.max(index.count, count - MAX_TEXTS); index.count < count; index.count++) {
      const written = this.#texts.get(`${person}\n${index.count % MAX_TEXTS}`)
      if (written)
        index.add(
          new Int32Array(new Uint8Array(Buffer.from(written.prints, 'base64')).buffer),
          written.source,
        )
    }
    this.#keep(person, index)
    return index
  }

  #keep(person: string, index: Index): void {
    // The cache weighs an entry only when it is new.
    this.#indexes.delete(person)
    this.#indexes.set(person, index, { size: index.size + 64 })
  }

  /** Hashes have thirty bits, which a map stores without boxing. `spans` has each word's start and end. */
  #read(text: string, maxWords = Infinity) {
    const words: number[] = []
    const spans: number[] = []
    const prints: number[] = []
    let whole = ~this.#seed
    for (const word = new WordHashes(text); words.length < maxWords && word.next(); ) {
      spans.push(word.start, word.end)
      whole = extendHash(whole, word.high)
      if (words.push(word.high) < RUN_WORDS) continue
      let run = this.#seed
      for (let at = words.length - RUN_WORDS; at < words.length; at++)
        run = extendHash(run, words[at] as number)
      prints.push(run >>> 2)
    }
    return { prints, spans, whole: whole >>> 2 }
  }
}
