import { hash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { MAX_TEXTS, RecentTexts } from '../../history/values/recent-texts.js'
import type { Store } from '../../store/store.js'
import type { Ledger } from '../ledger.js'
import type { Parts } from '../parts.js'
import type { Carried } from './carried.js'

const CACHED_BYTES = 64 * 1024 * 1024
const CACHED_MS = 600_000
/** For more than these, all of a principal's texts are read at once. */
const FEW_TEXTS = 64

/** Where a text came from. */
export interface Source {
  carried: Carried
  conversation: string
  /** For a model's text: its reply's anchor and identity. */
  reply?: [anchor: string, identity: string]
  /** For an argument: its call's receipt. */
  call?: number
  /** Set for a stranger's own words, which carry no more when a model repeats them. */
  isFirstHand?: boolean
}

interface Written {
  slot: number
  /** Base64 of 32-bit integers. */
  prints: string
  source?: Source
  time: number
}

const textsIn = (store: Store) => store.documents<Written>('recent-text')
const countsIn = (store: Store) => store.documents<number>('recent-texts')
const slotOf = (person: string, count: number) => `${person}\n${count % MAX_TEXTS}`

/** For an erasure. Runs inside a transaction. */
export function forgetTexts(store: Store, person: string, beforeTime = Infinity): void {
  const count = countsIn(store).get(person) ?? 0
  const old = Array.from({ length: Math.min(count, MAX_TEXTS) }, (_, slot) => slotOf(person, slot)).filter(
    (slot) => (textsIn(store).get(slot)?.time ?? Infinity) < beforeTime,
  )
  for (const slot of old) textsIn(store).remove(slot)
  // A count that is a whole round ahead makes every node read the texts again.
  if (old.length > 0) countsIn(store).put(person, count + MAX_TEXTS)
}

/**
 * Keeps each principal's recent texts across restarts and nodes, in a ring of documents. Every method runs inside
 * a transaction that holds the principal's lock.
 */
export class Recurrence {
  readonly #store: Store
  readonly #ledger: Ledger
  readonly #seed: number
  readonly #loaded = new LRUCache<string, { texts: RecentTexts<Source> }>({
    maxSize: CACHED_BYTES,
    ttl: CACHED_MS,
    ttlAutopurge: true,
  })

  constructor({ store, ledger, digestSecret }: Parts) {
    this.#store = store
    this.#ledger = ledger
    this.#seed = hash('sha256', `${digestSecret} recurrence`, 'buffer').readInt32BE()
    ledger.on('discard', () => this.#loaded.clear())
  }

  /** Catches up with what was written before a restart, or by other nodes. */
  of(person: string): RecentTexts<Source> {
    const count = countsIn(this.#store).get(person) ?? 0
    const known = this.#loaded.get(person)?.texts
    if (known?.count === count) return known
    const isNear = known && known.count < count && count - known.count < MAX_TEXTS
    const texts = isNear ? known : new RecentTexts<Source>(this.#seed)
    texts.count = Math.max(texts.count, count - MAX_TEXTS)
    const missed = this.#read(person, texts.count, count)
    const room = Buffer.alloc(
      missed.reduce((sum, each) => sum + Buffer.byteLength(each?.prints ?? '', 'base64'), 0),
    )
    let offset = 0
    for (const { prints = '', source } of missed.map((each): Partial<Written> => each ?? {})) {
      const sizeBytes = room.write(prints, offset, 'base64')
      texts.add(new Int32Array(room.buffer, offset, sizeBytes / Int32Array.BYTES_PER_ELEMENT), source)
      offset += sizeBytes
    }
    this.#keep(person, texts)
    return texts
  }

  /** An erased text leaves a gap. */
  #read(person: string, from: number, until: number): (Written | undefined)[] {
    const written = textsIn(this.#store)
    const listed = until - from > FEW_TEXTS && new Map(written.list(person).map((each) => [each.slot, each]))
    return Array.from({ length: until - from }, (_, at) =>
      listed ? listed.get((from + at) % MAX_TEXTS) : written.get(slotOf(person, from + at)),
    )
  }

  /** Only a user's message can be a sub-agent's input. */
  divide(person: string, kind: 'system' | 'user', text: string, isInput?: (source: Source) => boolean) {
    const texts = this.of(person)
    if (kind === 'user') return texts.divide(text, isInput)
    const { sizeBytes } = texts
    const divided = texts.divideInstructions(text)
    if (texts.sizeBytes !== sizeBytes) this.#keep(person, texts)
    return divided
  }

  addForeign(person: string, text: string, source: Source): void {
    if (text === '') return
    this.add(person, this.of(person).printsOf(text, source.call !== undefined), source)
  }

  /** With no source, the text is from now on no tool's or model's, however often they repeat it. */
  add(person: string, list: readonly number[], source?: Source): void {
    if (list.length === 0) return
    const texts = this.of(person)
    const prints = new Int32Array(list)
    const written = {
      slot: texts.count % MAX_TEXTS,
      prints: Buffer.from(prints.buffer).toString('base64'),
      source,
      time: this.#ledger.now(),
    }
    textsIn(this.#store).put(slotOf(person, texts.count), written, person)
    const { firstKept } = texts
    texts.add(prints, source)
    // What long texts push out goes at once, so that all of a principal's can be read in one go.
    for (let gone = Math.max(firstKept, texts.count - MAX_TEXTS); gone < texts.firstKept; gone++)
      textsIn(this.#store).remove(slotOf(person, gone))
    countsIn(this.#store).put(person, texts.count)
    this.#keep(person, texts)
  }

  #keep(person: string, texts: RecentTexts<Source>): void {
    // The cache weighs a value only when it is new.
    this.#loaded.set(person, { texts }, { size: texts.sizeBytes })
  }
}
