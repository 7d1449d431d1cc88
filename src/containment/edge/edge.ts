// A sandbox's only way out: a proxy that ends TLS, and makes each request and connection a call on the one path.
// Whatever goes wrong before a permit, nothing is sent.
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo, Socket } from 'node:net'
import type { Duplex } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { TLSSocket } from 'node:tls'
import { messageOf } from '../../base/errors.js'
import { EDGE_HOST } from '../inside/edge.js'
import { IS_LINUX, type Walls } from '../walls.js'
import { certificateAuthority } from './authority.js'
import { addressOf, hostOf, portOf, Refusal, type Surroundings, whereIs } from './crossings.js'
import { carryGit } from './git-transport.js'
import { dial } from './outward.js'
import { Requests, reporting } from './requests.js'

const MAX_CONNECTIONS = 1024
/** In some protocols the server speaks first. */
const FIRST_BYTES_MS = 300
const TLS_HANDSHAKE = 0x16
const HTTP_START = /^(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) [/*]/
const LOOPBACK = /^(?:localhost|127\.0\.0\.1|\[::1\])$/
const ESTABLISHED = 'HTTP/1.1 200 Connection Established\r\n\r\n'

export type Serve = (request: IncomingMessage, response: ServerResponse, path: string) => Promise<void> | void

export class Edge {
  readonly #server = createServer({ requestTimeout: 0, keepAliveTimeout: 60_000 })
  readonly #requests: Requests
  /** Where each connection that came through a tunnel leads. */
  readonly #tunnels = new WeakMap<object, URL>()
  readonly #sockets = new Set<Socket>()
  /** On macOS the edge has a loopback port, which every program of the machine could use. */
  readonly #password = IS_LINUX ? undefined : randomBytes(16).toString('hex')

  constructor(
    private readonly around: Surroundings,
    private readonly serve?: Serve,
  ) {
    this.#requests = new Requests(around)
    this.#server.maxConnections = MAX_CONNECTIONS
    this.#server.on('connection', (socket: Socket) => {
      this.#sockets.add(socket.once('close', () => this.#sockets.delete(socket)))
    })
    this.#server.on('request', (request, response) => {
      this.#request(request, response).catch((error) => {
        const words = this.#wordsFor(error)
        if (response.headersSent) response.destroy()
        else
          response
            .writeHead(error instanceof Refusal ? 403 : 502, { 'content-type': 'text/plain' })
            .end(words)
      })
    })
    for (const event of ['connect', 'upgrade'] as const)
      this.#server.on(event, (request: IncomingMessage, socket: Socket, head: Buffer) => {
        socket.on('error', () => {}).unshift(head)
        const written = socket.bytesWritten
        const carry = async () =>
          event === 'connect'
            ? this.#tunnel(request, socket)
            : this.#requests.upgrade(this.#urlOf(request), request, socket)
        carry().catch((error) => {
          const words = this.#wordsFor(error)
          if (socket.bytesWritten > written) socket.destroy()
          else
            socket.end(
              `HTTP/1.1 403 Forbidden\r\ncontent-length: ${Buffer.byteLength(words)}\r\n\r\n${words}`,
            )
        })
      })
  }

  /** The folder must be readable, and not writable, inside. */
  async listen(folder: string): Promise<NonNullable<Walls['edge']>> {
    const [socket, trustBundle] = [`${folder}/edge`, `${folder}/trusted.crt`]
    writeFileSync(trustBundle, certificateAuthority().trustBundle)
    writeFileSync(`${folder}/trusted.jks`, certificateAuthority().javaStore)
    await once(IS_LINUX ? this.#server.listen(socket) : this.#server.listen(0, '127.0.0.1'), 'listening')
    const opening = IS_LINUX ? socket : (this.#server.address() as AddressInfo).port
    return { opening, password: this.#password, trustBundle }
  }

  close(): void {
    this.#server.close()
    for (const socket of this.#sockets) socket.destroy()
  }

  #wordsFor(error: unknown): string {
    if (!(error instanceof Refusal)) return `Interlock could not carry this: ${messageOf(error)}\n`
    this.around.onRefusal?.(error.message)
    return `${error.message}\n`
  }

  #checkPassword({ headers }: IncomingMessage): void {
    const given = Buffer.from(
      headers['proxy-authorization']?.replace(/^basic /i, '') ?? '',
      'base64',
    ).toString()
    if (this.#password && !given.endsWith(`:${this.#password}`))
      throw new Error('The proxy needs its password.')
  }

  #urlOf(request: IncomingMessage): URL {
    const tunnel = this.#tunnels.get(request.socket)
    if (!tunnel) this.#checkPassword(request)
    else if (!request.url?.startsWith('/')) throw new Error('A request in a tunnel must give a path.')
    const url = new URL(`${tunnel?.origin ?? ''}${request.url}`)
    if (!/^https?:$/.test(url.protocol) || url.username || url.password)
      throw new Error('It is no web address.')
    // The person may have written this machine's name another way than the mirror does.
    const named = URL.parse(`${url.protocol}//${request.headers.host}`)
    if (named && LOOPBACK.test(url.hostname) && LOOPBACK.test(named.hostname)) url.hostname = named.hostname
    url.hash = ''
    return url
  }

  async #request(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = this.#urlOf(request)
    if (url.host === EDGE_HOST && this.serve) await this.serve(request, response, url.pathname)
    else await this.#requests.forward(url, request, response)
  }

  async #tunnel(request: IncomingMessage, near: Socket): Promise<void> {
    if (this.#tunnels.has(near)) throw new Error('A tunnel cannot hold another.')
    this.#checkPassword(request)
    const plain = new URL(`http://${/^[\w.:[\]-]+:\d+$/.exec(request.url ?? '')?.[0]}`)
    if (!request.url?.endsWith(`:${portOf(plain)}`)) throw new Error('It names no host and port.')
    const accept = () => void near.write(ESTABLISHED)
    if (plain.hostname === EDGE_HOST)
      return carryGit(String(request.headers['interlock-git']), near, accept, this.around)
    // What can never be permitted is refused while the client still listens for the reason.
    if (whereIs(plain, this.around).undeclared) return this.#connect(plain, near, accept)

    accept()
    const first = await firstBytesOf(near)
    if (first[0] === TLS_HANDSHAKE) {
      const secureContext = certificateAuthority().contextFor(hostOf(plain))
      const secure = new TLSSocket(near, { isServer: true, secureContext, ALPNProtocols: ['http/1.1'] })
      this.#takeRequests(
        secure.on('error', () => near.destroy()),
        new URL(`https://${addressOf(plain)}`),
      )
    } else if (HTTP_START.test(first.toString('latin1', 0, 16))) {
      this.#takeRequests(near, plain)
      near.resume()
    } else await this.#connect(plain, near)
  }

  #takeRequests(socket: Duplex, origin: URL): void {
    this.#tunnels.set(socket, origin)
    this.#server.emit('connection', socket)
  }

  async #connect(url: URL, near: Socket, accept?: () => void): Promise<void> {
    const where = whereIs(url, this.around)
    const expected = this.around.declared && !where.undeclared ? 'declared' : ''
    const permitted = await this.around.judge('connect', {
      url: `http://${addressOf(url)}`,
      host: addressOf(url),
      expected,
      ...where,
    })
    const far = await reporting(permitted, dial(url))
    accept?.()
    await pipeline(near, far, near)
  }
}

/** They are put back. Empty if none come soon. */
function firstBytesOf(socket: Socket): Promise<Buffer> {
  return new Promise((resolve) => {
    const look = () => {
      clearTimeout(timer)
      socket.off('readable', look)
      const first: Buffer = socket.read() ?? Buffer.alloc(0)
      if (first.length > 0) socket.unshift(first)
      resolve(first)
    }
    const timer = setTimeout(look, FIRST_BYTES_MS)
    socket.on('readable', look)
  })
}
