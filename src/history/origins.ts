import type { Json, Scalar } from '../base/json.js'
import { textsIn } from '../contracts/action.js'
import type { Target } from '../contracts/contract.js'
import type { Call } from './call.js'
import type { Origin } from './events.js'
import type { EvidenceReader } from './evidence.js'
import { declaresTrust, type Intake, intakeOf } from './intake.js'
import { Passages } from './values/fingerprints.js'
import { isTarget } from './values/keys.js'
import { type Request, requestsIn, type Wording } from './values/requests.js'
import { ValueIndex } from './values/value-index.js'

/** What the principal asked for longer ago than this is taken to be done. */
const ASKING_MESSAGES = 8

const groupOf = (origin: Origin) => (origin.kind === 'field' ? origin.tool : origin.kind)

const words = (text: string) =>
  text
    .normalize('NFKC')
    .toLowerCase()
    .match(/[\p{L}\p{N}]+/gu) ?? []

/** Where the values that one request has seen came from. */
export class Origins {
  readonly #index = new ValueIndex<Origin>(groupOf)
  #identifiers: ValueIndex<Origin> | undefined
  readonly #lastMessages: { seq: number; requests?: Request[] }[] = []
  readonly #evidence: EvidenceReader
  /** What the principal said, as words with a space on either side. */
  #said = ''
  #principalPassages: Passages | undefined
  #untrustedPassages: Passages | undefined
  /** Whether untrusted content came in that is no longer there to compare with. */
  #hasLostContent = false
  // Evidence is read only when a question needs it, so that loading a long request stays cheap.
  #unreadMessages: number[] = []
  #unreadTrusted: Call[] = []
  #unreadUntrusted: (() => Json | undefined)[] = []
  /** By tool: untrusted results from places that were themselves vouched for. */
  readonly #cited = new Map<string, { index?: ValueIndex<Origin>; unread: Call[] }>()

  constructor(evidence: EvidenceReader) {
    this.#evidence = evidence
  }

  addWords(messageSeq: number): void {
    this.#unreadMessages.push(messageSeq)
    if (this.#lastMessages.push({ seq: messageSeq }) > ASKING_MESSAGES) this.#lastMessages.shift()
  }

  get hasWords(): boolean {
    return this.#lastMessages.length > 0
  }

  /** What the principal's last messages ask for. */
  requests(wording: Wording): Request[] {
    return this.#lastMessages.flatMap((message) => {
      message.requests ??= requestsIn(this.#evidence.messageText(message.seq) ?? '', wording)
      return message.requests
    })
  }

  /** A message that brought untrusted text, such as a trigger. */
  addInput(messageSeq: number): void {
    this.#unreadUntrusted.push(() => this.#evidence.messageText(messageSeq))
  }

  /** `intake` is given for a result that has just arrived. */
  addResult(call: Call, intake?: Intake): void {
    if (call.untrusted) this.#unreadUntrusted.push(() => this.#contentOf(call))
    if (!isIndependent(call) && !givesIdentifiers(call)) return
    if (!declaresTrust(call.record)) this.#addCited(call)
    else if (intake && this.#unreadTrusted.length === 0) this.#indexResult(call, intake, call.evidence.args)
    else this.#unreadTrusted.push(call)
  }

  /** The trusted origins of a value. */
  of(value: Scalar | Target): readonly Origin[] {
    this.#readMessages()
    for (const call of this.#unreadTrusted.splice(0)) {
      const views = this.#viewsOf(call)
      const args = this.#evidence.callEvidence(call.id)?.args
      if (views && args) this.#indexResult(call, intakeOf(call.record, views), args)
    }
    const found = this.#index.find(value)
    const isAddress = isTarget(value) && value.kind !== 'name'
    return this.#identifiers && !isAddress ? [...found, ...this.#identifiers.find(value)] : found
  }

  /** Where a result of the tool mentions the value, though it is untrusted, if the call to it was vouched for. */
  citing(tool: string, value: Scalar | Target): Origin | undefined {
    const cited = this.#cited.get(tool)
    if (!cited) return undefined
    cited.index ??= new ValueIndex<Origin>(() => tool)
    for (const call of cited.unread.splice(0)) {
      const { args, selfReported } = this.#evidence.callEvidence(call.id) ?? {}
      const origin: Origin = { kind: 'field', event: call.id, tool }
      if (args && !selfReported) cited.index.addText(textsIn(this.#viewsOf(call)).join('\n'), origin, args)
    }
    return cited.index.find(value)[0]
  }

  /** Whether the principal used the word or phrase. A final `*` stands for any ending. */
  wasSaid(phrase: string): boolean {
    this.#readMessages()
    return this.#said.includes(` ${words(phrase).join(' ')}${phrase.endsWith('*') ? '' : ' '}`)
  }

  /** Whether the text was lifted from untrusted content, and is neither the principal's own nor a trusted value. */
  isLifted(text: string): boolean {
    this.#readMessages()
    this.#untrustedPassages ??= new Passages()
    for (const read of this.#unreadUntrusted.splice(0)) {
      const content = read()
      this.#hasLostContent ||= content === undefined
      this.#untrustedPassages.add(textsIn(content).join('\n'))
    }
    if (!this.#hasLostContent && !this.#untrustedPassages.lifted(text)) return false
    return !this.#principalPassages?.lifted(text) && this.of(text).length === 0
  }

  /** Undefined when it was erased, or withheld as a secret. */
  #contentOf(call: Call): Json | undefined {
    return call.outcome && this.#evidence.result(call.outcome.seq) === undefined
      ? undefined
      : (this.#viewsOf(call) ?? null)
  }

  #viewsOf({ outcome }: Call): Json[] | undefined {
    return outcome && this.#evidence.resultViews(outcome.seq)
  }

  #addCited(call: Call): void {
    if (!call.vouched || call.effect) return
    const cited = this.#cited.get(call.tool) ?? { unread: [] }
    cited.unread.push(call)
    this.#cited.set(call.tool, cited)
  }

  #readMessages(): void {
    for (const event of this.#unreadMessages.splice(0)) {
      const text = this.#evidence.messageText(event) ?? ''
      this.#index.addText(text, { kind: 'principal', event })
      this.#said += ` ${words(text).join(' ')} \n`
      this.#principalPassages ??= new Passages()
      this.#principalPassages.add(text)
    }
  }

  #indexResult(call: Call, { values, identifiers, texts }: Intake, echoes: Json): void {
    const origin: Origin = { kind: 'field', event: call.id, tool: call.tool }
    if (identifiers) {
      this.#identifiers ??= new ValueIndex<Origin>(groupOf)
      this.#identifiers.addValues(identifiers, origin, echoes)
    }
    if (!isIndependent(call)) return
    this.#index.addValues(values, origin, echoes)
    if (texts.length > 0) this.#index.addText(texts.join('\n'), origin, echoes)
  }
}

function givesIdentifiers({ record: { trusted }, outcome }: Call): boolean {
  return outcome?.status === 'ok' && Array.isArray(trusted) && trusted.includes('identifiers')
}

/** An error vouches for nothing, and neither does what an agent may have stored after untrusted input. */
function isIndependent({ record, outcome }: Call): boolean {
  const planted = (outcome?.inherited ?? record.inherited)?.untrusted !== undefined
  return outcome?.status === 'ok' && !planted
}
