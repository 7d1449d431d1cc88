import { randomUUID } from 'node:crypto'
import { InterlockError } from '../../base/errors.js'
import { canonicalJson, isJsonObject, type Json, type JsonObject, writeJson } from '../../base/json.js'
import { RPC_ERROR } from '../../base/mcp.js'
import { nameHere, referIfElsewhere } from '../peers/elsewhere.js'
import type { ToolReply } from './backend.js'
import type { Exchange } from './exchange.js'
import { RpcError } from './message.js'

/** How long the result of a call that ended between two rounds waits for its client. */
const UNCOLLECTED_MS = 60_000

interface Asked {
  questions: JsonObject
  resolve(answers: JsonObject): void
}

/** Questions to legacy clients, which are requests on the call's own stream. */
export class LegacyQuestions {
  /** By access key and id. */
  readonly #open = new Map<string, (response: JsonObject) => void>()

  constructor(private readonly node: string | undefined) {}

  /** `ended` settles when the call does. */
  async ask(
    { access, reply }: Exchange,
    questions: JsonObject,
    ended: Promise<unknown>,
  ): Promise<JsonObject> {
    const askOne = (question: Json | undefined) =>
      new Promise<Json | undefined>((resolve, reject) => {
        if (reply.isOver || !reply.canStream)
          throw new InterlockError('refused', 'The client has no stream to be asked on.')
        const id = nameHere(this.node, randomUUID())
        const settle = ({ result }: JsonObject) => {
          if (!this.#open.delete(`${access.key} ${id}`)) return
          stopListening()
          // The client's error would be text that no rule has seen.
          if (result === undefined) reject(new InterlockError('refused', 'The client did not answer.'))
          else resolve(result)
        }
        const giveUp = () => settle({})
        const stopListening = reply.onDisconnect(giveUp)
        this.#open.set(`${access.key} ${id}`, settle)
        ended.then(giveUp, giveUp)
        const { method, params } = question as JsonObject
        reply.notify(writeJson({ jsonrpc: '2.0', id, method, params }))
      })
    const answers = Object.entries(questions).map(async ([key, question]) => [key, await askOne(question)])
    return Object.fromEntries(await Promise.all(answers))
  }

  answer(key: string, response: JsonObject): void {
    referIfElsewhere(this.node, response.id)
    if (typeof response.id === 'string') this.#open.get(`${key} ${response.id}`)?.(response)
  }
}

/** Questions to a modern client, which end the exchange with `input_required` while the call itself goes on. */
export class Rounds {
  readonly #asked: Asked[] = []
  #onAsked: (() => void) | undefined
  /** Answers that came with the call itself, before anything was asked. */
  #early: Json | undefined

  constructor(early: Json | undefined) {
    this.#early = early
  }

  ask(questions: JsonObject): Promise<JsonObject> {
    return new Promise((resolve) => {
      this.#asked.push({ questions, resolve })
      this.answer(this.#early)
      this.#early = undefined
      if (this.#asked.length > 0) this.#onAsked?.()
    })
  }

  /** Unless every open question is answered, all are asked again. */
  answer(responses: Json | undefined): void {
    const keys = Object.keys(this.#asked[0]?.questions ?? {})
    if (!isJsonObject(responses) || !keys.every((key) => isJsonObject(responses[key]))) return
    this.#asked.shift()?.resolve(Object.fromEntries(keys.map((key) => [key, responses[key] as Json])))
  }

  /** The call's end, or else its next questions. */
  next(ended: Promise<ToolReply>): Promise<ToolReply | { questions: JsonObject }> {
    const asked = new Promise<Asked>((resolve) => {
      this.#onAsked = () => resolve(this.#asked[0] as Asked)
      if (this.#asked.length > 0) this.#onAsked()
    })
    return Promise.race([ended, asked])
  }
}

/**
 * Calls that are between two rounds. A `requestState` is a random name for one of them and its node, so
 * there is nothing in it to alter. It works once, for the same task and the same request.
 */
export class Paused<Call> {
  readonly #calls = new Map<string, { call: Call; request: string }>()

  constructor(private readonly node: string | undefined) {}

  add(exchange: Exchange, call: Call, ended: Promise<unknown>): string {
    const state = nameHere(this.node, randomUUID())
    this.#calls.set(state, { call, request: identityOf(exchange) })
    const forget = () => {
      if (this.#calls.has(state)) setTimeout(() => this.#calls.delete(state), UNCOLLECTED_MS).unref()
    }
    ended.then(forget, forget)
    return state
  }

  take(exchange: Exchange): Call {
    const state = exchange.message.params.requestState as string
    referIfElsewhere(this.node, state)
    const paused = this.#calls.get(state)
    if (paused?.request !== identityOf(exchange)) {
      const reason =
        'This "requestState" is not one of this request, or has been used, or its call has ended.'
      throw new RpcError(RPC_ERROR.invalidParams, reason)
    }
    this.#calls.delete(state)
    return paused.call
  }
}

function identityOf({ access, message: { method, params } }: Exchange): string {
  return canonicalJson([access.key, method, params.name ?? params.uri ?? null, params.arguments ?? {}])
}
