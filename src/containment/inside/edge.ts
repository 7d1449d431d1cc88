// How a program inside the sandbox speaks to the edge itself.
import { type ClientRequest, request } from 'node:http'
import type { Socket } from 'node:net'
import { text } from 'node:stream/consumers'

/** A name that the edge answers for itself. */
export const EDGE_HOST = 'interlock.invalid'

function toEdge(method: string, path: string, headers: Record<string, string>): ClientRequest {
  const { port, username, password } = new URL(process.env.INTERLOCK_EDGE ?? process.env.HTTP_PROXY ?? '')
  const basic = Buffer.from(`${decodeURIComponent(username)}:${password}`).toString('base64')
  const all = { ...headers, 'proxy-authorization': `Basic ${basic}` }
  return request({ host: '127.0.0.1', port, method, path, headers: all, agent: false })
}

/** A POST that streams both ways. */
export const askEdge = (path: string, headers: Record<string, string> = {}) =>
  toEdge('POST', `http://${EDGE_HOST}/${path.replace(/^\//, '')}`, headers)

/** Rejects with the edge's words when it refuses. */
export function tunnelTo(address: string, headers: Record<string, string> = {}): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const asked = toEdge('CONNECT', address, headers).on('error', reject)
    asked.end().on('connect', ({ statusCode }, socket, head) => {
      socket.unshift(head)
      socket.allowHalfOpen = true
      if (statusCode === 200) resolve(socket)
      else text(socket).then((said) => reject(new Error(said)), reject)
    })
  })
}
