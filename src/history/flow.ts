import { InterlockError } from '../base/errors.js'
import type { Archive } from './archive.js'
import type { Call } from './call.js'
import type { Inlets, Reader } from './inlets.js'

const MAX_CONTEXTS_VISITED = 10_000

/** For each context, the last of its events from which a path leads to one call. */
type Ancestry = Map<string, number>

/** Answers whether a path in the graph leads from one call to another. Nothing is stored per pair. */
export class Flow {
  readonly #archive: Archive
  readonly #inletsOf: (request: string, context: string) => Inlets
  /** A rule asks about many candidates for one call, so the last search is kept. */
  #last: { to: Call; sinceSeq: number; ancestry: Ancestry } | undefined

  constructor(archive: Archive, inletsOf: (request: string, context: string) => Inlets) {
    this.#archive = archive
    this.#inletsOf = inletsOf
  }

  /** Events before `sinceSeq` are outside the rule's scope, so the search stops there. */
  leads(from: Call, to: Call, sinceSeq: number): boolean {
    if (from.record.context === to.record.context) return from.id <= to.id
    if (from.id > (to.outcome?.seq ?? Infinity)) return false
    if (this.#last?.to !== to || this.#last.sinceSeq > sinceSeq || to.outcome) {
      this.#last = { to, sinceSeq, ancestry: this.#search(to, sinceSeq) }
    }
    return from.id <= (this.#last.ancestry.get(from.record.context) ?? 0)
  }

  #search(to: Call, sinceSeq: number): Ancestry {
    const { tenant, request, context } = to.record
    const ancestry: Ancestry = new Map()
    const frontier = [{ request, context, seq: to.id }]
    // A call's own reads reach it too, though it may not be in its context yet.
    for (const key of to.record.reads)
      frontier.push(...this.#archive.writers(tenant, key, sinceSeq - 1, to.id))

    for (let visited = 0, next = frontier.pop(); next; next = frontier.pop()) {
      const { seq } = next
      if ((ancestry.get(next.context) ?? 0) >= seq) continue
      if (++visited > MAX_CONTEXTS_VISITED) {
        throw new InterlockError(
          'too-large',
          `A flow passes through more than ${MAX_CONTEXTS_VISITED} contexts.`,
        )
      }
      ancestry.set(next.context, seq)
      const { readers, messages } = this.#inletsOf(next.request, next.context)
      for (const message of messages) {
        if (message.sender && message.seq <= seq) {
          frontier.push({ request: message.request, context: message.sender.context, seq: message.seq })
        }
      }
      for (const [key, readUntil] of lastReads(readers, seq)) {
        if (readUntil >= sinceSeq)
          frontier.push(...this.#archive.writers(tenant, key, sinceSeq - 1, readUntil))
      }
    }
    return ancestry
  }
}

/** For each key, the last moment up to `untilSeq` at which a read of it may have taken place. */
function lastReads(readers: readonly Reader[], untilSeq: number): Map<string, number> {
  const last = new Map<string, number>()
  for (const reader of readers) {
    if (reader.seq > untilSeq) break
    const readUntil = Math.min(reader.outcomeSeq ?? untilSeq, untilSeq)
    for (const key of reader.reads) last.set(key, Math.max(readUntil, last.get(key) ?? 0))
  }
  return last
}
