import type { Command } from 'commander'
import { ask } from '../access.js'
import { type CommonOptions, command } from '../options.js'
import { report } from '../output.js'

export function define(program: Command): void {
  command(
    program,
    'reload',
    'Put the edited policy in force. One with a mistake leaves the old one.',
    'reload',
  ).action(async (options: CommonOptions) =>
    report(options, await ask(options, 'server/reload', {}), ({ policy }) => [
      `Policy ${policy} is in force.`,
    ]),
  )
}
