import type { IncomingMessage, Server, ServerResponse } from 'node:http'
import type { Socket } from 'node:net'
import { Server as TlsServer } from 'node:tls'

export const MAX_WAITING_CONNECTIONS = 2048

/**
 * Bounds the connections that are idle or still sending, by closing the one that has waited longest.
 * Refusing the newest instead would let slow senders lock out whoever comes to stop them.
 */
export function limitWaitingConnections(server: Server, limit = MAX_WAITING_CONNECTIONS): void {
  const waiting = new Set<Socket>()
  const wait = (socket: Socket) => {
    if (socket.destroyed) return
    waiting.add(socket)
    if (waiting.size <= limit) return
    const [oldest] = waiting
    waiting.delete(oldest as Socket)
    oldest?.destroy()
  }
  server.on(server instanceof TlsServer ? 'secureConnection' : 'connection', (socket: Socket) => {
    socket.on('close', () => waiting.delete(socket))
    wait(socket)
  })
  server.on('request', (request: IncomingMessage, response: ServerResponse) => {
    const { socket, headers } = request
    const arrived = () => response.writableEnded || waiting.delete(socket)
    if (Number(headers['content-length']) > 0 || headers['transfer-encoding']) request.on('end', arrived)
    else waiting.delete(socket)
    response.on('finish', () => wait(socket))
  })
}
