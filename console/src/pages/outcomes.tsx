import { writeJson } from '../../../src/base/json.js'
import { ask } from '../api.js'
import { LIVE_MS, useAnswer } from '../data.js'
import { Actions, Answered, Empty, Heading } from '../parts/states.js'
import { Folded, Text } from '../parts/text.js'
import { Time } from '../parts/time.js'
import { Link, withQuery } from '../router.js'

const MOST_SHOWN = 50

export function OutcomesPage() {
  const unknown = useAnswer('outcomes/unknown', {}, LIVE_MS)
  return (
    <>
      <Heading title="Unknown outcomes">
        These calls were sent, and no answer came. Check with the service itself: until you say what happened,
        the same call is denied.
      </Heading>
      <Answered by={unknown}>
        {(calls) =>
          calls.length === 0 ? (
            <Empty title="Every outcome is known">
              A time-out or a crash in the middle of an effect would put it here.
            </Empty>
          ) : (
            <ul className="card rows">
              {calls.slice(0, MOST_SHOWN).map(({ call, tool, args, agent, principal, request, time }) => (
                <li key={call}>
                  <div className="what">
                    <Link to={withQuery(`requests/${request}`, { call })}>
                      <Text>{tool}</Text>
                    </Link>
                    <Folded className="mono">{writeJson(args)}</Folded>
                    <div className="quiet">
                      <Text>{`${agent} for ${principal}`}</Text> · <Time at={time} />
                    </div>
                  </div>
                  <Actions
                    about={`call ${call}`}
                    choices={[true, false].map((happened) => ({
                      label: happened ? 'It happened' : 'It did not happen',
                      run: () => ask('outcomes/reconcile', { call, happened }),
                    }))}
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
