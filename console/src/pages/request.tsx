import { writeJson } from '../../../src/base/json.js'
import { ask, type OutputOf } from '../api.js'
import { useAnswer } from '../data.js'
import { Actions } from '../parts/actions.js'
import { Causes, Readers } from '../parts/causes.js'
import { REPEAT, VERDICTS } from '../parts/describe.js'
import { Flags } from '../parts/flags.js'
import { PathGraph } from '../parts/path-graph.js'
import { Pager, Receipts } from '../parts/receipts.js'
import { Answered, Badge, Empty, Heading } from '../parts/states.js'
import { StopNote, waysToRelease } from '../parts/stops.js'
import { Folded, Text } from '../parts/text.js'
import { Time } from '../parts/time.js'
import { Link, useAddress } from '../router.js'

export function RequestPage({ id }: { id: string }) {
  const { query } = useAddress()
  const before = query.get('before') ?? undefined
  const overview = useAnswer('requests/show', { request: id, call: query.get('call') ?? undefined })
  const timeline = useAnswer('activity/list', { request: id, beforeSeq: before })
  return (
    <Answered by={overview}>
      {({ principal, openedAt, call }) => (
        <>
          <div className="line spread">
            <Heading title={<Text>{`A request by ${principal}`}</Text>}>
              <span className="mono">{id}</span> · opened <Time at={openedAt} />
            </Heading>
            <StopControl name={id} />
          </div>
          <div className="columns">
            <section>
              {call?.causes && <Causes causes={call.causes} isPartial={call.partial} />}
              <h2>Provenance</h2>
              {call ? (
                <CallPath {...call} />
              ) : (
                <Empty title="Nothing was refused">Pick a call in the timeline to see what reached it.</Empty>
              )}
              <Flags request={id} />
            </section>
            <section>
              <h2>Timeline, newest first</h2>
              <Answered by={timeline}>
                {({ rows, older }) => (
                  <>
                    <Receipts rows={rows} marked={call?.nodes.map(({ seq }) => seq)} />
                    <Pager path={`requests/${id}`} query={query} older={older} />
                  </>
                )}
              </Answered>
            </section>
          </div>
        </>
      )}
    </Answered>
  )
}

function StopControl({ name }: { name: string }) {
  const stop = () => ask('stops/add', { kind: 'request', name, reason: 'a person stopped it.' })
  return (
    <Answered by={useAnswer('stops/list', {})}>
      {(stops) => {
        const own = stops.filter((each) => each.kind === 'request' && each.name === name)
        return (
          <div className="line">
            {own.map((each) => (
              <StopNote key={each.receipt} {...each} />
            ))}
            <Actions
              about="this request"
              choices={own.length > 0 ? waysToRelease(own) : [{ label: 'Stop', kind: 'danger', run: stop }]}
            />
          </div>
        )
      }}
    </Answered>
  )
}

function CallPath({
  verdict,
  tool,
  args,
  rule,
  reason,
  seq,
  hold,
  repeats,
  isRead,
  carried,
  nodes,
}: NonNullable<OutputOf<'requests/show'>['call']>) {
  const { tone, label } = repeats ? REPEAT : VERDICTS[verdict]
  return (
    <section className="card padded">
      <p>
        <Badge tone={tone}>{label}</Badge> <Text>{reason ? `${reason} (${rule})` : (tool ?? '')}</Text>{' '}
        {repeats && `was not run again. It was answered from call #${repeats}.`}
        {hold && <Link to={`holds/${hold}`}>See the hold</Link>}
      </p>
      <PathGraph nodes={nodes} carried={carried} isOffending={verdict !== 'permit'} />
      <Folded className="code">{args ? writeJson(args) : 'Its arguments were erased.'}</Folded>
      {isRead && <Readers key={seq} call={seq} />}
    </section>
  )
}
