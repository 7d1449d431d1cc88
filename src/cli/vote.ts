import type { Command } from 'commander'
import { type AccessOptions, ask } from './access.js'
import { command } from './options.js'
import { report } from './output.js'

export function defineVote(program: Command, verdict: 'approve' | 'reject', description: string): Command {
  return command(program, `${verdict} <hold>`, description, `${verdict} hold_3f9c --as security-lead`)
    .requiredOption('--as <approver>', 'the approver whose credential to use')
    .option('--reason <text>', 'why, for the record')
    .action(async (hold: string, options: AccessOptions & { reason?: string; endorse?: string }) => {
      const { reason, endorse } = options
      const decided = await ask(options, 'holds/decide', { hold, verdict, reason, endorse })
      report(options, decided, ({ id, state, tool, votes, quorum, endorsed, principal }) => [
        state === 'pending'
          ? `${id} has ${votes.length} of ${quorum} approvals.`
          : `${id} is ${state}: one call to ${tool}.`,
        ...endorsed.map((place) => `${place} is endorsed for ${principal} for ${endorse}.`),
      ])
    })
}
