import type { Command } from 'commander'
import { type AccessOptions, ask } from '../access.js'
import { command } from '../options.js'
import { report } from '../output.js'

export function define(program: Command): void {
  command(
    program,
    'shares',
    'List what "approve --share" has shared, or end it.',
    'shares',
    'shares --end hold_3f9c',
  )
    .option('--end <hold>', "end this hold's share at once")
    .option('--as <approver>', "an approver's credential (default: the operator's)")
    .action(async (options: AccessOptions & { end?: string }) => {
      if (options.end !== undefined) {
        const ended = await ask(options, 'holds/unshare', { hold: options.end })
        return report(options, ended, ({ hold }) => [`${hold} no longer shares anything.`])
      }
      report(options, await ask(options, 'holds/shares', {}), (holds) =>
        holds.length === 0
          ? ['Nothing is shared.']
          : holds.map(
              ({ id, principal, sharedUntil, shared }) =>
                `${id}  for ${principal} until ${sharedUntil}: ${shared}`,
            ),
      )
    })
}
