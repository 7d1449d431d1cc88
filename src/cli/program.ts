import { readdirSync } from 'node:fs'
import { Command, CommanderError } from 'commander'
import { InterlockError } from '../base/errors.js'
import { VERSION } from '../server/version.js'
import { warn } from './output.js'

const CHECK_FAILED = 1
const WRONG_INPUT = 2

export async function run(argv: string[]): Promise<void> {
  const program = new Command('interlock')
    .description("Permits, denies or holds an AI agent's actions, by what the work has already done.")
    .version(VERSION)
    .showHelpAfterError('Add --help for usage.')
    .exitOverride()
  // A reader such as `head` may leave early.
  process.stdout.on('error', () => process.exit())
  try {
    // Only the command that was asked for is loaded, which keeps start-up short.
    const names = readdirSync(new URL('commands', import.meta.url)).flatMap(
      (file) => /^([\w-]+)\.js$/.exec(file)?.[1] ?? [],
    )
    for (const name of names.includes(argv[2] ?? '') ? [argv[2]] : names) {
      const { define } = (await import(`./commands/${name}.js`)) as { define(program: Command): void }
      define(program)
    }
    await program.parseAsync(argv)
  } catch (error) {
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : WRONG_INPUT
    else if (error instanceof InterlockError) {
      warn(error.message)
      process.exitCode = error.code === 'invalid' || error.code === 'too-large' ? WRONG_INPUT : CHECK_FAILED
    } else if (error instanceof Error && ('syscall' in error || error.name === 'SqliteError')) {
      warn(error.message)
      process.exitCode = CHECK_FAILED
    } else throw error
  }
}
