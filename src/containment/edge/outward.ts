// The connections that the edge makes. A name is looked up only after its call is permitted, since a look-up is a message too.
import { once } from 'node:events'
import { existsSync, readFileSync } from 'node:fs'
import { connect, type Socket } from 'node:net'
import { createSecureContext, rootCertificates } from 'node:tls'
import { createResolvedAddressGuard } from '@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js'
import { Agent, type Dispatcher, EnvHttpProxyAgent } from 'undici'
import { hostOf, isLocal, portOf } from './crossings.js'

/** A public name that leads to this machine, or to a cloud's metadata, was not judged as such. */
const lookup = createResolvedAddressGuard().lookupFor(0)
/** A company's own authority may be known only to the system, where the programs inside would have found it. */
const bundles = [
  process.env.NODE_EXTRA_CA_CERTS,
  process.env.SSL_CERT_FILE ?? '/etc/ssl/certs/ca-certificates.crt',
]
const ca = [
  ...rootCertificates,
  ...bundles.flatMap((file) => (file && existsSync(file) ? readFileSync(file, 'utf8') : [])),
]
const secureContext = createSecureContext({ ca })
const options = {
  connect: { lookup, secureContext },
  requestTls: { secureContext },
  headersTimeout: 0,
  bodyTimeout: 0,
}
const direct = new Agent(options)
const hasProxy = ['https_proxy', 'HTTPS_PROXY', 'http_proxy', 'HTTP_PROXY'].some((name) => process.env[name])
const usual = hasProxy ? new EnvHttpProxyAgent(options) : direct

export const dispatcherFor = (url: URL): Dispatcher => (isLocal(url) ? direct : usual)

export async function dial(url: URL): Promise<Socket> {
  const socket = connect({ host: hostOf(url), port: portOf(url), lookup, allowHalfOpen: true, noDelay: true })
  await once(socket, 'connect')
  return socket
}
