import type { Client, Hooks } from '../analysis/audit/routes.js'
import { InterlockError } from '../base/errors.js'
import { obstacleToContainment } from '../containment/availability.js'
import type { Deployment } from '../deployment/deployment.js'
import { EDGE_UPSTREAM } from '../policy/edge.js'
import type { Policy } from '../policy/program/compile.js'
import { CLIENTS, type ClientName } from '../server/hooks/clients.js'
import { DEFAULT_PORT } from '../server/serve.js'
import { obstaclesIn } from './hook/install.js'
import { settingsFileOf } from './hook/places.js'
import { type ClientServer, isInterlock, readClientServers } from './setup/client-file.js'
import { findClientFiles } from './setup/client-places.js'
import { readChanges } from './setup/switch-over.js'

/** A hook that its client would not run counts as an obstacle, since that client's commands are then not contained. */
export async function hooksOf(policy: Policy, deployment: Deployment): Promise<Hooks | undefined> {
  if (!policy.contracts.has(`${EDGE_UPSTREAM}.http`)) return undefined
  const obstaclesTo = (client: ClientName, file: string) => {
    try {
      return obstaclesIn(file, client, deployment)
    } catch {
      // A file that cannot be read installs no hook. `doctor` says what is wrong with it.
      return undefined
    }
  }
  const installed = (Object.keys(CLIENTS) as ClientName[]).flatMap((client) =>
    [...new Set([settingsFileOf(client, false), settingsFileOf(client, true)])].flatMap((file) => {
      const obstacles = obstaclesTo(client, file)
      return obstacles ? { client, obstacles } : []
    }),
  )
  const inHook = installed.flatMap(({ obstacles }) => obstacles).find(({ isPartial }) => !isPartial)
  const inMachine = installed.length > 0 ? await obstacleToContainment() : undefined
  const obstacle = inMachine
    ? `${inMachine.problem} ${inMachine.fix}`
    : inHook && `${inHook.says} ${inHook.fix}`
  return { clients: [...new Set(installed.map(({ client }) => client))], obstacle }
}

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
