import { createServer } from 'node:http'
import { buffer } from 'node:stream/consumers'
import { TLSSocket } from 'node:tls'
import {
  createMitmCA,
  disposeMitmCASync,
  generateCa,
} from '@anthropic-ai/sandbox-runtime/dist/sandbox/mitm-ca.js'
import { secureContextFor } from '@anthropic-ai/sandbox-runtime/dist/sandbox/mitm-leaf.js'

/** Every other host, as one server: it is the workstation's proxy, and answers for each name itself. */
export class World {
  /** Each as `{ method, url, headers, body }`. */
  received = []
  /** By the start of an address. */
  sites = {}
  server = createServer(async (request, response) => {
    const origin = request.socket.origin ?? `http://${request.headers.host}`
    const url = new URL(request.url, origin)
    const got = {
      method: request.method,
      url: url.href,
      headers: request.headers,
      body: await buffer(request),
    }
    this.received.push(got)
    const site = Object.keys(this.sites).find((start) => url.href.startsWith(start))
    if (site) await this.sites[site](got, response)
    else response.end(`${url.host} answers ${request.headers.authorization ?? ''}`.trim())
  })

  constructor() {
    const { certPem, keyPem } = generateCa({ cn: 'The world' })
    const authority = createMitmCA({ caCertPem: certPem, caKeyPem: keyPem })
    disposeMitmCASync(authority)
    this.certificate = certPem
    this.server.on('connect', ({ url }, socket) => {
      socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n')
      const [host, port] = url.split(':')
      if (port !== '443') return this.server.emit('connection', socket)
      const secure = new TLSSocket(socket, {
        isServer: true,
        secureContext: secureContextFor(authority, host),
      })
      return this.server.emit('connection', Object.assign(secure, { origin: `https://${host}` }))
    })
  }

  /** What has arrived since the last time, as `METHOD URL`. */
  take() {
    return this.received.splice(0).map(({ method, url }) => `${method} ${url}`)
  }
}
