import { useEffect, useRef, useState } from 'react'
import { voteStatement } from '../../../src/authority/statements.js'
import { parseDuration } from '../../../src/base/duration.js'
import { listed } from '../../../src/base/wording.js'
import { ask, type OutputOf } from '../api.js'
import { Link, withQuery } from '../router.js'
import { signed } from '../signing.js'
import { Actions, type Choice } from './actions.js'
import { Text } from './text.js'
import { Time } from './time.js'

type Standing = OutputOf<'holds/standing'>
type Outcome = OutputOf<'holds/outcome'>
interface Ballot {
  verdict: 'approve' | 'reject'
  reason?: string
  endorse?: string
  share?: string
}

const SHORT_PERIODS = { '1h': 'for an hour', '1d': 'for a day' }
const PERIODS = { ...SHORT_PERIODS, '7d': 'for a week', '30d': 'for 30 days' }

async function vote(hold: string, ballot: Ballot) {
  const { approver, shown } = await ask('holds/statement', { hold })
  const statement = voteStatement(
    approver,
    { ...shown, hold },
    ballot.verdict,
    parseDuration(ballot.share ?? ''),
  )
  return ask('holds/decide', { hold, ...ballot, signed: await signed(statement) })
}

/** A decided hold has other controls than an open one, and nothing typed or chosen carries over to them. */
export const Decision = (props: { hold: Standing; outcome: Outcome }) =>
  props.hold.state === 'pending' ? <Open {...props} /> : <Decided {...props} />

function Open({ hold, outcome }: { hold: Standing; outcome: Outcome }) {
  const [reason, setReason] = useState<string>()
  const [chosen, setChosen] = useState<Pick<Ballot, 'endorse' | 'share'>>({})
  const mayEndorse = hold.wouldApprove && outcome.places.length > 0
  const mayShare = hold.wouldApprove && hold.votes.length === 0 && outcome.share !== undefined
  const [endorse, share] = [mayEndorse ? chosen.endorse : undefined, mayShare ? chosen.share : undefined]
  const besides = [endorse && 'endorse', share && 'share', outcome.leave && 'allow later calls'].flatMap(
    (verb) => verb || [],
  )

  const cast = async (ballot: Ballot) => {
    await vote(hold.id, ballot)
    setReason(undefined)
  }
  const choices: Choice[] = []
  if (hold.mayReject)
    choices.push({ label: 'Reject', kind: 'danger', run: () => cast({ verdict: 'reject', reason }) })
  if (!hold.problem)
    choices.push({
      label: besides.length > 0 ? listed(['Approve', ...besides]) : 'Approve once',
      kind: 'primary',
      run: () => cast({ verdict: 'approve', reason, endorse, share }),
    })
  const others = !hold.fate && hold.approvers.length > 0 && `Its approvers: ${listed(hold.approvers, 10)}.`
  const notes = [
    ...(hold.problem ? [hold.problem, others] : []),
    !hold.problem && outcome.leave,
    hold.quorum > 1 && `It has ${hold.votes.length} of ${hold.quorum} approvals.`,
    !hold.problem &&
      !hold.wouldApprove &&
      `Yours is not the last that it needs for ${listed(hold.waitsFor)}.`,
    ...votesOn(hold),
  ]
  return (
    <>
      {(mayEndorse || mayShare) && (
        <section className="card padded leave">
          <h2>Also allow later calls</h2>
          {mayEndorse && (
            <PeriodChoice
              of={`Endorse ${listed(outcome.places, Infinity)}`}
              periods={PERIODS}
              onChange={(period) => setChosen({ ...chosen, endorse: period })}
            />
          )}
          {mayShare && (
            <PeriodChoice
              of={`Share ${outcome.share}`}
              periods={SHORT_PERIODS}
              onChange={(period) => setChosen({ ...chosen, share: period })}
            />
          )}
        </section>
      )}
      <section className="card decision" aria-label="Decision">
        <p role="status">
          <Text>{notes.filter(Boolean).join(' ')}</Text>
        </p>
        {hold.mayReject && (
          <input
            aria-label="Reason"
            placeholder="Reason (optional). If you reject, the agent is told it."
            maxLength={2000}
            value={reason ?? ''}
            onChange={({ target }) => setReason(target.value || undefined)}
          />
        )}
        <Actions about="this call" choices={choices} />
      </section>
    </>
  )
}

function Decided({ hold, outcome }: { hold: Standing; outcome: Outcome }) {
  const { id, fate, sharedUntil, endorsed } = hold
  const status = useRef<HTMLParagraphElement>(null)
  // The button that had the focus is gone, and a screen reader should say why.
  useEffect(() => {
    if (document.activeElement === document.body) status.current?.focus({ preventScroll: true })
  }, [])
  const choices: Choice[] = []
  if (hold.mayReject)
    choices.push({
      label: 'Withdraw approval',
      kind: 'danger',
      run: (reason) => vote(id, { verdict: 'reject', reason }),
      confirm: {
        question: 'Withdraw the approval?',
        detail: <p>The call is then rejected, and what was endorsed or shared with it ends.</p>,
        reason: 'Reason (optional). The agent is told it.',
      },
    })
  if (sharedUntil)
    choices.push({ label: 'Stop sharing', kind: 'danger', run: () => ask('holds/unshare', { hold: id }) })
  return (
    <section className="card decision decided" aria-label="Decision">
      <p ref={status} role="status" tabIndex={-1}>
        <strong>{fate?.says} </strong>
        <Text>{votesOn(hold).join(' ')}</Text>
      </p>
      {(sharedUntil || endorsed[0]) && (
        <div className="standing">
          {sharedUntil && (
            <p>
              It shares <Text>{outcome.share ?? ''}</Text>, until <Time at={sharedUntil} />.
            </p>
          )}
          {endorsed[0] && (
            <p>
              It endorses <Text>{listed(endorsed.map(({ place }) => place))}</Text>, until{' '}
              <Time at={endorsed[0].expiresAt} />.
            </p>
          )}
          <Link to="leave">See or end standing leave</Link>
        </div>
      )}
      <Actions about="this call" choices={choices} />
      {fate?.call && (
        <Link to={withQuery(`requests/${hold.request}`, { call: fate.call })}>See the call</Link>
      )}
      <Link to="">Back to approvals</Link>
    </section>
  )
}

const votesOn = ({ votes }: Standing) =>
  votes.map(
    ({ approver, onBehalfOf, verdict, reason }) =>
      `${approver} ${verdict === 'approve' ? 'approved' : 'rejected'}${onBehalfOf ? ` for ${onBehalfOf}` : ''}${reason ? `: ${reason}` : '.'}`,
  )

function PeriodChoice(props: {
  of: string
  periods: Record<string, string>
  onChange(period?: string): void
}) {
  return (
    <label>
      <select onChange={({ target }) => props.onChange(target.value || undefined)}>
        <option value="">no</option>
        {Object.entries(props.periods).map(([period, label]) => (
          <option key={period} value={period}>
            {label}
          </option>
        ))}
      </select>
      <span>
        <Text>{props.of}</Text>
      </span>
    </label>
  )
}
