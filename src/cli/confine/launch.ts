import { userInfo } from 'node:os'
import { InterlockError } from '../../base/errors.js'
import { loadPolicy } from '../../runtime/policy-files.js'
import { httpRequester } from '../../sdk/request.js'
import type { InputOf } from '../../server/api/api.js'
import { credentialIn, deploymentOf } from '../access.js'
import { localServer } from '../local-server.js'
import type { CommonOptions } from '../options.js'
import { findBubblewrap, runConfined } from './bubblewrap.js'
import { gatewayRelay } from './gateway-relay.js'
import { hostProxy } from './host-proxy.js'
import { mountsOf } from './mounts.js'
import { RunToken } from './run-token.js'
import { viewOf } from './view.js'

/** Opens a task and runs the command as its agent, confined. Returns the command's exit code. */
export async function launch(
  options: CommonOptions,
  opening: Partial<InputOf<'tasks/open'>>,
  command: string[],
  onOpened: (opened: { task: string; request: string }) => void,
): Promise<number> {
  const deployment = await deploymentOf(options)
  const bubblewrap = findBubblewrap()
  const { data, settings } = deployment
  const env = deployment.sandboxEnvironment()
  const policy = loadPolicy(deployment.policyFile)
  const agent = opening.agent ?? onlyAgent([...policy.agents.keys()])
  // The first start writes the data folder and the lock file, which must exist to be covered.
  await localServer(data, options.config)
  const mounts = mountsOf(viewOf(deployment, policy, process.cwd()))

  const gatewayUrl = () => {
    const address = data.address()
    if (!address) throw new InterlockError('unavailable', 'The gateway is not running.')
    return address.url
  }
  const asOperator = () => httpRequester(gatewayUrl(), credentialIn(data, 'operator'))
  const first = await asOperator()('tasks/open', {
    ...opening,
    agent,
    principal: opening.principal ?? userInfo().username,
  })
  const token = new RunToken(first, () =>
    asOperator()('tasks/refresh', { task: first.task, ttl: opening.ttl }),
  )
  onOpened({ task: first.task, request: first.request })
  const [gateway, proxy] = [gatewayRelay(gatewayUrl, token), hostProxy(settings.sandbox.hosts)]
  return runConfined({ bubblewrap, mounts, gateway, proxy, token: first.token, env }, command)
}

function onlyAgent(agents: string[]): string {
  if (agents.length === 1) return agents[0] as string
  throw new InterlockError('invalid', `--agent is needed. The policy has: ${agents.join(', ') || 'none'}.`)
}
