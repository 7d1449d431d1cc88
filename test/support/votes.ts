import { join } from 'node:path'
import { voteStatement } from '../../src/authority/statements.js'
import { parseDuration } from '../../src/base/duration.js'
import { signWith } from '../../src/deployment/approver-keys.js'

/** The vote with its signature by the key in the data folder. `ask` runs an operation as the approver. */
export async function signedVote(ask, data, vote) {
  const { approver, shown } = await ask('holds/statement', { hold: vote.hold })
  const key = join(data, 'keys/approvers', `${approver}.pem`)
  return {
    ...vote,
    signed: signWith(key, voteStatement(approver, shown, vote.verdict, parseDuration(vote.share ?? ''))),
  }
}
