import { once } from 'node:events'
import { mkdirSync, rmSync } from 'node:fs'
import { request, type Server } from 'node:http'
import type { AddressInfo } from 'node:net'
import { homedir, userInfo } from 'node:os'
import { dirname } from 'node:path'
import { createInterface } from 'node:readline'
import { InterlockError } from '../../base/errors.js'
import { obstacleToContainment } from '../../containment/availability.js'
import { runWithin } from '../../containment/run.js'
import { makePrivateFolder } from '../../containment/ticket.js'
import { wallsForRun } from '../../containment/view/run-view.js'
import { IS_LINUX, type Opening, portInside, type Walls } from '../../containment/walls.js'
import { isEdgeTool } from '../../policy/edge.js'
import { loadPolicy } from '../../runtime/policy-files.js'
import { httpRequester } from '../../sdk/request.js'
import type { InputOf } from '../../server/api/api.js'
import { credentialIn, deploymentOf } from '../access.js'
import { localServer } from '../local-server.js'
import type { CommonOptions } from '../options.js'

import { gatewayRelay } from './gateway-relay.js'

import { RunToken } from './run-token.js'

const MAX_CONNECTIONS = 512
const DIRECT = '127.0.0.1,localhost'

/** Opens a task and runs the command as its agent, confined. Returns the command's exit code. */
export async function launch(
  options: CommonOptions,
  opening: Partial<InputOf<'tasks/open'>>,
  command: string[],
  onOpened: (opened: { task: string; request: string }) => void,
): Promise<number> {
  const deployment = await deploymentOf(options)
  const obstacle = await obstacleToContainment()
  if (obstacle)
    throw new InterlockError(
      'refused',
      `Interlock cannot confine a program here, so it ran nothing. ${obstacle.problem} ${obstacle.fix}`,
    )
  const { data, settings } = deployment
  const env = deployment.sandboxEnvironment()
  const { hosts } = settings.sandbox
  const policy = loadPolicy(deployment.policyFile, { withEdge: hosts.length > 0 })
  const agent = opening.agent ?? onlyAgent([...policy.agents.keys()])
  // The first start writes the data folder and the lock file, which must exist to be covered.
  await localServer(data, options.config)
  const walls = wallsForRun(deployment, policy, process.cwd())

  const gatewayUrl = () => {
    const address = data.address()
    if (!address) throw new InterlockError('unavailable', 'The gateway is not running.')
    return address.url
  }
  const asOperator = () => httpRequester(gatewayUrl(), credentialIn(data, 'operator'))
  const first = await asOperator()('tasks/open', {
    ...opening,
    agent,
    tools: opening.tools && [...opening.tools, ...[...policy.contracts.keys()].filter(isEdgeTool)],
    principal: opening.principal ?? userInfo().username,
  })
  const token = new RunToken(first, () =>
    asOperator()('tasks/refresh', { task: first.task, ttl: opening.ttl }),
  )
  onOpened({ task: first.task, request: first.request })
  const folder = makePrivateFolder()
  try {
    const gateway = await listen(gatewayRelay(gatewayUrl, token), folder)
    const asked = { task: first.task, ttl: opening.ttl, hosts }
    // With no host declared, the proxy's port leads to the gateway's relay, which is no proxy.
    const edge =
      hosts.length > 0
        ? await openEdge(gatewayUrl(), credentialIn(data, 'operator'), asked)
        : { opening: gateway, folder }
    // Only Linux gives the program an empty /tmp of its own.
    const temporary = IS_LINUX ? [] : [`${folder}/tmp`]
    for (const path of temporary) mkdirSync(path)
    const given = {
      ...{
        PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
        HOME: temporary[0] ?? homedir(),
      },
      ...{ NO_PROXY: DIRECT, no_proxy: DIRECT, ...(temporary[0] && { TMPDIR: temporary[0] }) },
      ...env,
      ...{
        PWD: process.cwd(),
        INTERLOCK_URL: `http://127.0.0.1:${portInside(gateway)}`,
        INTERLOCK_TOKEN: first.token,
      },
    }
    const [writable, readable] = [
      [...walls.writable, ...temporary],
      [...walls.readable, folder, edge.folder],
    ]
    return await runWithin({ ...walls, writable, readable, edge, gateway }, given, command)
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
}

async function listen(relay: Server, folder: string): Promise<Opening> {
  relay.unref()
  relay.maxConnections = MAX_CONNECTIONS
  await once(IS_LINUX ? relay.listen(`${folder}/gateway`) : relay.listen(0, '127.0.0.1'), 'listening')
  return IS_LINUX ? `${folder}/gateway` : (relay.address() as AddressInfo).port
}

/** The server keeps the edge open for as long as this process lives. */
async function openEdge(
  url: string,
  credential: string,
  asked: object,
): Promise<NonNullable<Walls['edge']> & { folder: string }> {
  const headers = { authorization: `Bearer ${credential}`, 'content-type': 'application/json' }
  const [response] = await once(
    request(`${url}/edge`, { method: 'POST', headers }).end(JSON.stringify(asked)),
    'response',
  )
  const [line] = await once(
    createInterface(response).on('error', () => {}),
    'line',
  )
  response.socket?.unref()
  const answer = JSON.parse(line)
  if (answer.error) throw new InterlockError('refused', answer.error.message)
  return answer
}

function onlyAgent(agents: string[]): string {
  if (agents.length === 1) return agents[0] as string
  throw new InterlockError('invalid', `--agent is needed. The policy has: ${agents.join(', ') || 'none'}.`)
}
