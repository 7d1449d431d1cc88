import type { Command } from 'commander'
import { voteStatement } from '../authority/statements.js'
import { type AccessOptions, withApi } from './access.js'
import { AS_OPTION, asApprover } from './approver.js'
import { command } from './options.js'
import { report } from './output.js'
import { KEY_OPTION, signAs } from './signing.js'

interface Options extends AccessOptions {
  key?: string
  reason?: string
  endorse?: string
}

export function defineVote(program: Command, verdict: 'approve' | 'reject', description: string): Command {
  return command(program, `${verdict} <hold>`, description, `${verdict} hold_3f9c --as security-lead`)
    .option(...AS_OPTION)
    .option(...KEY_OPTION)
    .option('--reason <text>', 'why, for the record')
    .action(async (hold: string, given: Options) => {
      const options = await asApprover(given)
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
