import { messageOf } from '../../base/errors.js'
import type { JsonObject } from '../../base/json.js'
import type { Child } from '../child.js'
import { asLogLine, redactorFor } from '../redact.js'
import type { Upstream, UpstreamObserver } from '../upstream.js'
import { definitionOf } from './definition.js'
import { outcomeOf, windowsProgram } from './run.js'
import type { Command, CommandsSpec } from './spec.js'
import { argvOf } from './template.js'

const MAX_RUNNING_COMMANDS = 32

/** Declared commands as an upstream. Each call is one process, started without a shell. */
export function connectCommands(spec: CommandsSpec, observer: UpstreamObserver): Upstream {
  const redact = redactorFor(spec)
  const running = new Set<Promise<Child>>()
  let isClosed = false

  async function start(command: Command, args: JsonObject): Promise<Child> {
    const argv = argvOf(command, args, spec.cwd)
    const program =
      process.platform === 'win32'
        ? windowsProgram(command.program, spec.env.PATH ?? process.env.PATH ?? '')
        : command.program
    const { startChild } = await import('../child.js')
    return startChild({ ...spec, command: program, args: argv })
  }

  function refusalOf(tool: string): string | undefined {
    if (isClosed) return 'The upstream has been closed.'
    if (!Object.hasOwn(spec.commands, tool) || !observer.offers(tool))
      return `The tool "${tool}" is no longer offered.`
    if (running.size < MAX_RUNNING_COMMANDS) return undefined
    return `The limit of ${MAX_RUNNING_COMMANDS} running commands has been reached.`
  }

  return {
    async listTools() {
      const tools = Object.entries(spec.commands).map(([name, command]) => definitionOf(name, command))
      observer.onTools(tools)
      return tools
    },

    async call(tool, args, { cancellation }) {
      const refusal = cancellation.reason ?? refusalOf(tool)
      if (refusal !== undefined) return { status: 'unsent', reason: refusal }
      const command = spec.commands[tool] as Command
      const input = command.stdin === undefined ? '' : String(args[command.stdin] ?? '')
      const starting = start(command, args)
      running.add(starting)
      return starting
        .then(
          (child) => outcomeOf(child, command, { input, cancellation, redact }),
          (error) => ({ status: 'unsent', reason: asLogLine(redact(messageOf(error))) }) as const,
        )
        .finally(() => running.delete(starting))
    },

    async close() {
      isClosed = true
      const end = async (starting: Promise<Child>) => {
        const child = await starting
        child.stop()
        await child.ended
      }
      await Promise.allSettled([...running].map(end))
    },
  }
}
