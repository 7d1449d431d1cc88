import { useAnswer } from '../data.js'
import { Answered, Badge, Heading } from '../parts/states.js'
import { Differences, Folded, Text } from '../parts/text.js'
import { Time } from '../parts/time.js'
import { Link, useAddress, withQuery } from '../router.js'

export function PolicyPage() {
  const wanted = Number(useAddress().query.get('receipt'))
  const list = useAnswer('policies/list', {})
  return (
    <>
      <Heading title="Policy">
        Every decision names the version that made it. To change it, edit the file and run{' '}
        <code>interlock reload</code>.
      </Heading>
      <Answered by={list}>
        {(versions) => {
          const shown = wanted || (versions[0]?.receipt ?? 0)
          return (
            <>
              <ol className="card rows">
                {versions.map(({ receipt, version, time }, index) => (
                  <li key={receipt} className={receipt === shown ? 'marked' : undefined}>
                    <div className="what line">
                      <Link
                        className="mono"
                        to={withQuery('policy', { receipt })}
                        aria-current={receipt === shown}
                      >
                        {version}
                      </Link>
                      {index === 0 && <Badge tone="good">In force</Badge>}
                    </div>
                    <span className="quiet">
                      <Time at={time} />
                    </span>
                  </li>
                ))}
              </ol>
              <Files receipt={shown} since={versions.find(({ receipt }) => receipt < shown)?.receipt} />
            </>
          )
        }}
      </Answered>
    </>
  )
}

function Files(version: { receipt: number; since?: number }) {
  return (
    <Answered by={useAnswer('policies/show', version)}>
      {(files) =>
        files.map(({ name, text, changes }) => (
          <section key={name} className="card padded">
            <h2 className="line">
              <Text>{name}</Text> {changes.length > 0 && <Badge tone="wary">changed in this version</Badge>}
            </h2>
            {changes.length > 0 && <Differences lines={changes} />}
            <Folded className="code">{text}</Folded>
          </section>
        ))
      }
    </Answered>
  )
}
