import { counted, listed } from '../../../src/base/wording.js'
import { ask } from '../api.js'
import { both, useAnswer } from '../data.js'
import { Actions, type Choice } from '../parts/actions.js'
import { Answered, Badge, Empty, Heading } from '../parts/states.js'
import { StopNote, waysToRelease } from '../parts/stops.js'
import { Text } from '../parts/text.js'
import { Link, withQuery } from '../router.js'

const MOST_SHOWN = 100

function waysToStop(name: string): Choice[] {
  const stop = (reason: string, period?: string) =>
    ask('stops/add', { kind: 'agent', name, reason, for: period })
  return [
    { label: 'Stop for an hour', run: () => stop('a person paused it.', '1h') },
    { label: 'Quarantine', kind: 'danger', run: () => stop('a person quarantined it.') },
  ]
}

export function AgentsPage() {
  const answers = both(useAnswer('agents/list', {}), useAnswer('stops/list', {}))
  const others =
    answers.value?.[1].filter(({ kind }) => kind !== 'agent').sort((a, b) => b.receipt - a.receipt) ?? []
  return (
    <>
      <Heading title="Agents">
        Stopping an agent cancels its calls and holds at once, with all that it delegated. A quarantine lasts
        until someone releases it.
      </Heading>
      <Answered by={answers}>
        {([all, stops]) =>
          all.length === 0 ? (
            <Empty title="The policy has no agents">
              Name one under <code>agents</code>, with the tools that it may use.
            </Empty>
          ) : (
            <ul className="card rows">
              {all.map(({ name, tools }) => {
                const own = stops.filter((each) => each.kind === 'agent' && each.name === name)
                const stop = own.find(({ expiresAt }) => !expiresAt) ?? own[0]
                return (
                  <li key={name}>
                    <div className="what">
                      <div className="line">
                        <Link to={withQuery('activity', { agent: name })}>
                          <Text>{name}</Text>
                        </Link>
                        <Badge tone={stop ? 'bad' : 'good'}>
                          {stop ? (stop.expiresAt ? 'Stopped' : 'Quarantined') : 'May act'}
                        </Badge>
                      </div>
                      {own.map((each) => (
                        <StopNote key={each.receipt} {...each} />
                      ))}
                      <div className="quiet">
                        <Text>{`${counted(tools.length, 'tool')}: ${listed(tools)}`}</Text>
                      </div>
                    </div>
                    <Actions about={name} choices={stop ? waysToRelease(own) : waysToStop(name)} />
                  </li>
                )
              })}
            </ul>
          )
        }
      </Answered>
      {others.length > 0 && (
        <section>
          <h2>
            Other stops{others.length > MOST_SHOWN && ` (the newest ${MOST_SHOWN} of ${others.length})`}
          </h2>
          <ul className="card rows">
            {others.slice(0, MOST_SHOWN).map((stop) => (
              <li key={stop.receipt}>
                <div className="what">
                  <Text>{`The ${stop.kind} ${stop.name}`}</Text>
                  <StopNote {...stop} />
                </div>
                <Actions about={stop.name} choices={waysToRelease([stop])} />
              </li>
            ))}
          </ul>
        </section>
      )}
    </>
  )
}
