import type { IncomingMessage } from 'node:http'

const LOOPBACK_NAMES = ['localhost', '127.0.0.1', '[::1]']

/**
 * Keeps web pages away from the server, whether they call it directly (`Origin`) or point their own name at
 * it (`Host`). `url` is the public address and `port` the one listened on. The guard returns why it refuses.
 */
export function createGuard(server: {
  url: string
  port: number
}): (request: IncomingMessage) => string | undefined {
  const own = [server.url, ...LOOPBACK_NAMES.map((name) => `http://${name}:${server.port}`)].map(
    (address) => new URL(address),
  )
  const origins = new Set(own.map((url) => url.origin))
  // A client may spell out the default port, which `URL` leaves off.
  const hosts = new Set(own.flatMap((url) => [url.host, `${url.hostname}:${url.port || defaultPort(url)}`]))

  return ({ headers: { host = '', origin } }) => {
    if (!hosts.has(host.toLowerCase())) {
      return `The Host ${JSON.stringify(host)} is not this server's. To serve under it, set "url" in interlock.yaml.`
    }
    if (origin !== undefined && !origins.has(origin.toLowerCase())) {
      return `Pages from the Origin ${JSON.stringify(origin)} may not call this server.`
    }
    return undefined
  }
}

function defaultPort(url: URL): number {
  return url.protocol === 'https:' ? 443 : 80
}
