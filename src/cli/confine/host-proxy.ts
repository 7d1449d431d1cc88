import { createServer, type Server } from 'node:http'
import { connect } from 'node:net'

const refusal = (status: string, reason: string) =>
  `HTTP/1.1 ${status}\r\nconnection: close\r\ncontent-length: ${reason.length}\r\n\r\n${reason}`

/** A CONNECT proxy to the declared `host:port` pairs. No other name is even looked up. */
export function hostProxy(hosts: readonly string[]): Server {
  const server = createServer((_, response) => response.writeHead(405).end('This proxy takes only CONNECT.'))
  return server.on('connect', (request, near, head) => {
    near.on('error', () => near.destroy())
    const declared = hosts.find((host) => host === request.url?.toLowerCase())
    if (declared === undefined) {
      near.end(refusal('403 Forbidden', 'This host is not under sandbox.hosts.'))
      return
    }
    const colon = declared.lastIndexOf(':')
    const host = declared.slice(0, colon).replace(/^\[|\]$/g, '')
    const far = connect({ host, port: Number(declared.slice(colon + 1)), allowHalfOpen: true, noDelay: true })
    let isOpen = false
    near.once('close', () => far.destroy())
    far.on('error', () =>
      isOpen ? near.destroy() : near.end(refusal('502 Bad Gateway', 'The host did not answer.')),
    )
    far.once('connect', () => {
      isOpen = true
      near.write('HTTP/1.1 200 Connection Established\r\n\r\n')
      far.write(head)
      near.pipe(far).pipe(near)
    })
  })
}
