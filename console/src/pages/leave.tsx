import type { Leave } from '../../../src/analysis/leave/leave.js'
import { counted } from '../../../src/base/wording.js'
import { ask } from '../api.js'
import { useAnswer } from '../data.js'
import { Actions } from '../parts/actions.js'
import { Answered, Badge, Empty, Heading } from '../parts/states.js'
import { Text } from '../parts/text.js'
import { Time } from '../parts/time.js'
import { Link, useAddress, withQuery } from '../router.js'

const KINDS: Record<Leave['kind'], string> = {
  endorsement: 'Endorsed place',
  answer: 'Once per conversation',
  secret: 'Secret tied to a host',
  content: 'Endorsed content',
  share: 'Share',
  loan: 'Loan',
}

export function LeavePage() {
  const skip = Number(useAddress().query.get('skip'))
  return (
    <>
      <Heading title="Standing leave">
        What people have allowed for more than one call, outside the policy. Ending it takes effect at once.{' '}
        What agents did to files is under <Link to="snapshots">Snapshots</Link>.
      </Heading>
      <Answered by={useAnswer('leave/list', { skip })}>
        {({ leave, later }) => (
          <>
            {leave.length === 0 ? (
              <Empty title={skip > 0 ? 'There is no older leave' : 'No leave stands'}>
                Endorsements, shares, loans, answers for a conversation and secrets tied to hosts appear here.
              </Empty>
            ) : (
              <ul className="card rows">
                {leave.map((each) => (
                  <Row key={each.id} {...each} />
                ))}
              </ul>
            )}
            <div className="pager">
              {skip > 0 && <Link to="leave">← Newest</Link>}
              {later > 0 && (
                <Link to={withQuery('leave', { skip: skip + leave.length })}>{later} more →</Link>
              )}
            </div>
          </>
        )}
      </Answered>
    </>
  )
}

function Row({ kind, what, by, for: whom, expiresAt, until, hold, request, uses, end }: Leave) {
  const origin = hold ? `holds/${hold}` : request && `requests/${request}`
  const text = <Text>{what}</Text>
  const terms = (
    <div className="quiet">
      <Text>{`By ${by}, for ${whom}`}</Text>, until {expiresAt && <Time at={expiresAt} />}
      {expiresAt && until && ' or until '}
      {until}
    </div>
  )
  const detail = (
    <div>
      <strong>{text}</strong>
      {terms}
      {request && <p>It ends in all of their conversations.</p>}
    </div>
  )
  return (
    <li>
      <div className="what">
        <div className="line">
          <Badge>{KINDS[kind]}</Badge>
          {origin ? <Link to={origin}>{text}</Link> : <strong>{text}</strong>}
        </div>
        {terms}
      </div>
      <span className="quiet">
        {uses.isPartial
          ? `Counting: ${uses.count} so far`
          : uses.count > 0
            ? `Used ${counted(uses.count, 'time')}`
            : 'Not used'}
        {uses.lastTime && !uses.isPartial && (
          <>
            , last <Time at={uses.lastTime} />
          </>
        )}
      </span>
      <Actions
        about={`${what}, for ${whom}`}
        choices={[
          {
            label: 'End',
            kind: 'danger',
            run: () => ask(end.operation, end.input),
            confirm: { question: 'End this leave?', detail },
          },
        ]}
      />
    </li>
  )
}
