import type { ActivityRow } from '../../../src/server/console/activity.js'
import { Link, withQuery } from '../router.js'
import { describe, dotted } from './describe.js'
import { Badge } from './states.js'
import { Text } from './text.js'
import { Time } from './time.js'

function addressOf({ receipt }: ActivityRow): string | undefined {
  if (receipt.kind === 'decision') return withQuery(`requests/${receipt.request}`, { call: receipt.seq })
  if (receipt.kind === 'policy') return withQuery('policy', { receipt: receipt.seq })
  if ('hold' in receipt) return `holds/${receipt.hold}`
  return 'request' in receipt && receipt.request ? `requests/${receipt.request}` : undefined
}

/** Rows of the log. Those in `marked` lie on the path in view. */
export function Receipts({
  rows,
  marked = [],
}: {
  rows: readonly ActivityRow[]
  marked?: readonly number[]
}) {
  return (
    <ol className="card receipts">
      {rows.map((row) => {
        const { receipt } = row
        const { label, tone, says, note } = describe(row)
        const address = addressOf(row)
        const text = <Text>{says}</Text>
        return (
          <li key={receipt.seq} className={marked.includes(receipt.seq) ? 'marked' : undefined}>
            <Badge tone={tone}>{label}</Badge>
            <div className="what">
              {address ? <Link to={address}>{text}</Link> : text}
              <div className="quiet">
                <Text>{dotted('agent' in receipt && `${receipt.agent} for ${receipt.principal}`, note)}</Text>
              </div>
            </div>
            <span className="quiet when">
              <Time at={receipt.time} /> <span>#{receipt.seq}</span>
            </span>
          </li>
        )
      })}
    </ol>
  )
}

/** Links to the neighbouring pages of a list whose address holds `before`. */
export function Pager({ path, query, older }: { path: string; query: URLSearchParams; older?: number }) {
  const at = (before?: number) => withQuery(path, { ...Object.fromEntries(query), before })
  return (
    <div className="pager">
      {query.has('before') && <Link to={at()}>← Newest</Link>}
      {older && <Link to={at(older)}>Older →</Link>}
    </div>
  )
}
