import { userInfo } from 'node:os'
import type { Command } from 'commander'
import { ask } from '../access.js'
import { type CommonOptions, command } from '../options.js'
import { report } from '../output.js'

export function define(program: Command): void {
  command(
    program,
    'new',
    'End your rolling request and start a clean one.',
    'new --goal "Send the minutes to team@example.com"',
  )
    .option('--goal <text>', 'what you are about to ask; the values in it count as your own words')
    .option('--principal <name>', 'whose request (default: your user name)')
    .action(async (options: CommonOptions & { goal?: string; principal?: string }) => {
      const { goal, principal = userInfo().username } = options
      report(options, await ask(options, 'rolling/new', { principal, goal }), () => [
        'Your next call starts a clean request.',
        'Start a new conversation in your client too: the old one still holds what it read.',
      ])
    })
}
