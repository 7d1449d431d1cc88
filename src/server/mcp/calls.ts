import { Cancellation } from '../../base/cancellation.js'
import { type JsonObject, writeJson } from '../../base/json.js'
import { LOG_LEVELS, META, RPC_ERROR } from '../../base/mcp.js'
import { type Caller, DISCONNECTED } from '../../upstreams/upstream.js'
import { Elsewhere } from '../peers/elsewhere.js'
import type { ToolReply } from './backend.js'
import { LegacyQuestions, Paused, Rounds } from './dialogues.js'
import type { Exchange } from './exchange.js'
import type { LegacyClients } from './legacy-clients.js'
import { isRequestId, notificationText, RpcError } from './message.js'
import { OpenReplies } from './open-replies.js'

const MAX_CALLS_PER_KEY = 1024

interface OpenCall {
  /** The latest, when a call takes several rounds. */
  exchange: Exchange
  cancellation: Cancellation
  gone: Cancellation
  /** Set by the first round of keep-alives, so that a quick call never becomes a stream. */
  isSlow: boolean
  ended?: Promise<ToolReply>
  rounds?: Rounds
}

export interface Work {
  start(caller: Caller): Promise<ToolReply>
  textOf(answer: Extract<ToolReply, { result: unknown }>): string | string[]
}

/** Requests in flight that take the one path. */
export class Calls {
  readonly questions: LegacyQuestions
  readonly #open = new OpenReplies<OpenCall>('calls', MAX_CALLS_PER_KEY)
  readonly #paused: Paused<OpenCall>

  constructor(
    private readonly legacyClients: LegacyClients,
    private readonly node: string | undefined,
  ) {
    this.questions = new LegacyQuestions(node)
    this.#paused = new Paused(node)
  }

  async run(exchange: Exchange, work: Work): Promise<void> {
    const { access, era, message, reply } = exchange
    const call: OpenCall =
      message.params.requestState === undefined
        ? { exchange, cancellation: new Cancellation(), gone: new Cancellation(), isSlow: false }
        : Object.assign(this.#paused.take(exchange), { exchange })
    this.#open.add(access.key, call)
    const stopListening = reply.onDisconnect(() => {
      call.gone.cancel(DISCONNECTED)
      if (era === 'modern') call.cancellation.cancel(DISCONNECTED)
    })
    try {
      call.rounds?.answer(message.params.inputResponses)
      call.ended ??= work.start(this.#callerOf(call))
      const answer = await (call.rounds?.next(call.ended) ?? call.ended)
      if ('result' in answer) reply.result(work.textOf(answer))
      else if ('error' in answer) {
        const isMalformed = era === 'modern' && answer.error.code === RPC_ERROR.missingClientCapability
        reply.error(isMalformed ? 400 : 200, answer.error)
      } else {
        const requestState = this.#paused.add(exchange, call, call.ended)
        reply.result(
          writeJson({ resultType: 'input_required', inputRequests: answer.questions, requestState }),
        )
      }
    } finally {
      stopListening()
      this.#open.delete(access.key, call)
    }
  }

  cancel({ access, message }: Exchange): void {
    const idText = writeJson(message.params.requestId)
    const [call, another] = this.#open
      .under(access.key)
      .filter(({ exchange }) => writeJson(exchange.reply.id) === idText)
    // The notice does not say which node has the call.
    if (!call && this.node) throw new Elsewhere()
    // Two clients of one task may use the same id, and nothing says which of them is cancelling.
    if (!call || another) return
    call.exchange.reply.end()
    for (const signal of [call.gone, call.cancellation]) signal.cancel('The caller cancelled the call.')
  }

  keepAlive(): void {
    for (const call of this.#open.all()) {
      if (call.isSlow) call.exchange.reply.keepAlive()
      call.isSlow = true
    }
  }

  /** Running calls may still finish and be answered, but no held call may start. */
  close(): void {
    for (const { gone } of this.#open.all()) gone.cancel('Interlock is shutting down.')
  }

  #callerOf(call: OpenCall): Caller {
    const { access, era, message } = call.exchange
    const caller: Caller = { cancellation: call.cancellation, gone: call.gone }
    const notify = (method: string, params: object) =>
      call.exchange.reply.notify(notificationText(method, params))
    const key = message.meta['interlock/idempotency-key']
    if (key !== undefined) caller.idempotencyKey = typeof key === 'string' ? key : writeJson(key)
    if (typeof message.meta.traceparent === 'string') caller.traceparent = message.meta.traceparent
    if (isRequestId(message.meta.progressToken)) {
      caller.onProgress = (progress) => {
        const { progressToken } = call.exchange.message.meta
        if (isRequestId(progressToken)) notify('notifications/progress', { ...progress, progressToken })
      }
    }

    const legacy = era === 'legacy' ? this.legacyClients.find(access.key) : undefined
    const level = era === 'legacy' ? legacy?.logLevel : message.meta[META.logLevel]
    if (level === undefined && !access.mayBeAsked) return caller
    const rounds = era === 'modern' ? new Rounds(message.params.inputResponses) : undefined
    call.rounds = rounds
    caller.dialogue = {
      capabilities: rounds ? (message.meta[META.clientCapabilities] as JsonObject) : legacy?.capabilities,
      logLevel: level === undefined ? undefined : logLevelOf(level),
      log: (entry) => notify('notifications/message', entry),
      ask: (questions) =>
        rounds?.ask(questions) ??
        this.questions.ask(call.exchange, questions, call.ended as Promise<ToolReply>),
    }
    return caller
  }
}

export function logLevelOf(level: unknown): string {
  if (LOG_LEVELS.includes(level)) return level as string
  throw new RpcError(RPC_ERROR.invalidParams, `A log level is one of: ${LOG_LEVELS.join(', ')}.`)
}
