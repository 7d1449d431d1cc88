import { once } from 'node:events'
import { createServer, type Server } from 'node:http'
import type { AddressInfo } from 'node:net'
import { InterlockError, messageOf } from '../base/errors.js'
import type { Deployment } from '../deployment/deployment.js'
import { readUserFile } from '../deployment/user-files.js'
import { limitWaitingConnections } from './connections.js'

export const LOOPBACK = '127.0.0.1'
const OPTIONS = {
  // A token names each of its tools, so it can be far longer than Node allows by default.
  maxHeaderSize: 256 * 1024,
  keepAliveTimeout: 65_000,
  // These bound the sending of a request, and not the wait for its answer.
  handshakeTimeout: 20_000,
  headersTimeout: 20_000,
  requestTimeout: 120_000,
  connectionsCheckingInterval: 5000,
}

export interface Listeners {
  servers: [Server, ...Server[]]
  /** Where clients reach it, if the deployment has no `url`. */
  url: string
  /** Where this machine's commands and hooks reach it: always plain HTTP on loopback. */
  localUrl: string
}

/** Throws before anything is started, if the settings would put tokens on a network in the clear. */
export function checkExposure({ settings: { host = LOOPBACK, tls, url } }: Deployment): void {
  if (/^(?:127\.\d+\.\d+\.\d+|::1|localhost)$/.test(host)) return
  if (!tls) {
    throw new InterlockError(
      'invalid',
      `Listening on ${host} needs "tls": a certificate and key, or "elsewhere" if a proxy in front ends TLS.`,
    )
  }
  if (!url)
    throw new InterlockError('invalid', `Listening on ${host} needs "url": the address that clients use.`)
}

export async function listen(deployment: Deployment, port: number): Promise<Listeners> {
  const { host = LOOPBACK, tls } = deployment.settings
  const isSecure = typeof tls === 'object'
  const server = isSecure ? await secureServer(deployment, tls) : createServer(OPTIONS)
  const name = host.includes(':') ? `[${host}]` : host
  const url = `${isSecure ? 'https' : 'http'}://${name}:${await listenOn(server, host, port)}`
  if (!isSecure && host === LOOPBACK) return { servers: [server], url, localUrl: url }
  const local = createServer(OPTIONS)
  return {
    servers: [server, local],
    url,
    localUrl: `http://${LOOPBACK}:${await listenOn(local, LOOPBACK, 0)}`,
  }
}

async function secureServer(deployment: Deployment, files: { cert: string; key: string }): Promise<Server> {
  const read = (name: keyof typeof files) => {
    const file = deployment.path(deployment.expand(files[name], ['tls', name]))
    const text = readUserFile(file)
    if (text === undefined)
      throw new InterlockError('invalid', `There is no ${file}, which "tls.${name}" names.`)
    return text
  }
  const options = { ...OPTIONS, cert: read('cert'), key: read('key') }
  try {
    return (await import('node:https')).createServer(options)
  } catch (error) {
    throw new InterlockError(
      'invalid',
      `The certificate and key under "tls" cannot be used. ${messageOf(error)}`,
    )
  }
}

async function listenOn(server: Server, host: string, port: number): Promise<number> {
  limitWaitingConnections(server)
  try {
    await once(server.listen(port, host), 'listening')
  } catch (error) {
    const cause =
      (error as NodeJS.ErrnoException).code === 'EADDRINUSE'
        ? 'It is in use. Choose another with --port.'
        : messageOf(error)
    throw new InterlockError('refused', `Cannot listen on ${host}, port ${port}. ${cause}`)
  }
  return (server.address() as AddressInfo).port
}
