import { writeJson } from '../../../src/base/json.js'
import { counted } from '../../../src/base/wording.js'
import { ask, type OutputOf } from '../api.js'
import { useAnswer } from '../data.js'
import { Actions } from '../parts/actions.js'
import { Flags } from '../parts/flags.js'
import { PathGraph } from '../parts/path-graph.js'
import { Pager, Receipts, VERDICTS } from '../parts/receipts.js'
import { Answered, Badge, Empty, Heading } from '../parts/states.js'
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
      {({ principal, openedAt, events, call }) => (
        <>
          <div className="line spread">
            <Heading title={<Text>{`A request by ${principal}`}</Text>}>
              <span className="mono">{id}</span> · opened <Time at={openedAt} /> · {counted(events, 'event')}
            </Heading>
            <StopControl name={id} />
          </div>
          <div className="columns">
            <section>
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
  const { value: stops } = useAnswer('stops/list', {})
  const request = { kind: 'request', name } as const
  const choice = stops?.some((stop) => stop.kind === 'request' && stop.name === name)
    ? { label: 'Release', run: () => ask('stops/remove', request) }
    : {
        label: 'Stop',
        kind: 'danger' as const,
        run: () => ask('stops/add', { ...request, reason: 'a person stopped it.' }),
      }
  return stops && <Actions about="this request" choices={[choice]} />
}

function CallPath({
  verdict,
  tool,
  args,
  rule,
  reason,
  hold,
  carried,
  nodes,
}: NonNullable<OutputOf<'requests/show'>['call']>) {
  return (
    <section className="card padded">
      <p>
        <Badge tone={VERDICTS[verdict].tone}>{VERDICTS[verdict].label}</Badge>{' '}
        <Text>{reason ? `${reason} (${rule})` : (tool ?? '')}</Text>{' '}
        {hold && <Link to={`holds/${hold}`}>See the hold</Link>}
      </p>
      <PathGraph nodes={nodes} carried={carried} isOffending={verdict !== 'permit'} />
      <Folded className="code">{args ? writeJson(args) : 'Its arguments were erased.'}</Folded>
    </section>
  )
}
