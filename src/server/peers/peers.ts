import { once } from 'node:events'
import {
  type IncomingHttpHeaders,
  type IncomingMessage,
  request as newRequest,
  type ServerResponse,
} from 'node:http'
import { InterlockError } from '../../base/errors.js'
import type { Read } from '../../monitor/door.js'
import { otherLiveNodes } from '../../runtime/fleet/keys.js'
import { MAX_REPLY_BYTES } from '../../upstreams/mcp/transport.js'
import { keptBodyOf } from '../http.js'
import { type Channel, Channels } from './channels.js'
import type { Elsewhere, Fleet } from './elsewhere.js'

const MAX_PASSED_ON = 1000
const MAX_UNREAD_BYTES = 2 * MAX_REPLY_BYTES
/** It ends a request's travels. A client that sends it only keeps its own request from being passed on. */
const PASSED_ON = 'interlock-passed-on'
/** These are about one connection. The first node has checked `host` and `origin`. */
const LEFT_OUT = ['connection', 'keep-alive', 'transfer-encoding', 'expect', 'upgrade', 'host', 'origin']

type Message =
  | { kind: 'request'; method?: string; path?: string; headers: IncomingHttpHeaders }
  | { kind: 'answer'; status: number; headers: IncomingHttpHeaders }
  | { kind: 'data' | 'end' }

const passable = (headers: IncomingHttpHeaders) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !LEFT_OUT.includes(name)))

/**
 * Passes a request to the node that holds what it goes on with, and the answer back. They travel through the
 * store, so nodes need no way to reach each other. The holder authenticates it as it would any other request.
 */
export class Peers {
  readonly #channels: Channels<Message>

  /** `localUrl` is where this node serves plain HTTP on loopback. */
  constructor(
    private readonly fleet: Fleet,
    { digestSecret, ledger }: Read,
    private readonly localUrl: string,
  ) {
    this.#channels = new Channels(fleet, digestSecret, ledger.clock, (channel) =>
      channel.once('message', (message, body) => {
        this.#serve(channel, message, body)
          // The other node tells its client, on finding the channel closed before the answer's end.
          .catch(() => {})
          .finally(() => channel.close())
      }),
    )
  }

  async passOn({ node }: Elsewhere, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const others = request.headers[PASSED_ON] ? [] : await otherLiveNodes(this.fleet)
    if (node === undefined) {
      // Anyone with a token can send notices, which must leave room for the rest.
      if (this.#channels.count < MAX_PASSED_ON / 2) for (const { id } of others) this.#ask(id, request)
      return void response.writeHead(202, { 'content-length': 0 }).end()
    }
    if (!others.some(({ id }) => id === node))
      throw new InterlockError('not-found', 'The node that held the earlier step has gone. Start again.')
    if (this.#channels.count >= MAX_PASSED_ON)
      throw new InterlockError(
        'unavailable',
        `${MAX_PASSED_ON} requests are between nodes, which is the limit.`,
      )
    if (request.socket.destroyed) return

    const channel = this.#ask(node, request)
    // The holder must hear that the caller has gone, to cancel the call.
    const hangUp = () => channel.close()
    request.socket.on('close', hangUp)
    channel.on('message', (message, body) => {
      if (message.kind === 'answer') response.writeHead(message.status, message.headers)
      else if (message.kind === 'end') response.end()
      else if (response.writableLength > MAX_UNREAD_BYTES) hangUp()
      else response.write(body)
    })
    await once(channel, 'close')
    request.socket.off('close', hangUp)
    if (!response.writableEnded)
      throw new InterlockError('unavailable', 'The node that holds the earlier step did not answer.')
  }

  close(): void {
    this.#channels.close()
  }

  #ask(node: string, request: IncomingMessage): Channel<Message> {
    const { method, url: path, headers } = request
    const channel = this.#channels.open(node)
    void channel.send({ kind: 'request', method, path, headers: passable(headers) }, keptBodyOf(request))
    return channel
  }

  async #serve(channel: Channel<Message>, message: Message, body: Buffer): Promise<void> {
    if (message.kind !== 'request') return
    const { method, path } = message
    const headers = { ...message.headers, 'content-length': body.length, [PASSED_ON]: '1' }
    // On a connection of its own, whose end tells the route that its caller has gone.
    const sent = newRequest(this.localUrl, { method, path, headers, agent: false })
    channel.once('close', () => sent.destroy())
    const [answer] = (await once(sent.on('error', () => {}).end(body), 'response')) as [IncomingMessage]
    void channel.send({ kind: 'answer', status: answer.statusCode ?? 502, headers: passable(answer.headers) })
    for await (const chunk of answer) await channel.send({ kind: 'data' }, chunk)
    await channel.send({ kind: 'end' })
  }
}
