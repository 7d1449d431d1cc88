import { Cancellation } from '../../base/cancellation.js'
import { isJsonObject, type JsonObject, writeJson } from '../../base/json.js'
import { RPC_ERROR } from '../../base/mcp.js'
import { type Caller, DISCONNECTED } from '../../upstreams/upstream.js'
import type { Exchange } from './exchange.js'
import { isRequestId, notificationText, RpcError, unknownMember } from './message.js'
import { OpenReplies } from './open-replies.js'
import type { Reply } from './reply.js'
import { toolResultText } from './results.js'

const MAX_CALLS_PER_KEY = 1024
/** A server that does not offer tasks must accept `task` and run the call as usual. */
const CALL_MEMBERS = ['name', 'arguments', '_meta', 'task']

interface OpenCall {
  reply: Reply
  cancellation: Cancellation
  gone: Cancellation
  /** Set by the first round of keep-alives, so that a quick call never becomes a stream. */
  isSlow: boolean
}

/** Tool calls in flight. */
export class Calls {
  readonly #open = new OpenReplies<OpenCall>('calls', MAX_CALLS_PER_KEY)

  async run({ access, era, message, reply }: Exchange): Promise<void> {
    const { name, args } = readCall(message.params)
    const cancellation = new Cancellation()
    const gone = new Cancellation()
    const caller: Caller = { cancellation, gone }
    const { progressToken, 'interlock/idempotency-key': key } = message.meta
    if (key !== undefined) caller.idempotencyKey = typeof key === 'string' ? key : writeJson(key)
    if (isRequestId(progressToken)) {
      caller.onProgress = (progress) =>
        reply.notify(notificationText('notifications/progress', { ...progress, progressToken }))
    }

    const call = { reply, cancellation, gone, isSlow: false }
    this.#open.add(access.key, call)
    const stopListening = reply.onDisconnect(() => {
      gone.cancel(DISCONNECTED)
      if (era === 'modern') cancellation.cancel(DISCONNECTED)
    })
    try {
      const answer = await access.callTool(name, args, caller)
      if ('error' in answer) reply.error(200, answer.error)
      else reply.result(toolResultText(era, answer.result, answer.text))
    } finally {
      stopListening()
      this.#open.delete(access.key, call)
    }
  }

  cancel({ access, message }: Exchange): void {
    const idText = writeJson(message.params.requestId)
    const [call, another] = this.#open.under(access.key).filter(({ reply }) => writeJson(reply.id) === idText)
    // Two clients of one task may use the same id, and nothing says which of them is cancelling.
    if (!call || another) return
    call.reply.end()
    stop(call, 'The caller cancelled the call.')
  }

  keepAlive(): void {
    for (const call of this.#open.all()) {
      if (call.isSlow) call.reply.keepAlive()
      call.isSlow = true
    }
  }

  /** Running calls may still finish and be answered, but no held call may start. */
  close(): void {
    for (const { gone } of this.#open.all()) gone.cancel('Interlock is shutting down.')
  }
}

function stop({ gone, cancellation }: OpenCall, reason: string): void {
  gone.cancel(reason)
  cancellation.cancel(reason)
}

function readCall(params: JsonObject): { name: string; args: JsonObject } {
  const { name, arguments: args = {} } = params
  const unknown = unknownMember(params, CALL_MEMBERS)
  if (unknown) throw new RpcError(RPC_ERROR.invalidParams, unknown)
  if (typeof name !== 'string') throw new RpcError(RPC_ERROR.invalidParams, '"name" must be a string.')
  if (!isJsonObject(args)) throw new RpcError(RPC_ERROR.invalidParams, '"arguments" must be an object.')
  return { name, args }
}
