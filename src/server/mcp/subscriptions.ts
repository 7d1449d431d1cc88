import { isJsonObject, writeJson } from '../../base/json.js'
import { META, RPC_ERROR } from '../../base/mcp.js'
import type { McpAccess } from './backend.js'
import type { Exchange } from './exchange.js'
import { notificationText, RpcError, toolsChangedText } from './message.js'
import { OpenReplies } from './open-replies.js'
import type { Reply } from './reply.js'

const MAX_STREAMS_PER_KEY = 64
/** A longer timer would fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1

interface Stream {
  reply: Reply
  wantsTools: boolean
  end(): void
}

/** Open streams of notifications. Each lasts until its client leaves or its token expires. */
export class Subscriptions {
  readonly #open = new OpenReplies<Stream>('streams', MAX_STREAMS_PER_KEY)

  /** The GET stream of a legacy client. */
  stream(access: McpAccess, reply: Reply): void {
    this.#add(access, reply, true)
    reply.keepAlive()
  }

  listen({ access, message, reply }: Exchange): void {
    const wanted = message.params.notifications
    if (!isJsonObject(wanted))
      throw new RpcError(RPC_ERROR.invalidParams, '"notifications" must be an object.')
    const wantsTools = wanted.toolsListChanged === true
    this.#add(access, reply, wantsTools)
    reply.notify(
      notificationText('notifications/subscriptions/acknowledged', {
        _meta: { [META.subscriptionId]: reply.id },
        notifications: wantsTools ? { toolsListChanged: true } : {},
      }),
    )
  }

  toolsChanged(): void {
    for (const { reply, wantsTools } of this.#open.all())
      if (wantsTools) reply.notify(toolsChangedText(reply.id))
  }

  keepAlive(): void {
    for (const { reply } of this.#open.all()) reply.keepAlive()
  }

  close(): void {
    for (const stream of this.#open.all()) stream.end()
  }

  #add({ key, expiresAt }: McpAccess, reply: Reply, wantsTools: boolean): void {
    if (!reply.canStream) {
      throw new RpcError(RPC_ERROR.invalidRequest, 'The Accept header must list text/event-stream.', 406)
    }
    const end = () => {
      clearTimeout(expiry)
      stopListening()
      this.#open.delete(key, stream)
      if (reply.id === undefined) reply.end()
      else reply.result(writeJson({ resultType: 'complete', _meta: { [META.subscriptionId]: reply.id } }))
    }
    const stream = { reply, wantsTools, end }
    this.#open.add(key, stream)
    const expiry = setTimeout(end, Math.min(expiresAt - Date.now(), MAX_TIMER_MS))
    const stopListening = reply.onDisconnect(end)
  }
}
