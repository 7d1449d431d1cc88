import { writeJson } from '../../../src/base/json.js'
import { ask, type OutputOf } from '../api.js'
import { useAnswer } from '../data.js'
import { Actions, type Choice } from '../parts/actions.js'
import { Answered, Empty, Heading } from '../parts/states.js'
import { Folded, Text } from '../parts/text.js'
import { Time } from '../parts/time.js'
import { Link, withQuery } from '../router.js'

type Unknown = OutputOf<'outcomes/unknown'>[number]

const MOST_SHOWN = 50

export function OutcomesPage() {
  return (
    <>
      <Heading title="Unknown outcomes">
        These calls were sent, and no answer came. Check with the service itself: until you say what happened,
        the same call is denied.
      </Heading>
      <Answered by={useAnswer('outcomes/unknown', {})}>
        {(calls) =>
          calls.length === 0 ? (
            <Empty title="Every outcome is known">
              A time-out or a crash in the middle of an effect would put it here.
            </Empty>
          ) : (
            <ul className="card rows">
              {calls.slice(0, MOST_SHOWN).map((unknown) => (
                <li key={unknown.call}>
                  <Call {...unknown} />
                  <Actions
                    about={`call ${unknown.call}`}
                    choices={[true, false].map((happened) => settling(unknown, happened))}
                  />
                </li>
              ))}
              {calls.length > MOST_SHOWN && (
                <li className="quiet">{calls.length - MOST_SHOWN} more follow these.</li>
              )}
            </ul>
          )
        }
      </Answered>
    </>
  )
}

function Call({ call, tool, args, agent, principal, request, time }: Unknown) {
  return (
    <div className="what">
      <Link to={withQuery(`requests/${request}`, { call })}>
        <Text>{tool}</Text>
      </Link>
      <Folded className="mono">{writeJson(args)}</Folded>
      <div className="quiet">
        <Text>{`#${call} · ${agent} for ${principal}`}</Text> · <Time at={time} />
      </div>
    </div>
  )
}

function settling(unknown: Unknown, happened: boolean): Choice {
  const { call } = unknown
  return {
    label: happened ? 'It happened' : 'It did not happen',
    run: (reason) => ask('outcomes/reconcile', { call, happened, reason }),
    confirm: {
      question: `Record that call ${call} ${happened ? 'took' : 'did not take'} effect?`,
      reason: 'How you know (optional, kept in the log)',
      detail: (
        <>
          <p>
            {happened
              ? 'A retry will not run it again.'
              : 'A retry will run it. If it did happen, it will happen twice.'}{' '}
            This answer cannot be changed.
          </p>
          <Call {...unknown} />
        </>
      ),
    },
  }
}
