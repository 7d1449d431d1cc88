import type { Command } from 'commander'
import { type AccessOptions, ask } from './access.js'
import { command } from './options.js'
import { report } from './output.js'

export function defineVote(program: Command, verdict: 'approve' | 'reject', description: string): void {
  command(program, `${verdict} <hold>`, description, `${verdict} hold_3f9c --as security-lead`)
    .requiredOption('--as <approver>', 'the approver whose credential to use')
    .option('--reason <text>', 'why, for the record')
    .action(async (hold: string, options: AccessOptions & { reason?: string }) => {
      const decided = await ask(options, 'holds/decide', { hold, verdict, reason: options.reason })
      report(options, decided, ({ id, state, tool, votes, quorum }) => [
        state === 'pending'
          ? `${id} has ${votes.length} of ${quorum} approvals.`
          : `${id} is ${state}: one call to ${tool}.`,
      ])
    })
}
