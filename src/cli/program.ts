import { readdirSync } from 'node:fs'
import { getSystemErrorMap } from 'node:util'
import { Command, CommanderError } from 'commander'
import { InterlockError } from '../base/errors.js'
import { VERSION } from '../server/version.js'
import { warn } from './output.js'

const CHECK_FAILED = 1
const WRONG_INPUT = 2

const WHERE_TO_START = `
New here? Run "interlock demo", then "interlock init" in a folder of its own.
Commands read interlock.yaml in the current folder, or the file in --config.
"interlock COMMAND --help" has its options and an example.`

export const commandNames = () =>
  readdirSync(new URL('commands', import.meta.url)).flatMap((file) => /^([\w-]+)\.js$/.exec(file)?.[1] ?? [])

/** Only the command that the arguments ask for is loaded, which keeps start-up short. */
export async function programFor([first, second]: readonly string[]): Promise<Command> {
  const program = new Command('interlock')
    .description("Permits, denies or holds an AI agent's actions, by what the work has already done.")
    .version(VERSION)
    .showHelpAfterError('Add --help for usage.')
    .exitOverride()
  const names = commandNames()
  const asked = names.find((name) => name === (first === 'help' ? second : first))
  if (asked) await load(program, asked)
  else await listAll(program, names)
  return program
}

async function load(program: Command, name: string): Promise<void> {
  const { define } = (await import(`./commands/${name}.js`)) as { define(program: Command): void }
  define(program)
}

async function listAll(program: Command, names: readonly string[]): Promise<void> {
  const { COMMAND_GROUPS } = await import('./command-groups.js')
  const unlisted = new Set(names)
  for (const [heading, summaries] of Object.entries(COMMAND_GROUPS)) {
    program.commandsGroup(`${heading}:`)
    for (const [name, summary] of Object.entries(summaries))
      if (unlisted.delete(name)) program.command(name).summary(summary)
  }
  program.commandsGroup('More:').helpCommand('help [command]', "Show a command's help")
  for (const name of unlisted) await load(program, name)
  program.addHelpText('after', WHERE_TO_START)
}

export async function run(argv: string[]): Promise<void> {
  // A reader such as `head` may leave early.
  process.stdout.on('error', () => process.exit())
  try {
    await (await programFor(argv.slice(2))).parseAsync(argv)
  } catch (error) {
    process.exitCode = explain(error)
  }
}

/** Says what went wrong, and gives the exit code. Only a defect in Interlock is left to show its stack. */
function explain(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : WRONG_INPUT
  if (error instanceof InterlockError) {
    warn(error.message)
    return error.code === 'invalid' || error.code === 'too-large' ? WRONG_INPUT : CHECK_FAILED
  }
  if (!(error instanceof Error && ('syscall' in error || error.name === 'SqliteError'))) throw error
  const { code = '', errno = 0, path } = error as NodeJS.ErrnoException
  const isWrongPath =
    path !== undefined && /^E(NOENT|ACCES|PERM|ISDIR|NOTDIR|EXIST|LOOP|NAMETOOLONG)$/.test(code)
  warn(isWrongPath ? `Cannot use ${path}: ${getSystemErrorMap().get(errno)?.[1] ?? code}.` : error.message)
  return isWrongPath ? WRONG_INPUT : CHECK_FAILED
}
