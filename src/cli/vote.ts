import type { Command } from 'commander'
import { voteStatement } from '../authority/statements.js'
import { parseDuration } from '../base/duration.js'
import { type AccessOptions, withApi } from './access.js'
import { AS_OPTION, asApprover } from './approver.js'
import { command } from './options.js'
import { report } from './output.js'
import { KEY_OPTION, signAs } from './signing.js'

interface Options extends AccessOptions {
  key?: string
  reason?: string
  endorse?: string
  share?: string
}

export function defineVote(program: Command, verdict: 'approve' | 'reject', description: string): Command {
  return command(program, `${verdict} <hold>`, description, `${verdict} hold_3f9c --as security-lead`)
    .option(...AS_OPTION)
    .option(...KEY_OPTION)
    .option(
      '--reason <text>',
      verdict === 'reject' ? 'why, for the record and for the agent' : 'why, for the record',
    )
    .action(async (hold: string, given: Options) => {
      const options = await asApprover(given)
      const { reason, endorse, share } = options
      const decided = await withApi(options, async (request) => {
        const { shown } = await request('holds/statement', { hold })
        const statement = voteStatement(options.as, { ...shown, hold }, verdict, parseDuration(share ?? ''))
        const signed = await signAs(options, statement)
        return request('holds/decide', { hold, verdict, reason, endorse, share, signed })
      })
      report(
        options,
        decided,
        ({ id, state, tool, votes, quorum, endorsed, shared, principal, isStale, problem }) => [
          state === 'pending'
            ? `${id} has ${votes.length} of ${quorum} approvals.`
            : `${id} is ${state}: one call to ${tool}.`,
          ...(isStale && problem ? [problem] : []),
          ...endorsed.map((place) => `${place} is endorsed for ${principal} for ${endorse}.`),
          ...(shared ? [`For ${share}, it shares ${shared}. "interlock shares --end ${id}" ends that.`] : []),
        ],
      )
    })
}
