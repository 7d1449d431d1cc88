import { writeJson } from '../../../src/base/json.js'
import { ask } from '../api.js'
import { useAnswer } from '../data.js'
import { Link, withQuery } from '../router.js'
import { Actions } from './actions.js'
import { Badge } from './states.js'
import { Folded, Text } from './text.js'

const MOST_SHOWN = 50

async function undo(call: number): Promise<void> {
  const { failure } = await ask('flags/undo', { call })
  if (failure) throw new Error(failure)
}

/** The steps that led to a refusal and can be taken back: all of them, or one request's. */
export function Flags({ request }: { request?: string }) {
  const { value = [] } = useAnswer('flags/list', {})
  const flags = value.filter((flag) => (request ?? flag.request) === flag.request)
  return (
    flags.length > 0 && (
      <section>
        <h2>Flagged to undo</h2>
        <p className="quiet">
          These steps led to a refusal, and are still in effect.
          {flags.length > MOST_SHOWN && ` These are the newest ${MOST_SHOWN} of ${flags.length}.`}
        </p>
        <ul className="card rows">
          {flags.slice(-MOST_SHOWN).map((flag) => (
            <li key={flag.call}>
              <div className="what">
                <Link to={withQuery(`requests/${flag.request}`, { call: flag.refusal })}>
                  <Text>{flag.tool}</Text>
                </Link>
                <Folded className="mono">{writeJson(flag.args)}</Folded>
                {flag.undo && (
                  <div className="quiet">
                    Undoing calls <Text>{flag.undo}</Text> in your name.
                  </div>
                )}
              </div>
              {flag.undo ? (
                <Actions
                  about={`call ${flag.call}`}
                  choices={[{ label: 'Undo', run: () => undo(flag.call) }]}
                />
              ) : (
                <Badge>Undo it by hand</Badge>
              )}
            </li>
          ))}
        </ul>
      </section>
    )
  )
}
