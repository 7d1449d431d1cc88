import http, { type IncomingMessage, type OutgoingHttpHeaders } from 'node:http'
import type { Cancellation } from '../../base/cancellation.js'
import { InterlockError, messageOf } from '../../base/errors.js'
import { LineSplitter } from '../../base/lines.js'
import { readBody, tooLarge } from '../http.js'

const MAX_REPLY_BYTES = 128 * 1024 * 1024
/** Shorter than a Node server keeps an idle socket, so that no request is sent on one that is closing. */
const IDLE_SOCKET_MS = 4000

export interface Connection {
  /** The MCP endpoint itself, with its path. */
  url: string
  token: string
}

/** A POST, or a GET when it has no body. */
export interface Outgoing {
  headers: OutgoingHttpHeaders
  body?: string
  hangUp: Cancellation
}

/** The bridge's way to the gateway. */
export class GatewayLink {
  #connection: Promise<Connection> | undefined
  #agents = new Map<string, http.Agent>()

  constructor(private readonly connect: (renew: boolean) => Promise<Connection>) {}

  /**
   * Sends again, once and on a renewed connection, only when the request certainly did not run. Renewing may
   * start a server, so a request that nobody waits for passes `wakes: false` and leaves a stopped one alone.
   */
  async send(outgoing: Outgoing, { wakes }: { wakes: boolean }): Promise<IncomingMessage> {
    const first = this.#connection ?? this.#open(false)
    try {
      const response = await this.#request(await first, outgoing)
      if (response.statusCode !== 401) return response
      response.resume()
    } catch (error) {
      if (!wakes || !wasRefused(error)) throw error
    }
    // Requests that fail together share one renewal.
    const renewed = this.#connection && this.#connection !== first ? this.#connection : this.#open(true)
    return this.#request(await renewed, outgoing)
  }

  close(): void {
    for (const agent of this.#agents.values()) agent.destroy()
  }

  #open(renew: boolean): Promise<Connection> {
    this.#connection = this.connect(renew).catch((cause) => {
      this.#connection = undefined
      throw new InterlockError('unavailable', messageOf(cause), { cause })
    })
    return this.#connection
  }

  async #request({ url, token }: Connection, { headers, body, hangUp }: Outgoing): Promise<IncomingMessage> {
    const { protocol } = new URL(url)
    const client = protocol === 'https:' ? await import('node:https') : http
    if (hangUp.reason !== undefined) throw new InterlockError('refused', hangUp.reason)
    const agent = this.#agents.get(protocol) ?? new client.Agent({ keepAlive: true, timeout: IDLE_SOCKET_MS })
    this.#agents.set(protocol, agent)
    return new Promise((resolve, reject) => {
      const request = client.request(url, {
        agent,
        method: body === undefined ? 'GET' : 'POST',
        headers: {
          accept: 'application/json, text/event-stream',
          authorization: `Bearer ${token}`,
          'content-type': 'application/json',
          ...headers,
        },
      })
      const stopListening = hangUp.onCancel(() => request.destroy())
      request.on('response', resolve).on('error', reject).on('close', stopListening).end(body)
    })
  }
}

export function wasRefused(error: unknown): boolean {
  return (error as NodeJS.ErrnoException).code === 'ECONNREFUSED'
}

export function isStream(response: IncomingMessage): boolean {
  return response.headers['content-type']?.startsWith('text/event-stream') ?? false
}

export async function readText(response: IncomingMessage): Promise<string> {
  return (await readBody(response, MAX_REPLY_BYTES)).toString()
}

/** Reads a stream to its end. The gateway puts each message on one `data` line. */
export async function readEvents(
  response: IncomingMessage,
  onMessage: (text: string) => void,
): Promise<void> {
  const lines = new LineSplitter(MAX_REPLY_BYTES, {
    onLine(line) {
      if (line.startsWith('data:')) onMessage(line.slice('data:'.length).trimStart())
    },
    onOversized() {
      throw tooLarge(MAX_REPLY_BYTES)
    },
  })
  for await (const chunk of response) lines.push(chunk)
}
