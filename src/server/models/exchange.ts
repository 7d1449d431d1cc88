// One request of an application, from the provider's first round to the end of the reply. The flow is the same
// for every format: text goes out at once, and a call only once it is whole and its permit is durable.
import { randomBytes } from 'node:crypto'
import type { ServerResponse } from 'node:http'
import { StringDecoder } from 'node:string_decoder'
import { createParser } from 'eventsource-parser'
import { InterlockError, messageOf } from '../../base/errors.js'
import { isJsonObject, type Json, type JsonObject, writeJson } from '../../base/json.js'
import { parseJson } from '../../base/parse-json.js'
import type { Dialogue, Refusal } from '../../monitor/door.js'
import { sendJson } from '../http.js'
import type { Judged, ReplyCalls } from './calls.js'
import { failureOf, PassedOn, ProviderFault } from './errors.js'
import type { Ending, Format, Hosted, Relay, Round } from './format.js'
import { workIdOf } from './formats/reading.js'
import type { Given } from './histories.js'
import { Outlet } from './outlet.js'
import { type Head, type Provider, type Sent, sizeOf } from './provider.js'
import { together } from './together.js'
import { addUsage, tokensIn } from './usage.js'

/** How often the model is asked in all, when it proposes nothing but calls that are refused. */
export const MAX_ROUNDS = 4
const KEEP_ALIVE_MS = 10_000
/** For a reply whose usage is not known. */
const CHARS_PER_TOKEN = 4
const NOT_RUN = 'Interlock did not run this call, because your reply was cut short.'

export interface ExchangeSetting {
  provider: Provider
  format: Format
  dialogue: Dialogue
  calls: ReplyCalls
  sent: Omit<Sent, 'body' | 'onHead'>
  given: Given
  response: ServerResponse
}

/** The provider's own error, which the application gets as it is. */
class ProviderError extends Error {
  constructor(readonly reply: Head & { body: Buffer }) {
    super(`The provider answered ${reply.status}.`)
  }
}

export class Exchange {
  #outlet: Outlet | undefined
  #relay: Relay | undefined
  #head: Head | undefined
  #usage: Json | undefined
  #tokens = 0
  #isAltered = false
  readonly #ids: string[] = []
  #work: JsonObject | undefined
  readonly #dropped: string[] = []
  /** The permits of hosted tools that the provider may be running. */
  #hosted: ReadonlyMap<number, Hosted> = new Map()
  #keepAlive: NodeJS.Timeout | undefined

  constructor(private readonly setting: ExchangeSetting) {}

  async run(first: JsonObject, hosted: readonly Hosted[]): Promise<void> {
    const { format, calls } = this.setting
    try {
      for (let body = first, count = 1; ; count++) {
        const { reply, round } = await this.#ask(body, hosted).catch((error) => {
          body = this.#mended(body, error)
          return this.#ask(body, hosted)
        })
        const judged = round.isCutShort ? cutShort(round) : await calls.judge(round.calls)
        const goesOn = judged.released.length === 0 && judged.refused.length > 0 && !round.isCutShort
        const isLast = !goesOn || count === MAX_ROUNDS
        // A whole reply shows only its last round.
        if (isLast || this.#relay) {
          this.#ids.push(...(round.ids ?? []))
          this.#work = round.summary ?? this.#work ?? round.hosted[0]
        }
        // A provider refuses reasoning that comes back in another round's turn, or, if it keeps it, without its calls.
        const isOrphaned = judged.refused.length > 0 && (isLast ? round.ids : this.#relay) !== undefined
        if (isOrphaned) this.#dropped.push(...(round.reasoning ?? []))
        if (isLast) return await this.#end(reply, round, judged, goesOn)
        body = format.withRefusals(body, reply, judged.refused)
      }
    } catch (error) {
      await this.#fail(error)
    } finally {
      clearInterval(this.#keepAlive)
    }
  }

