import { copyFileSync, statSync, truncateSync } from 'node:fs'
import type { Server } from 'node:http'
import { setFlagsFromString } from 'node:v8'
import { type Command, Option } from 'commander'
import { messageOf } from '../../base/errors.js'
import type { ServeOptions } from '../../server/serve.js'
import { deploymentOf } from '../access.js'
import { type CommonOptions, command, wholeNumber } from '../options.js'
import { printJson, report, warn } from '../output.js'

const BACKGROUND_IDLE_MS = 1_800_000
const MAX_LOG_BYTES = 8 * 1024 * 1024
const LOG_CHECK_MS = 60_000

const logJson = (fields: object) => printJson({ time: new Date().toISOString(), ...fields }, process.stderr)

/** Permits are left to `interlock log`: a line for each would cost as much as deciding it. */
const JSON_LOGGING: Pick<ServeOptions, 'log' | 'watcher'> = {
  log: (message) => logJson({ level: 'warn', message }),
  watcher:
    ({ tenant, principal, agent, request }, tool) =>
    (answer) => {
      if (answer.verdict === 'permit') return
      const { verdict, rule, receipt } = answer
      logJson({
        level: 'info',
        message: 'refused',
        verdict,
        rule,
        receipt,
        tool,
        tenant,
        principal,
        agent,
        request,
      })
    },
}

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
      // On a large machine V8 would let the heap grow to four times what is alive in it.
      setFlagsFromString('--heap-growing-percent=80')
      // A call's objects outlive a collection while it waits for the disk. V8 would then make all such objects old
      // from the start, and they would keep each dead request alive until a full collection.
      setFlagsFromString('--no-allocation-site-pretenuring')
      const deployment = await deploymentOf(options)
      const { serve } = await import('../../server/serve.js')
      const port = options.port ?? (options.background ? (deployment.settings.port ?? 0) : undefined)
      const logging = deployment.settings.logs === 'json' ? JSON_LOGGING : { log: warn }
      const serving = await serve(deployment, { port, isAwaited: options.background, ...logging })

      for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, serving.close)
      process.on('SIGHUP', () =>
        serving.faces.upkeep.reload().catch((error) => logging.log(messageOf(error))),
      )
      if (options.background) closeWhenUnused(serving.server, serving.close)
      if (options.background) setInterval(rotate, LOG_CHECK_MS, deployment.data.logFile).unref()
      const { mode } = deployment.settings
      report(
        options,
        { url: serving.url, policy: serving.faces.read.ledger.policy.version, mode },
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

/** The log is copied and emptied, because this process has it open as its standard error. */
function rotate(logFile: string): void {
  try {
    if (statSync(logFile).size <= MAX_LOG_BYTES) return
    copyFileSync(logFile, `${logFile}.1`)
    truncateSync(logFile)
  } catch {
    // A log that is gone, or a full disk, is no reason to stop serving.
  }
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
