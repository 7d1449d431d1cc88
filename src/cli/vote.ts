import type { Command } from 'commander'
import { voteStatement } from '../authority/statements.js'
import { withApi } from './access.js'
import { command } from './options.js'
import { report } from './output.js'
import { KEY_OPTION, type SigningOptions, signAs } from './signing.js'

export function defineVote(program: Command, verdict: 'approve' | 'reject', description: string): Command {
  return command(program, `${verdict} <hold>`, description, `${verdict} hold_3f9c --as security-lead`)
    .requiredOption('--as <approver>', 'the approver whose credential to use')
    .option(...KEY_OPTION)
    .option('--reason <text>', 'why, for the record')
    .action(async (hold: string, options: SigningOptions & { reason?: string; endorse?: string }) => {
      const { reason, endorse } = options
      const decided = await withApi(options, async (request) => {
        const { shown } = await request('holds/statement', { hold })
        const signed = await signAs(options, voteStatement(options.as, { ...shown, hold }, verdict))
        return request('holds/decide', { hold, verdict, reason, endorse, signed })
      })
      report(options, decided, ({ id, state, tool, votes, quorum, endorsed, principal }) => [
        state === 'pending'
          ? `${id} has ${votes.length} of ${quorum} approvals.`
          : `${id} is ${state}: one call to ${tool}.`,
        ...endorsed.map((place) => `${place} is endorsed for ${principal} for ${endorse}.`),
      ])
    })
}
