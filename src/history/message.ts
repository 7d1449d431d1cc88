import { holdsDigest } from '../contracts/secrets.js'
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
    const text = this.#source.messageText(this.record.seq)
    if (text === undefined) throw new MissingEvidence(`The text of message ${this.record.seq} was erased.`)
    if (holdsDigest(text)) throw new MissingEvidence(`Message ${this.record.seq} held a secret.`)
    return text
  }
  get untrusted(): boolean {
    return this.record.brings?.untrusted !== undefined
  }
}
