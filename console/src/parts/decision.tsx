import { useState } from 'react'
import { voteStatement } from '../../../src/authority/statements.js'
import { parseDuration } from '../../../src/base/duration.js'
import { listed } from '../../../src/base/wording.js'
import { ask, type OutputOf } from '../api.js'
import { Link } from '../router.js'
import { signed } from '../signing.js'
import { Actions, type Choice } from './actions.js'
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
const SHORT_PERIODS = { '1h': 'for an hour', '1d': 'for a day' }
const PERIODS = { ...SHORT_PERIODS, '7d': 'for a week', '30d': 'for 30 days' }

export function Decision({ hold, outcome }: { hold: Standing; outcome: OutputOf<'holds/outcome'> }) {
  const [reason, setReason] = useState('')
  const [endorse, setEndorse] = useState('')
  const [sharePeriod, setSharePeriod] = useState('')
  const decide = async (verdict: 'approve' | 'reject') => {
    const { approver, shown } = await ask('holds/statement', { hold: hold.id })
    const share = verdict === 'approve' ? sharePeriod : ''
    return ask('holds/decide', {
      signed: await signed(
        voteStatement(approver, { ...shown, hold: hold.id }, verdict, parseDuration(share)),
      ),
      ...{ hold: hold.id, verdict, reason: reason || undefined, share: share || undefined },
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
  if (hold.sharedUntil)
    choices.push({
      label: 'Stop sharing',
      kind: 'danger',
      run: () => ask('holds/unshare', { hold: hold.id }),
    })
  if (!hold.problem)
    choices.push({
      label: sharePeriod ? 'Approve and share' : 'Approve once',
      kind: 'primary',
      run: () => decide('approve'),
    })
  const sharing =
    hold.sharedUntil && `It shares ${outcome.share}, until ${new Date(hold.sharedUntil).toLocaleString()}.`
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
          {[...(isPending ? [others || hold.problem, wanted] : []), ...votes, sharing]
            .filter(Boolean)
            .join(' ')}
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
      {!hold.problem && outcome.places.length > 0 && hold.votes.length + 1 >= hold.quorum && (
        <PeriodChoice
          of={`Endorse ${listed(outcome.places, Infinity)}`}
          periods={PERIODS}
          onChange={setEndorse}
        />
      )}
      {!hold.problem && outcome.share && (
        <PeriodChoice of={`Share ${outcome.share}`} periods={SHORT_PERIODS} onChange={setSharePeriod} />
      )}
      {!isPending && <Link to="">Back to approvals</Link>}
      <Actions about="this call" choices={choices} />
    </section>
  )
}

function PeriodChoice(props: {
  of: string
  periods: Record<string, string>
  onChange(period: string): void
}) {
  return (
    <label>
      <span>
        <Text>{props.of}</Text>
      </span>
      <select onChange={({ target }) => props.onChange(target.value)}>
        <option value="">no</option>
        {Object.entries(props.periods).map(([period, label]) => (
          <option key={period} value={period}>
            {label}
          </option>
        ))}
      </select>
    </label>
  )
}
