import { LRUCache } from 'lru-cache'
import { type Json, type Scalar, scalarsIn } from '../../base/json.js'
import { textsIn } from '../../contracts/action.js'
import type { Call } from '../call.js'
import { COST } from '../effort.js'
import type { Origin } from '../events.js'
import { declaresTrust, type Intake, intakeOf, trustsIdentifiers } from '../intake.js'
import type { Shelf } from '../projection.js'
import { Haystack, type Needle } from '../values/haystack.js'

const CACHED_CHARS = 2_000_000
const ENTRY_OVERHEAD_CHARS = 500
const REMEMBERED_ANSWERS = 50_000

/** `identifiers` never vouch for an address, and `cited` results only where a contract names their tool. */
export type SourceKind = 'trusted' | 'identifiers' | 'cited'

/** A result, or with no tool a message of the principal's, that can give a value its origin. */
export interface Source {
  kind: SourceKind
  tool?: string
  event: number
  /** The receipt whose evidence it is. */
  receipt: number
}

export interface Content {
  /** Trusted as whole values. */
  values: readonly Scalar[]
  /** Trusted in each value that it mentions. */
  prose: string
  /** The arguments of the call, whose echoes vouch for nothing. */
  args?: Json
}

export const originOf = ({ tool, event }: Source): Origin =>
  tool === undefined ? { kind: 'principal', event } : { kind: 'field', event, tool }

export const wordsSource = (event: number): Source => ({ kind: 'trusted', event, receipt: event })

/** An error vouches for nothing. */
export function sourcesIn({ id: event, tool, record, outcome }: Call): Source[] {
  if (outcome?.status !== 'ok') return []
  const kinds: SourceKind[] = []
  if (trustsIdentifiers(record)) kinds.push('identifiers')
  // A database's columns are told apart by `planted`.
  if (record.rows?.trusted || (outcome.inherited ?? record.inherited)?.untrusted === undefined) {
    if (declaresTrust(record)) kinds.push('trusted')
    else if (record.vouched && !record.effect && !record.selfReported) kinds.push('cited')
  }
  return kinds.map((kind) => ({ kind, tool, event, receipt: outcome.seq }))
}

const contentOf = (
  kind: SourceKind,
  { values, identifiers = [], texts, isStored }: Intake,
  args: Json,
): Content =>
  kind === 'identifiers'
    ? { values: identifiers, prose: '', args }
    : { values, prose: texts.join('\n'), args: isStored ? undefined : args }

const idOf = ({ kind, receipt }: Source) => `${kind} ${receipt}`
export const charsIn = (value: Json) =>
  scalarsIn(value).reduce<number>((chars, each) => chars + String(each).length + 8, 0)

/** Reads sources back from their evidence, and searches them. It keeps a little of both for the next question. */
export class SourceReader {
  readonly #haystacks = new LRUCache<string, Haystack>({ maxSize: CACHED_CHARS })
  /** The last that was too large for the cache, since a call may ask it about many values. */
  #large: { id: string; haystack: Haystack } | undefined
  readonly #answers = new LRUCache<string, boolean>({ maxSize: REMEMBERED_ANSWERS, sizeCalculation: () => 1 })

  constructor(private readonly shelf: Shelf) {}

  /** Erased evidence has no content. */
  read({ kind, tool, event, receipt }: Source): Content {
    const { archive, evidence } = this.shelf
    if (tool === undefined) return { values: [], prose: evidence.messageText(event) ?? '' }
    const views = evidence.resultViews(receipt)
    const args = evidence.callEvidence(event)?.args
    const { record, outcome } = archive.event(event) ?? {}
    if (!views || !args || record?.kind !== 'call') return { values: [], prose: '' }
    if (kind === 'cited') return { values: [], prose: textsIn(views).join('\n'), args }
    return contentOf(kind, intakeOf(record, views, outcome?.planted), args)
  }

  /** For a result that has just arrived. `chars` is all that its parts may keep alive. */
  keep(source: Source, intake: Intake, args: Json, chars: number): Haystack {
    return this.#keep(idOf(source), new Haystack(contentOf(source.kind, intake, args)), chars)
  }

  haystackOf(source: Source): Haystack {
    const id = idOf(source)
    const known = this.#large?.id === id ? this.#large.haystack : this.#haystacks.get(id)
    if (known) return known
    const { evidence, effort } = this.shelf
    const haystack = new Haystack(this.read(source))
    const chars = evidence.sizeOf(source.receipt) + evidence.sizeOf(source.event)
    effort.spend(3 * COST.event + haystack.size * COST.charHashed)
    return this.#keep(id, haystack, chars)
  }

  #keep(id: string, haystack: Haystack, chars: number): Haystack {
    const size = chars + 2 * haystack.size + ENTRY_OVERHEAD_CHARS
    if (size > CACHED_CHARS) this.#large = { id, haystack }
    else this.#haystacks.set(id, haystack, { size })
    return haystack
  }

  holds(source: Source, needle: Needle): boolean {
    const question = `${idOf(source)} ${needle.id}`
    let answer = this.#answers.get(question)
    if (answer === undefined) {
      this.shelf.effort.pause()
      answer = this.haystackOf(source).holds(needle, this.shelf.effort)
      this.#answers.set(question, answer)
    }
    return answer
  }
}