  /** Reasoning that was made under Interlock's notes or refusals, or before them, no longer fits its history. */
  #mended(body: JsonObject, error: unknown): JsonObject {
    const { format, dialogue } = this.setting
    const isOurs =
      error instanceof ProviderError &&
      error.reply.status === 400 &&
      (this.#isAltered || dialogue.amendments.wasAltered)
    const refused = isOurs ? (format.refusedIn?.(body, error.reply.body.toString()) ?? []) : []
    if (refused.length === 0 || !format.without) throw error
    this.#dropped.push(...refused)
    return format.without(body, refused)
  }

  async #ask(wanted: JsonObject, hosted: readonly Hosted[]): Promise<{ reply: JsonObject; round: Round }> {
    const { provider, format, dialogue, calls, sent, given } = this.setting
    let body = wanted
    const { permits, refused } = await calls.beginHosted(hosted)
    for (const [{ name, remove }, reason] of refused)
      body = format.withNote(remove?.(body) ?? body, `The tool ${name} is not available now. ${reason}`)
    this.#outlet ??= new Outlet(dialogue.imageCheck())

    this.#isAltered ||= body !== given.body
    const pieces = body === given.body ? given.pieces : [Buffer.from(writeJson(body))]
    const estimate = Math.ceil(sizeOf(pieces) / CHARS_PER_TOKEN)
    this.#hosted = permits
    const answered = await provider.send({
      body: pieces.length === 1 ? pieces[0] : pieces,
      onHead: (head) => {
        if (head.status >= 400) return undefined
        this.#tokens += estimate
        return head.isStream ? this.#stream(head) : undefined
      },
      ...sent,
    })
    await together()
    if (answered.status >= 400) {
      if (answered.status < 500) await calls.reportHosted(permits, undefined)
      throw new ProviderError(answered)
    }
    if (this.#relay && !answered.isStream) throw new ProviderFault('It stopped streaming.')
    this.#head = answered
    const { reply, round } = asFault(() => {
      const whole = this.#relay ? this.#relay.endRound() : parseJson(answered.body.toString())
      if (isJsonObject(whole)) return { reply: whole, round: format.roundOf(whole) }
      throw new ProviderFault(this.#relay ? 'Its stream ended early.' : 'Its reply is not a JSON object.')
    })
    this.#usage = addUsage(this.#usage, round.usage)
    this.#tokens += (tokensIn(round.usage) ?? estimate + writeJson(reply).length / CHARS_PER_TOKEN) - estimate
    await calls.reportHosted(permits, round.hosted)
    if (round.hosted.length > 0 && permits.size === 0) await dialogue.noteUnasked(writeJson(round.hosted))
    return { reply, round }
  }

  #stream(head: Head): ReturnType<NonNullable<Sent['onHead']>> {
    const { format, given, response } = this.setting
    const outlet = this.#outlet as Outlet
    if (!this.#relay) {
      response.writeHead(head.status, head.headers)
      // Nothing is sent while a call is being written or waits for a person, and proxies cut silent streams.
      this.#keepAlive = setInterval(() => response.write(': waiting\n\n'), KEEP_ALIVE_MS)
    }
    this.#relay ??= format.relay(outlet, given.body)
    const relay = this.#relay
    const parser = createParser({ onEvent: (event) => relay.take(event) })
    const decoder = new StringDecoder()
    return (chunk, flow) => {
      asFault(() => parser.feed(decoder.write(chunk)))
      const events = outlet.drain()
      if (events === '' || response.write(events)) return
      flow.pause()
      response.once('drain', () => flow.resume())
    }
  }

