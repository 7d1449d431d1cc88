import { LRUCache } from 'lru-cache'
import type { Json, JsonObject } from '../base/json.js'
import { parseJson } from '../base/parse-json.js'
import type { Archive } from './archive.js'
import type { EvidenceSource } from './call.js'
import { COST, type Effort } from './effort.js'
import type { CallEvidence } from './events.js'
import type { TextSource } from './message.js'
import { resultValue, resultViews } from './values/parse-result.js'

const CACHED_CHARACTERS = 4_000_000
const ENTRY_OVERHEAD_CHARACTERS = 100
/** Evidence wraps values that may be as deep as outside JSON is allowed to be. */
const MAX_EVIDENCE_DEPTH = 128

/** Every reader of evidence uses this, so that none refuses what the monitor wrote. */
export const parseEvidence = (text: string) => parseJson(text, MAX_EVIDENCE_DEPTH) as JsonObject

/** Marks what is kept in place of a result that is labelled secret. */
export const WITHHELD = 'interlock/withheld'

interface Parsed {
  json: JsonObject
  size: number
  value?: Json
}

/** Reads arguments, results and messages back from the archive. Undefined means that they were erased. */
export class EvidenceReader implements EvidenceSource, TextSource {
  readonly #archive: Archive
  readonly #cache = new LRUCache<number, Parsed>({ maxSize: CACHED_CHARACTERS })
  /** The last that was too large for the cache. Whoever read it mostly asks again at once. */
  #large: { seq: number; parsed: Parsed } | undefined

  constructor(
    archive: Archive,
    private readonly effort?: Effort,
  ) {
    this.#archive = archive
  }

  /** For the principal's words that have just been recorded, which the next call is sure to ask for. */
  keepWords(seq: number, text: string): void {
    const size = text.length + ENTRY_OVERHEAD_CHARACTERS
    this.#cache.set(seq, { json: { text }, size }, { size })
  }

  callEvidence(seq: number): CallEvidence | undefined {
    return this.#parsed(seq)?.json as CallEvidence | undefined
  }

  messageText(seq: number): string | undefined {
    return this.#parsed(seq)?.json.text as string | undefined
  }

  result(outcomeSeq: number): Json | undefined {
    const parsed = this.#parsed(outcomeSeq)
    if (!parsed || parsed.json[WITHHELD]) return undefined
    parsed.value ??= resultValue(parsed.json)
    return parsed.value
  }

  resultViews(outcomeSeq: number): Json[] | undefined {
    const parsed = this.#parsed(outcomeSeq)
    return parsed && resultViews(parsed.json)
  }

  /** Undefined too for a result that was withheld as a secret, whose views are only digests. */
  keptViews(outcomeSeq: number): Json[] | undefined {
    return this.#parsed(outcomeSeq)?.json[WITHHELD] ? undefined : this.resultViews(outcomeSeq)
  }

  /** In characters. */
  sizeOf(seq: number): number {
    return this.#parsed(seq)?.size ?? 0
  }

  #parsed(seq: number): Parsed | undefined {
    const cached = this.#large?.seq === seq ? this.#large.parsed : this.#cache.get(seq)
    if (cached) return cached
    const text = this.#archive.evidence(seq)
    if (text === undefined) return undefined
    const parsed = { json: parseEvidence(text), size: text.length + ENTRY_OVERHEAD_CHARACTERS }
    this.effort?.spend(COST.event + text.length * COST.charRead)
    if (parsed.size > CACHED_CHARACTERS) this.#large = { seq, parsed }
    else this.#cache.set(seq, parsed, { size: parsed.size })
    return parsed
  }
}
