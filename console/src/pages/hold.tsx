import type { Argument, Fact } from '../../../src/analysis/question/question.js'
import { counted } from '../../../src/base/wording.js'
import type { OutputOf } from '../api.js'
import { both, useAnswer } from '../data.js'
import { Decision } from '../parts/decision.js'
import { Flags } from '../parts/flags.js'
import { Answered, Badge } from '../parts/states.js'
import { Folded, Text } from '../parts/text.js'
import { TimeLeft } from '../parts/time.js'
import { Link, withQuery } from '../router.js'

/** A long list of recipients must not push what they are sent out of view. */
const ORIGINS_IN_VIEW = 4

export function HoldPage({ id }: { id: string }) {
  return (
    <Answered by={both(useAnswer('holds/standing', { hold: id }), useAnswer('holds/outcome', { hold: id }))}>
      {([hold, outcome]) => <Outcome hold={hold} outcome={outcome} />}
    </Answered>
  )
}

function Outcome({
  hold,
  outcome,
}: {
  hold: OutputOf<'holds/standing'>
  outcome: OutputOf<'holds/outcome'>
}) {
  return (
    <article className="outcome">
      <div className="line quiet">
        <Badge tone={hold.fate ? 'plain' : 'wary'}>
          {hold.isStale ? 'can no longer run' : hold.fate ? hold.state : <TimeLeft until={hold.expiresAt} />}
        </Badge>
        {hold.escalated && <Badge tone="bad">Escalated</Badge>}
        <span className="mono">{hold.id}</span>
        <Link to={withQuery(`requests/${hold.request}`, { call: hold.receipt })}>How it came to this</Link>
      </div>
      <h1>
        <Text>{outcome.question}</Text>
      </h1>
      <div className="columns">
        <dl className="card facts">
          {outcome.facts.map((fact) => (
            <FactRow key={fact.heading} {...fact} />
          ))}
        </dl>
        <section className="card action">
          <h2>
            {hold.fate ? 'The call' : 'The call that waits'}{' '}
            <span className="mono">
              <Text>{outcome.action.tool}</Text>
            </span>
          </h2>
          <dl>
            {outcome.action.arguments.map((argument) => (
              <ArgumentRow key={argument.name} {...argument} />
            ))}
          </dl>
        </section>
      </div>
      <ul className="quiet" aria-label="Held because">
        {outcome.reasons.map((reason) => (
          <li key={reason}>
            <Text>{reason}</Text>
          </li>
        ))}
      </ul>
      {hold.state !== 'pending' && <Flags request={hold.request} />}
      <Decision hold={hold} outcome={outcome} />
    </article>
  )
}

function FactRow({ heading, concerns, lines }: Fact) {
  return (
    <div className={concerns ? 'concerns' : undefined}>
      <dt>{heading}</dt>
      {lines.map(({ text, isQuote }) => (
        <dd key={text}>
          <Folded className={isQuote ? 'quote' : ''}>{text}</Folded>
        </dd>
      ))}
    </div>
  )
}

function ArgumentRow({ name, text, origins }: Argument) {
  const rest = origins.slice(ORIGINS_IN_VIEW)
  return (
    <div>
      <dt>
        <Text>{name}</Text>
      </dt>
      <dd>
        <Folded className="code">{text}</Folded>
      </dd>
      {origins.slice(0, ORIGINS_IN_VIEW).map((origin) => (
        <dd key={origin.says}>
          <Origin {...origin} />
        </dd>
      ))}
      {rest.length > 0 && (
        <dd>
          <details className="origin">
            <summary>
              {counted(rest.length, 'more value')}, {rest.filter(({ trusted }) => !trusted).length} not
              trusted
            </summary>
            {rest.map((origin) => (
              <Origin key={origin.says} {...origin} />
            ))}
          </details>
        </dd>
      )}
    </div>
  )
}

function Origin({ trusted, says, passage }: Argument['origins'][number]) {
  return (
    <div className="origin">
      <Badge tone={trusted ? 'good' : 'bad'}>{trusted ? 'Trusted' : 'Not trusted'}</Badge> <Text>{says}</Text>
      {passage && <Folded className="quote untrusted">{passage}</Folded>}
    </div>
  )
}
