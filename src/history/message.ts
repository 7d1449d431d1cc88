import { DIGEST, holdsDigest } from '../contracts/secrets.js'
import { MissingEvidence } from './call.js'
import type { MessageRecord } from './events.js'

export interface TextSource {
  messageText(seq: number): string | undefined
}

/** A message as rules see it: see `MESSAGE_FIELDS`. */
export class Message {
  readonly #source: TextSource

  constructor(
    readonly record: MessageRecord,
    source: TextSource,
  ) {
    this.#source = source
  }

  get changedAt(): number {
    return this.record.seq
  }

  get id(): number {
    return this.record.seq
  }
  get time(): Date {
    return new Date(this.record.time)
  }
  get from(): string {
    return this.record.from
  }
  get text(): string {
    const text = this.#keptText()
    if (holdsDigest(text))
      throw new MissingEvidence(`Message ${this.id} held a secret. Only mentions() can read the rest.`)
    return text
  }
  get untrusted(): boolean {
    return this.record.brings?.untrusted !== undefined
  }

  /** What stands between its secrets can say yes. It cannot say no, since a secret may hide the words. */
  mentions(words: string): boolean {
    const stretches = this.#keptText().split(DIGEST)
    const isFound = stretches.some((each) => each.toLowerCase().includes(words.toLowerCase()))
    if (isFound || stretches.length === 1) return isFound
    throw new MissingEvidence(`Message ${this.id} has the words nowhere, unless in a secret that it held.`)
  }

  #keptText(): string {
    const text = this.#source.messageText(this.id)
    if (text === undefined) throw new MissingEvidence(`The text of message ${this.id} was erased.`)
    return text
  }
}