  async #end(
    reply: JsonObject,
    round: Round,
    { released, refused }: Judged,
    isExhausted: boolean,
  ): Promise<void> {
    const { format, dialogue, calls, response, sent } = this.setting
    const outlet = this.#outlet as Outlet
    const notice = isExhausted ? noticeOf(refused, outlet.said) : undefined
    if (notice && round.ids) for (const ids of [this.#ids, this.#dropped]) ids.push(notice.id)
    const ending: Ending = {
      released: released.map(({ written }) => written),
      hasWithheld: refused.length > 0,
      notice,
      usage: this.#usage,
    }
    const whole = this.#relay ? undefined : format.present(reply, ending, outlet)
    let events: string
    try {
      this.#relay?.finish(reply, ending)
    } finally {
      // The calls must not be left in the outlet, to go out with an error.
      events = outlet.drain()
    }
    await dialogue.settle({
      text: outlet.said,
      others: outlet.siblings.map(({ said }) => said),
      work: this.#work && workIdOf(this.#work),
      released,
      untold: refused,
      dropped: this.#dropped,
      tokens: Math.ceil(this.#tokens),
      isAltered: this.#isAltered || outlet.hasChangedThought,
      ids: this.#ids,
      last: round.ids?.[0],
    })
    this.#tokens = 0
    if (sent.gone.reason !== undefined) throw new ProviderFault(sent.gone.reason)
    dialogue.checkNotStopped(released)
    response.once('close', () => {
      if (response.writableFinished) return calls.handOver()
      const reason = 'The connection broke while the application was being given the call.'
      calls.giveUp(() => ({ status: 'unknown', reason })).catch(() => {})
    })
    const { status, headers } = this.#head as Head
    if (whole) sendJson(response, status, writeJson(whole), headers)
    else response.end(events)
  }

  /** No call has been released. Those that were permitted are recorded as never run. */
  async #fail(error: unknown): Promise<void> {
    const { provider, format, dialogue, calls, response } = this.setting
    const said = this.#relay ? (this.#outlet?.said ?? '') : ''
    const tokens = this.#tokens && Math.ceil(this.#tokens + said.length / CHARS_PER_TOKEN)
    await Promise.allSettled([
      calls.giveUp((receipt) =>
        this.#hosted.has(receipt)
          ? { status: 'unknown', reason: 'The reply did not end.' }
          : { status: 'unsent', reason: 'The application was never given the call.' },
      ),
      dialogue.settle({ text: said, released: [], untold: [], ids: [], dropped: [], tokens, isCutOff: true }),
    ])
    if (error instanceof ProviderError && !response.headersSent) {
      const { status, headers, body } = error.reply
      sendJson(response, status, dialogue.amendments.mask.hide(body.toString()), headers)
      return
    }
    if (!response.headersSent) throw error
    const outlet = this.#outlet as Outlet
    if (!(error instanceof PassedOn)) {
      const { event, data } = format.errorEvent(ownErrorOf(error) ?? failureOf(provider.spec.api, error).body)
      outlet.send(event, data)
    }
    response.end(dialogue.amendments.mask.hide(outlet.drain()))
  }
}

/** Whatever cannot be read in a reply is the provider's fault, and not the application's. */
function asFault<Result>(read: () => Result): Result {
  try {
    return read()
  } catch (error) {
    throw error instanceof InterlockError
      ? new ProviderFault(`Its reply cannot be read. ${messageOf(error)}`)
      : error
  }
}

function ownErrorOf(error: unknown): JsonObject | undefined {
  if (!(error instanceof ProviderError)) return undefined
  try {
    const body = parseJson(error.reply.body.toString())
    return isJsonObject(body) && isJsonObject(body.error) ? body : undefined
  } catch {
    return undefined
  }
}

const cutShort = ({ calls }: Round): Judged => ({
  released: [],
  refused: calls.map(({ id, written }) => ({
    id,
    name: 'a tool',
    text: NOT_RUN,
    kind: String(written.type),
  })),
})

/** The first lines of a refusal say what happened. The rest tells the model what to do. */
function noticeOf(refused: readonly Refusal[], said: string): Ending['notice'] {
  const lines = refused.map(({ name, text, hold }) =>
    hold
      ? `Interlock is holding the call to ${name} for a person to decide (${hold}). Ask again once it is approved.`
      : `${name}: ${text.split('\n', 1)[0]}`,
  )
  return { id: `msg_${randomBytes(24).toString('hex')}`, text: `${said && '\n\n'}${lines.join('\n')}` }
}
