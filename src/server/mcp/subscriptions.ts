import { Cancellation } from '../../base/cancellation.js'
import { isJsonObject, type Json, writeJson } from '../../base/json.js'
import { META, RPC_ERROR } from '../../base/mcp.js'
import { DISCONNECTED, type Notice } from '../../upstreams/upstream.js'
import type { FeatureAccess, McpAccess } from './backend.js'
import type { Work } from './calls.js'
import type { Exchange } from './exchange.js'
import type { LegacyClients } from './legacy-clients.js'
import { noticeText, RpcError } from './message.js'
import { OpenReplies } from './open-replies.js'
import type { Reply } from './reply.js'
import { featureUse } from './requests.js'

const MAX_STREAMS_PER_KEY = 64
const MAX_URIS = 64
/** A longer timer would fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1

interface Stream {
  reply: Reply
  features: FeatureAccess
  /** The lists whose changes it wants. */
  lists: string[]
  follows(uri: string): boolean
  checkStillGood(): void
  end(): void
}

const tooManyUris = () =>
  new RpcError(RPC_ERROR.invalidParams, `A client may subscribe to up to ${MAX_URIS} resources.`)

const listsOf = (features: FeatureAccess) => [
  'tools',
  ...(['prompts', 'resources'] as const).filter((kind) => features.offers(kind)),
]

/** Open streams of notifications. Each lasts until its client leaves or its token ends or is stopped. */
export class Subscriptions {
  readonly #open = new OpenReplies<Stream>('streams', MAX_STREAMS_PER_KEY)

  constructor(private readonly legacyClients: LegacyClients) {}

  /** The GET stream of a legacy client. */
  stream(access: McpAccess, reply: Reply): void {
    access.checkStillGood()
    const follows = (uri: string) => this.legacyClients.find(access.key)?.uris.has(uri) === true
    this.#add(access, reply, listsOf(access.features()), follows)
    reply.keepAlive()
  }

  subscribe(exchange: Exchange): Work {
    const { uris } = this.legacyClients.of(exchange.access.key)
    const uri = String(exchange.message.params.uri)
    return {
      async start(caller) {
        const reply = await featureUse(exchange).start(caller)
        if ('error' in reply) return reply
        if (!uris.has(uri) && uris.size >= MAX_URIS) throw tooManyUris()
        uris.add(uri)
        return reply
      },
      textOf: () => '{}',
    }
  }

  /** The upstream is not told, since other clients may follow the same resource. */
  unsubscribe({ access, message }: Exchange): object {
    this.legacyClients.find(access.key)?.uris.delete(String(message.params.uri))
    return {}
  }

  async listen(exchange: Exchange): Promise<void> {
    const { access, message, reply } = exchange
    access.checkStillGood()
    const wanted = message.params.notifications
    if (!isJsonObject(wanted))
      throw new RpcError(RPC_ERROR.invalidParams, '"notifications" must be an object.')
    const lists = listsOf(access.features()).filter((kind) => wanted[`${kind}ListChanged`] === true)
    const uris = await grantedUris(exchange, wanted.resourceSubscriptions)
    if (reply.isOver) return
    this.#add(access, reply, lists, (uri) => uris.includes(uri))
    const notifications = {
      ...Object.fromEntries(lists.map((kind) => [`${kind}ListChanged`, true])),
      resourceSubscriptions: uris.length > 0 ? uris : undefined,
    }
    reply.notify(noticeText('subscriptions/acknowledged', reply.id, { notifications }))
  }

  /** What is pinned or permitted has changed, which may change any list. */
  toolsChanged(): void {
    for (const { reply, lists } of this.#live())
      for (const kind of lists) reply.notify(noticeText(`${kind}/list_changed`, reply.id))
  }

  relay(upstream: string, notice: Notice): void {
    for (const { reply, features, lists, follows } of this.#live()) {
      if (!features.hears(upstream, notice)) continue
      if ('uri' in notice) {
        for (const uri of features.spellingsOf(upstream, notice.uri).filter(follows))
          reply.notify(noticeText('resources/updated', reply.id, { uri }))
      } else if (lists.includes(notice.list))
        reply.notify(noticeText(`${notice.list}/list_changed`, reply.id))
    }
  }

  keepAlive(): void {
    for (const { reply } of this.#live()) reply.keepAlive()
  }

  close(): void {
    for (const stream of this.#open.all()) stream.end()
  }

  /** Asked before anything is sent, keep-alives included, so no news of a stop can be missed. */
  #live(): Stream[] {
    for (const stream of this.#open.all()) {
      try {
        stream.checkStillGood()
      } catch {
        stream.end()
      }
    }
    return this.#open.all()
  }

  #add(access: McpAccess, reply: Reply, lists: string[], follows: Stream['follows']): void {
    const { key, expiresAt, checkStillGood } = access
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
    const stream = { reply, features: access.features(), lists, follows, checkStillGood, end }
    this.#open.add(key, stream)
    const expiry = setTimeout(end, Math.min(expiresAt - Date.now(), MAX_TIMER_MS))
    const stopListening = reply.onDisconnect(end)
  }
}

/** Each subscription is a call. Those that are refused are left out of the acknowledgement. */
async function grantedUris({ access, reply }: Exchange, wanted: Json | undefined): Promise<string[]> {
  const features = access.features()
  if (!Array.isArray(wanted) || !features.offers('resources')) return []
  if (wanted.length > MAX_URIS) throw tooManyUris()
  const cancellation = new Cancellation()
  const stopListening = reply.onDisconnect(() => cancellation.cancel(DISCONNECTED))
  const granted: string[] = []
  try {
    for (const uri of wanted) {
      if ('result' in (await features.use('resources/subscribe', { uri }, { cancellation })))
        granted.push(String(uri))
    }
  } finally {
    stopListening()
  }
  return granted
}
