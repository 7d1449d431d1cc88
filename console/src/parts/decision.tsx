import { useState } from 'react'
import { voteStatement } from '../../../src/authority/statements.js'
import { listed } from '../../../src/base/wording.js'
import { ask, type OutputOf } from '../api.js'
import { Link } from '../router.js'
import { signed } from '../signing.js'
import { Actions, type Choice } from './states.js'
import { Text } from './text.js'

type Standing = OutputOf<'holds/standing'>

const STATES: Record<Exclude<Standing['state'], 'pending'>, string> = {
  approved: 'Approved. It runs once, when the agent takes it up.',
  used: 'Approved, and the call was made.',
  rejected: 'Rejected. The call did not run.',
  expired: 'Expired. The call did not run.',
  void: 'Void. The request moved on, so this no longer shows what the call would do.',
  cancelled: 'Cancelled by a stop. The call did not run.',
}
const PERIODS = { '1h': 'for an hour', '1d': 'for a day', '7d': 'for a week', '30d': 'for 30 days' }

export function Decision({ hold, places }: { hold: Standing; places: readonly string[] }) {
  const [reason, setReason] = useState('')
  const [endorse, setEndorse] = useState('')
  const decide = async (verdict: 'approve' | 'reject') => {
    const { approver, shown } = await ask('holds/statement', { hold: hold.id })
    return ask('holds/decide', {
      signed: await signed(voteStatement(approver, { ...shown, hold: hold.id }, verdict)),
      ...{ hold: hold.id, verdict, reason: reason || undefined },
      endorse: (verdict === 'approve' && endorse) || undefined,
    })
  }
  const isPending = hold.state === 'pending'
  const choices: Choice[] = []
  if (hold.mayReject)
    choices.push({
      label: isPending ? 'Reject' : 'Withdraw approval',
      kind: 'danger',
      run: () => decide('reject'),
    })
  if (!hold.problem) choices.push({ label: 'Approve once', kind: 'primary', run: () => decide('approve') })
  const votes = hold.votes.map(
    ({ approver, onBehalfOf, verdict, reason }) =>
      `${approver} ${verdict === 'approve' ? 'approved' : 'rejected'}${onBehalfOf ? ` for ${onBehalfOf}` : ''}${reason ? `: ${reason}` : '.'}`,
  )
  const wanted = hold.quorum > 1 && `It has ${hold.votes.length} of ${hold.quorum} approvals.`
  const others =
    hold.problem &&
    hold.approvers.length > 0 &&
    `${hold.problem} Its approvers: ${listed(hold.approvers, 10)}.`

  return (
    <section className="card decision" aria-label="Decision">
      <p role="status">
        {hold.state !== 'pending' && <strong>{STATES[hold.state]} </strong>}
        <Text>
          {[...(isPending ? [others || hold.problem, wanted] : []), ...votes].filter(Boolean).join(' ')}
        </Text>
      </p>
      {isPending && hold.mayReject && (
        <input
          aria-label="Reason"
          placeholder="Reason (optional)"
          maxLength={2000}
          value={reason}
          onChange={({ target }) => setReason(target.value)}
        />
      )}
      {!hold.problem && places.length > 0 && hold.votes.length + 1 >= hold.quorum && (
        <label>
          <span>
            Endorse <Text>{listed(places, Infinity)}</Text>
          </span>
          <select value={endorse} onChange={({ target }) => setEndorse(target.value)}>
            <option value="">no</option>
            {Object.entries(PERIODS).map(([period, label]) => (
              <option key={period} value={period}>
                {label}
              </option>
            ))}
          </select>
        </label>
      )}
      {!isPending && <Link to="">Back to approvals</Link>}
      <Actions about="this call" choices={choices} />
    </section>
  )
}
