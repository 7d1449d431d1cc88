import type { Client } from '../analysis/audit/routes.js'
import { InterlockError } from '../base/errors.js'
import type { Deployment } from '../deployment/deployment.js'
import { DEFAULT_PORT } from '../server/serve.js'
import { type ClientServer, isInterlock, readClientServers } from './setup/client-file.js'
import { findClientFiles } from './setup/client-places.js'
import { readChanges } from './setup/switch-over.js'

/** The named client configurations, or else those that `init` read and those in the usual places. */
export function clientsOf(deployment: Deployment, named?: readonly string[]): Client[] {
  const files = named ?? [...readChanges(deployment.data).map(({ file }) => file), ...findClientFiles()]
  const { url, port = DEFAULT_PORT } = deployment.settings
  const addresses = [url, deployment.data.address()?.url, `http://127.0.0.1:${port}`]
  const plain = (address: string) => address.replace('//localhost:', '//127.0.0.1:').replace(/\/$/, '')
  const endpoints = addresses.flatMap((address) => (address ? `${plain(address)}/mcp` : []))
  const isBridge = ({ entry }: ClientServer) => entry !== undefined && isInterlock(entry)
  const isMediated = (server: ClientServer) =>
    isBridge(server) || endpoints.includes(plain(server.entry?.url ?? ''))
  const namesOf = (servers: ClientServer[]) => [...new Set(servers.map(({ name }) => name))]

  return [...new Set(files)].map((file) => {
    try {
      const servers = (readClientServers(file) ?? []).filter(({ entry }) => !entry?.disabled)
      return {
        file,
        direct: namesOf(servers.filter((server) => !isMediated(server))),
        mediated: namesOf(servers.filter(isMediated)),
        startsBridge: servers.some(isBridge),
      }
    } catch (error) {
      if (named || !(error instanceof InterlockError)) throw error
      return { file, fault: error.message, direct: [], mediated: [], startsBridge: false }
    }
  })
}
