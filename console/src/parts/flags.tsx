import { writeJson } from '../../../src/base/json.js'
import { ask, type OutputOf } from '../api.js'
import { useAnswer } from '../data.js'
import { Link, withQuery } from '../router.js'
import { Actions, type Choice } from './actions.js'
import { Badge } from './states.js'
import { Folded, Text } from './text.js'

const MOST_SHOWN = 50

async function undo(call: number): Promise<void> {
  const { failure } = await ask('flags/undo', { call })
  if (failure) throw new Error(failure)
}

function choicesFor({ call, undo: tool }: OutputOf<'flags/list'>[number]): Choice[] {
  const clear = (label: string, as: 'undone' | 'kept'): Choice => ({
    label,
    run: () => ask('flags/clear', { call, as }),
  })
  return [
    ...(tool ? [{ label: 'Undo', run: () => undo(call) }] : []),
    clear('Done by hand', 'undone'),
    clear('Keep', 'kept'),
  ]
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
                <div className="quiet">
                  <Text>
                    {flag.undo
                      ? `Undoing calls ${flag.undo} in your name.`
                      : 'No tool undoes it. Undo it by hand, or keep it.'}
                  </Text>
                </div>
              </div>
              {flag.mayClear ? (
                <Actions about={`call ${flag.call}`} choices={choicesFor(flag)} />
              ) : (
                <Badge>For another approver</Badge>
              )}
            </li>
          ))}
        </ul>
      </section>
    )
  )
}
