import type { Command } from 'commander'
import { type AccessOptions, ask } from '../access.js'
import { command, durationText } from '../options.js'
import { report } from '../output.js'

export function define(program: Command): void {
  command(
    program,
    'delegate <approver>',
    'Lend your authority to another approver for a period.',
    'delegate finance-lead --for 7d --as security-lead',
  )
    .requiredOption('--for <duration>', 'how long; 0s takes it back', durationText)
    .requiredOption('--as <approver>', 'the approver who lends')
    .action(async (to: string, options: AccessOptions & { for: string }) =>
      report(
        options,
        await ask(options, 'holds/delegate', { to, for: options.for }),
        ({ approver, expiresAt }) => [`${to} may decide for ${approver} until ${expiresAt}.`],
      ),
    )
}
