import type { Scalar } from '../../base/json.js'
import type { Target } from '../../contracts/contract.js'
import type { Origin } from '../events.js'
import type { Message, TextSource } from '../message.js'
import type { OfferedLinks } from '../offered-links.js'
import { isTarget } from '../values/keys.js'
import { type Request, requestsIn, type Wording } from '../values/requests.js'
import { givesCommand, typedIn } from '../values/typed-commands.js'
import { ValueIndex } from '../values/value-index.js'
import type { Copies } from './copies.js'
import type { Source, SourceKind } from './reader.js'

/** What the principal asked for longer ago than this is taken to be done. */
const ASKING_MESSAGES = 8

export interface OriginIndex {
  /** One origin for each tool, or for the principal, that has given the value. */
  find(kind: SourceKind, value: Scalar | Target, onlyTool?: string): readonly Origin[]
  /** The principal's messages. */
  words(): Iterable<Source>
}

const spaced = (text: string) =>
  text
    .normalize('NFKC')
    .toLowerCase()
    .match(/[\p{L}\p{N}]+/gu)
    ?.join(' ') ?? ''

const saidIn = new WeakMap<Source, string>()
const askedIn = new WeakMap<Message, { wording: Wording; requests: Request[] }>()

/** Where the values that one request has seen came from. */
export class Origins {
  constructor(
    private readonly index: OriginIndex,
    readonly links: OfferedLinks,
    private readonly lastWords: readonly Message[],
    private readonly texts: TextSource,
    private readonly copies: () => Copies,
  ) {}

  get hasWords(): boolean {
    return this.lastWords.length > 0
  }

  /** What the principal's last messages ask for. */
  requests(wording: Wording): Request[] {
    return this.lastWords.slice(-ASKING_MESSAGES).flatMap((message) => {
      const known = askedIn.get(message)
      if (known?.wording === wording) return known.requests
      const requests = requestsIn(this.texts.messageText(message.id) ?? '', wording)
      askedIn.set(message, { wording, requests })
      return requests
    })
  }

  /** The trusted origins of a value. */
  of(value: Scalar | Target): readonly Origin[] {
    const found = this.index.find('trusted', value)
    const isAddress = isTarget(value) && value.kind !== 'name'
    return isAddress ? found : [...found, ...this.index.find('identifiers', value)]
  }

  /** Where a result of the tool mentions the value, though it is untrusted, if the call to it was vouched for. */
  citing(tool: string, value: Scalar | Target): Origin | undefined {
    return this.index.find('cited', value, tool)[0]
  }

  /** Whether the principal used the word or phrase. A final `*` stands for any ending. */
  wasSaid(phrase: string, onlyTyped = false): boolean {
    const sought = ` ${spaced(phrase)}${phrase.endsWith('*') ? '' : ' '}`
    if (onlyTyped) return this.#typed().some((text) => ` ${spaced(text)} `.includes(sought))
    for (const message of this.index.words()) {
      const said = saidIn.get(message) ?? ` ${spaced(this.texts.messageText(message.event) ?? '')} `
      saidIn.set(message, said)
      if (said.includes(sought)) return true
    }
    return false
  }

  /** Whether the principal typed this very command, and not a longer one that begins so. */
  wasTyped(command: string): boolean {
    for (const { event } of this.index.words())
      if (givesCommand(this.texts.messageText(event) ?? '', command)) return true
    return false
  }

  /** Whether the principal named the place, and not in text that they may have pasted. */
  wasNamed(place: Target): boolean {
    const index = new ValueIndex<true>(() => '')
    for (const text of this.#typed()) index.addText(text, true)
    return index.find(place).length > 0
  }

  #typed(): string[] {
    return Array.from(this.index.words(), ({ event }) => typedIn(this.texts.messageText(event) ?? ''))
  }

  /** Whether the text was lifted from untrusted content, and is neither the principal's own nor a trusted value. */
  isLifted(text: string): boolean {
    return this.copies().isLifted(text) && this.of(text).length === 0
  }
}
