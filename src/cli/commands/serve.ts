import type { Server } from 'node:http'
import { type Command, Option } from 'commander'
import { messageOf } from '../../base/errors.js'
import { deploymentOf } from '../access.js'
import { type CommonOptions, command, wholeNumber } from '../options.js'
import { report, warn } from '../output.js'

const BACKGROUND_IDLE_MS = 1_800_000

export function define(program: Command): void {
  command(program, 'serve', 'Run the gateway. MCP is at /mcp.', 'serve --port 7411')
    .option(
      '--port <number>',
      'the port to listen on; 0 picks a free one (default: 7411)',
      wholeNumber(65_535),
    )
    .addOption(
      new Option(
        '--background',
        'started by a client: pick a free port, and end when long unused',
      ).hideHelp(),
    )
    .action(async (options: CommonOptions & { port?: number; background?: boolean }) => {
      const deployment = await deploymentOf(options)
      const { serve } = await import('../../server/serve.js')
      const port = options.port ?? (options.background ? (deployment.settings.port ?? 0) : undefined)
      const serving = await serve(deployment, { port, log: warn })

      for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, serving.close)
      process.on('SIGHUP', () => serving.reload().catch((error) => warn(messageOf(error))))
      if (options.background) closeWhenUnused(serving.server, serving.close)
      const { mode } = deployment.settings
      report(
        options,
        { url: serving.url, policy: serving.monitor.parts.ledger.policy.version, mode },
        ({ url, policy }) => [
          `Interlock serves MCP at ${url}/mcp under policy ${policy}.`,
          ...(mode === 'observe'
            ? ['OBSERVE MODE: rules are recorded and not enforced. Tokens and stops still are.']
            : []),
        ],
      )
      await serving.closed
      process.exit()
    })
}

function closeWhenUnused(server: Server, close: () => void): void {
  let connections = 0
  const timer = setTimeout(() => (connections === 0 ? close() : timer.refresh()), BACKGROUND_IDLE_MS)
  server.on('connection', (socket) => {
    connections++
    socket.once('close', () => {
      connections--
      timer.refresh()
    })
  })
}
