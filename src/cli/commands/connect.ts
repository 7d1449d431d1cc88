import type { Command } from 'commander'
import { httpRequester } from '../../sdk/request.js'
import { bridgeStdio } from '../../server/mcp/bridge.js'
import { credentialIn, dataFolderOf } from '../access.js'
import { localServer } from '../local-server.js'
import { type CommonOptions, command } from '../options.js'
import { warn } from '../output.js'
import { healthOf } from '../setup/health.js'

export function define(program: Command): void {
  command(
    program,
    'connect',
    'Bridge a stdio MCP client to the gateway, starting it if need be.',
    'connect --agent desktop',
  )
    .requiredOption('--agent <name>', 'the agent that the client acts as')
    .action(async (options: CommonOptions & { agent: string }) => {
      const folder = await dataFolderOf(options)
      const connect = async () => {
        const { url } = await localServer(folder, options.config)
        const { token } = await httpRequester(url, credentialIn(folder, 'desktop'))('rolling/token', {
          agent: options.agent,
        })
        return { url: `${url}/mcp`, token }
      }
      // A mistake in the set-up is reported now, where the client shows it, and not at the first call.
      const first = await connect()
      if ((await healthOf(new URL(first.url).origin))?.mode === 'observe')
        warn('OBSERVE MODE: rules are recorded and not enforced. See "interlock observed".')
      await bridgeStdio({
        input: process.stdin,
        output: process.stdout,
        connection: async (renew) => (renew ? connect() : first),
      })
    })
}
