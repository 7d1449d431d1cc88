import { LRUCache } from 'lru-cache'
import type { Json, JsonObject } from '../base/json.js'
import { parseJson } from '../base/parse-json.js'
import type { Archive } from './archive.js'
import type { EvidenceSource } from './call.js'
import type { CallEvidence } from './events.js'
import type { TextSource } from './message.js'
import { resultValue, resultViews } from './values/parse-result.js'

const CACHED_CHARACTERS = 16_000_000
const ENTRY_OVERHEAD_CHARACTERS = 100
/** Evidence wraps values that may be as deep as outside JSON is allowed to be. */
const MAX_EVIDENCE_DEPTH = 128

/** Every reader of evidence uses this, so that none refuses what the monitor wrote. */
export const parseEvidence = (text: string) => parseJson(text, MAX_EVIDENCE_DEPTH) as JsonObject

/** Marks what is kept in place of a result that is labelled secret. */
export const WITHHELD = 'interlock/withheld'

interface Parsed {
  json: JsonObject
  value?: Json
}

/** Reads arguments, results and messages back from the archive. Undefined means that they were erased. */
export class EvidenceReader implements EvidenceSource, TextSource {
  readonly #archive: Archive
  readonly #cache = new LRUCache<number, Parsed>({ maxSize: CACHED_CHARACTERS })

  constructor(archive: Archive) {
    this.#archive = archive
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

  #parsed(seq: number): Parsed | undefined {
    const cached = this.#cache.get(seq)
    if (cached) return cached
    const text = this.#archive.evidence(seq)
    if (text === undefined) return undefined
    const parsed = { json: parseEvidence(text) }
    this.#cache.set(seq, parsed, { size: text.length + ENTRY_OVERHEAD_CHARACTERS })
    return parsed
  }
}
