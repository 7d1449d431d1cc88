import type { IncomingMessage } from 'node:http'
import { Cancellation } from '../../base/cancellation.js'
import { InterlockError, messageOf } from '../../base/errors.js'
import { isJsonObject, writeJson } from '../../base/json.js'
import { encodeHeaderValue, RPC_ERROR } from '../../base/mcp.js'
import { mirroredName } from './eras.js'
import {
  type GatewayLink,
  isStream,
  type Outgoing,
  readEvents,
  readText,
  wasRefused,
} from './gateway-link.js'
import { errorText, type Message, noticeText, quote, RpcError, statedVersion } from './message.js'

/** Room for the gateway's own limits on calls and streams, which give the more exact refusal. */
const MAX_OPEN_MESSAGES = 2048
const REOPEN_MS = 1000

interface Relayed extends Outgoing {
  message: Message
}

/** Carries one stdio client's messages to the gateway, each by itself, and writes back what comes of them. */
export class Relay {
  /** Each message in flight, with its end. */
  readonly #open = new Map<Relayed, Promise<void>>()
  #legacyVersion: string | undefined
  #legacyStream: Cancellation | undefined

  constructor(
    private readonly link: GatewayLink,
    private readonly write: (text: string) => void,
  ) {}

  send(message: Message, body: string): void {
    if (message.method === 'notifications/cancelled' && !this.#cancel(message)) return
    if (this.#open.size >= MAX_OPEN_MESSAGES) {
      throw new RpcError(
        RPC_ERROR.internal,
        `The limit of ${MAX_OPEN_MESSAGES} open requests has been reached.`,
      )
    }
    const relayed = { message, body, headers: this.#headersFor(message), hangUp: new Cancellation() }
    const ended = this.#exchange(relayed)
      .catch((error) => {
        if (message.id === undefined || relayed.hangUp.reason !== undefined) return
        this.write(errorText(message.id, explain(error)))
      })
      .finally(() => this.#open.delete(relayed))
    this.#open.set(relayed, ended)
  }

  /** Ends the streams of notifications, and waits for every other reply. */
  async finish(): Promise<void> {
    for (const { message, hangUp } of this.#open.keys())
      if (isListen(message)) hangUp.cancel('The input ended.')
    await Promise.all(this.#open.values())
    this.#legacyStream?.cancel('The input ended.')
  }

  abandon(): void {
    for (const { hangUp } of this.#open.keys()) hangUp.cancel('The client has gone.')
  }

  /** Hangs up on the request. Returns whether the gateway must also be told, as the legacy era requires. */
  #cancel({ params }: Message): boolean {
    const idText = writeJson(params.requestId)
    const [relayed, another] = [...this.#open.keys()].filter(
      ({ message }) => message.id !== undefined && writeJson(message.id) === idText,
    )
    if (!relayed || another) return false
    relayed.hangUp.cancel('The request was cancelled.')
    return statedVersion(relayed.message) === undefined
  }

  #headersFor(message: Message): Outgoing['headers'] {
    const version = statedVersion(message)
    if (version === undefined)
      return this.#legacyVersion ? { 'mcp-protocol-version': this.#legacyVersion } : {}
    const name = mirroredName(message)
    return {
      'mcp-protocol-version': encodeHeaderValue(version),
      'mcp-method': encodeHeaderValue(message.method),
      ...(name !== undefined && { 'mcp-name': encodeHeaderValue(name) }),
    }
  }

  async #exchange(relayed: Relayed, mayMend = true): Promise<void> {
    const { message, headers } = relayed
    const response = await this.link.send(relayed, { wakes: true })
    if (isStream(response)) {
      return isListen(message) ? this.#follow(relayed, message, response) : this.#relayEvents(response)
    }
    const text = await readText(response)
    if (message.method === 'notifications/initialized' && !this.#legacyStream) {
      this.#legacyStream = new Cancellation()
      void this.#follow({ headers, hangUp: this.#legacyStream })
    }
    if (message.id === undefined) return
    if (response.statusCode !== 200 || !response.headers['content-type']?.startsWith('application/json')) {
      const refusal = refusalIn(response, text)
      // A stdio client sends no headers. The gateway, which knows the tool's schema, names those that it lacked.
      const lacked =
        refusal.code === RPC_ERROR.headerMismatch && isJsonObject(refusal.data) && refusal.data.headers
      if (!mayMend || !isJsonObject(lacked)) throw refusal
      Object.assign(headers, lacked)
      return this.#exchange(relayed, false)
    }
    if (message.method === 'initialize') this.#legacyVersion = JSON.parse(text).result?.protocolVersion
    this.write(text)
  }

  async #relayEvents(response: IncomingMessage): Promise<void> {
    let isAnswered = false
    await readEvents(response, (text) => {
      isAnswered ||= isAnswer(text)
      this.write(text)
    })
    if (!isAnswered) throw new Error('the reply ended with no answer')
  }

  /**
   * Keeps a stream of notifications open until it is hung up on. A stdio client cannot see that a token
   * expired or the gateway restarted, so it hears only that the tools may have changed in between.
   */
  async #follow(outgoing: Outgoing, listen?: Message, opened?: IncomingMessage): Promise<void> {
    const wanted = listen?.params.notifications
    const wantsTools = !listen || (isJsonObject(wanted) && wanted.toolsListChanged === true)
    for (let isFirst = true; outgoing.hangUp.reason === undefined; isFirst = false) {
      try {
        const response = (isFirst && opened) || (await this.link.send(outgoing, { wakes: false }))
        if (!isFirst && wantsTools && isStream(response))
          this.write(noticeText('tools/list_changed', listen?.id))
        await readEvents(response, (text) => {
          const { method } = JSON.parse(text)
          if (method && (isFirst || method !== 'notifications/subscriptions/acknowledged')) this.write(text)
        })
      } catch {
        // A lost stream is opened again below. The next request reports a gateway that stays away.
      }
      if (outgoing.hangUp.reason === undefined) await pause(outgoing.hangUp)
    }
  }
}

function pause(hangUp: Cancellation): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer)
      stopListening()
      resolve()
    }
    const timer = setTimeout(wake, REOPEN_MS)
    const stopListening = hangUp.onCancel(wake)
  })
}

function isListen(message: Message): boolean {
  return message.method === 'subscriptions/listen'
}

function isAnswer(text: string): boolean {
  return JSON.parse(text).method === undefined
}

/** The gateway refuses some requests before it has read their id, so its error is restated under that id. */
function refusalIn({ statusCode }: IncomingMessage, text: string): RpcError {
  const other = new RpcError(RPC_ERROR.internal, `Interlock answered with HTTP ${statusCode}: ${quote(text)}`)
  try {
    const { code, message, data } = JSON.parse(text).error
    if (typeof message !== 'string') return other
    return new RpcError(Number.isInteger(code) ? code : RPC_ERROR.internal, message, statusCode, data)
  } catch {
    return other
  }
}

function explain(error: unknown): RpcError {
  if (error instanceof RpcError) return error
  const isUnsent = wasRefused(error) || (error instanceof InterlockError && error.code === 'unavailable')
  const reason = isUnsent
    ? `The request was not sent, because Interlock could not be reached: ${messageOf(error)}`
    : `No answer came from Interlock (${messageOf(error)}). The request may have run: check before repeating it.`
  return new RpcError(RPC_ERROR.internal, reason)
}
