import { useAnswer } from '../data.js'
import { dotted, someOf } from '../parts/describe.js'
import { Flags } from '../parts/flags.js'
import { Answered, Badge, Empty, Heading } from '../parts/states.js'
import { Text } from '../parts/text.js'
import { TimeLeft } from '../parts/time.js'
import { Link, useAddress, withQuery } from '../router.js'

export function InboxPage() {
  const skip = Number(useAddress().query.get('skip'))
  const inbox = useAnswer('holds/inbox', { skip })
  return (
    <>
      <Heading title="Approvals">
        Calls that have not run, and wait for a person. Yours come first, by their deadlines.
      </Heading>
      <Answered by={inbox}>
        {({ holds, later }) => (
          <>
            {holds.length === 0 && (
              <Empty title="Nothing waits for you">
                A call appears here the moment that a rule holds it.{' '}
                <Link to="activity">See what agents are doing</Link>.
              </Empty>
            )}
            <ul className="inbox">
              {holds.map((hold) => (
                <li key={hold.id}>
                  <Link className="card" to={`holds/${hold.id}`}>
                    <span className="question">
                      <Text>{hold.question}</Text>
                    </span>
                    <span className="aim">
                      <Text>
                        {dotted(
                          someOf(hold.aim.targets, hold.aim.targetCount),
                          hold.aim.amount && `amount ${hold.aim.amount}`,
                        )}
                      </Text>{' '}
                      <span className="quiet">
                        <Text>{hold.aim.excerpt}</Text>
                      </span>
                    </span>
                    <span className="line quiet">
                      <Badge tone="wary">
                        <TimeLeft until={hold.expiresAt} />
                      </Badge>
                      {hold.escalated && <Badge tone="bad">Escalated</Badge>}
                      {hold.problem && (
                        <Badge>{hold.isStale ? 'Can no longer run' : 'For another approver'}</Badge>
                      )}
                      <Text>{`${hold.agent} for ${hold.principal} · ${hold.tool} · ${hold.rules.join(', ')}`}</Text>
                    </span>
                  </Link>
                </li>
              ))}
            </ul>
            <div className="pager">
              {skip > 0 && <Link to="">← Most urgent</Link>}
              {later > 0 && <Link to={withQuery('', { skip: skip + holds.length })}>{later} more →</Link>}
            </div>
          </>
        )}
      </Answered>
      <Flags />
    </>
  )
}
