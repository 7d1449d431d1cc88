import type { Scalar } from '../../base/json.js'
import type { Target } from '../../contracts/contract.js'
import type { Call } from '../call.js'
import type { Origin } from '../events.js'
import type { Message } from '../message.js'
import { Projection } from '../projection.js'
import { ValueIndex } from '../values/value-index.js'
import type { OriginIndex } from './origins.js'
import {
  originOf,
  type Source,
  type SourceKind,
  type SourceReader,
  sourcesIn,
  wordsSource,
} from './reader.js'

const groupOf = (origin: Origin) => (origin.kind === 'field' ? origin.tool : origin.kind)

/**
 * One index over the start of every result, however old, which is how 0.1.0 found origins. It takes fifteen
 * times the memory of its texts, and is built only to replay that release's decisions as they were made.
 */
export class WholeIndex extends Projection implements OriginIndex {
  readonly #words: Source[] = []
  readonly #indexes = new Map<string, { index: ValueIndex<Origin>; unread: Source[] }>()

  constructor(private readonly reader: SourceReader) {
    super()
  }

  override addOutcome(call: Call): void {
    super.addOutcome(call)
    for (const source of sourcesIn(call)) this.#indexFor(source.kind, source.tool).unread.push(source)
  }

  override addMessage(message: Message): void {
    super.addMessage(message)
    if (!message.record.trusted) return
    const source = wordsSource(message.id)
    this.#words.push(source)
    this.#indexFor('trusted').unread.push(source)
  }

  words(): readonly Source[] {
    return this.#words
  }

  find(kind: SourceKind, value: Scalar | Target, onlyTool?: string): readonly Origin[] {
    const { index, unread } = this.#indexFor(kind, onlyTool)
    for (const source of unread.splice(0)) {
      const { values, prose, args } = this.reader.read(source)
      if (values.length > 0) index.addValues(values, originOf(source), args)
      if (prose) index.addText(prose, originOf(source), args)
    }
    return index.find(value)
  }

  #indexFor(kind: SourceKind, tool?: string) {
    const name = kind === 'cited' ? `${kind} ${tool}` : kind
    const entry = this.#indexes.get(name) ?? { index: new ValueIndex(groupOf), unread: [] as Source[] }
    this.#indexes.set(name, entry)
    return entry
  }
}
