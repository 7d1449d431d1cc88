// Interlock as its users run it: the built command, with default settings.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { bearer, connect, post } from './clients.mjs'
import { inBench, startServer, temporaryFolder } from './processes.mjs'
import { randomOf, times } from './random.mjs'
import { settings } from './settings.mjs'
import { agentOf, policyOf } from './workload.mjs'

export const echoArgs = (transport) => [inBench('support/echo-server.mjs'), transport, String(settings.seed)]

/** Node's arguments for an Interlock command. Its profile, if one is wanted, goes in a folder named by `label`. */
export function commandArgs(label, ...args) {
  const { profile, part } = settings
  const profiling = profile ? ['--cpu-prof', `--cpu-prof-dir=${join(profile, part, label)}`] : []
  return [...profiling, inBench('../dist/cli/main.js'), ...args]
}

export async function startEcho() {
  const { url } = await startServer(echoArgs('http'))
  return { url, upstream: { url: `${url}/mcp` } }
}

export function deploymentOf({
  upstreams,
  policy = policyOf(),
  data = join(temporaryFolder(), 'data'),
  ...more
}) {
  return {
    data,
    folder: temporaryFolder({ 'policy.yaml': policy, 'interlock.yaml': { upstreams, data, ...more } }),
  }
}

export async function serve({ folder, data }, label = 'serve') {
  const { child, url } = await startServer(commandArgs(label, 'serve', '--port', '0', '--json'), folder)
  const operator = bearer(readFileSync(join(data, 'credentials/operator'), 'utf8').trim())
  /** A token for a new request, unless `opening` names one. */
  const open = async (opening) =>
    (await post(url, '/api/tasks/open', { agent: 'bench', principal: 'ada', ...opening }, operator)).token
  return {
    child,
    url,
    operator,
    open,
    connect: async (opening) => connect(url, { token: await open(opening), prefix: 'echo__' }),
  }
}

/** Agents that each get a `callTool` from `connectOne`. Those of every side make the same calls. */
export function agentsOf(count, connectOne, { purpose = 'agent', ...options } = {}) {
  return Promise.all(
    times(count, async (index) =>
      agentOf(randomOf(settings.seed, `${purpose} ${index}`), await connectOne(), options),
    ),
  )
}
