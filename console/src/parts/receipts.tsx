import { listed, roughly } from '../../../src/base/wording.js'
import type { ActivityRow } from '../../../src/server/console/activity.js'
import { Link, withQuery } from '../router.js'
import { Badge, type Tone } from './states.js'
import { Text } from './text.js'
import { Time } from './time.js'

export const VERDICTS = {
  permit: { label: 'Permitted', tone: 'good' },
  hold: { label: 'Held', tone: 'wary' },
  deny: { label: 'Denied', tone: 'bad' },
} as const

const STATUSES = { ok: '', error: 'the tool gave an error', unsent: 'never sent', unknown: 'outcome unknown' }

function describe({ receipt, targets, status }: ActivityRow): {
  label: string
  tone?: Tone
  says: string
  note?: string
} {
  switch (receipt.kind) {
    case 'decision': {
      const observed = receipt.observed?.map(({ rule, verdict }) => `${rule} would ${verdict} it`) ?? []
      const approval = receipt.approvers && `approved by ${listed(receipt.approvers)}`
      return {
        ...VERDICTS[receipt.verdict],
        says: `${receipt.tool ?? 'An unknown tool'}${targets.length > 0 ? ` → ${listed(targets)}` : ''}`,
        note: [
          receipt.rule,
          approval,
          receipt.share && 'under a share',
          ...observed,
          status && STATUSES[status],
        ]
          .filter(Boolean)
          .join(' · '),
      }
    }
    case 'vote':
      return {
        label: 'Vote',
        says: `${receipt.approver} ${receipt.verdict === 'approve' ? 'approved' : 'rejected'} a hold`,
        note: receipt.shareMs ? `and shared for ${roughly(receipt.shareMs)}` : undefined,
      }
    case 'unshare':
      return { label: 'Hold', says: `${receipt.by} ended a share` }
    case 'hold':
      return {
        label: 'Hold',
        says: `A hold is ${receipt.state}`,
        note: receipt.breach && `missed by ${listed(receipt.breach)}`,
      }
    case 'message':
      return {
        label: 'Message',
        says: `From ${receipt.from === 'principal' ? receipt.principal : receipt.from}`,
      }
    case 'token':
      return { label: 'Token', says: `Issued by ${receipt.by}` }
    case 'stop':
    case 'unstop':
      return {
        label: 'Stop',
        says: `${receipt.by} ${receipt.kind === 'stop' ? 'stopped' : 'released'} the ${receipt.stop.kind} ${receipt.stop.name}`,
      }
    case 'reconciliation':
      return {
        label: 'Settled',
        says: `Call ${receipt.call} ${receipt.happened ? 'took' : 'did not take'} effect`,
        note: receipt.by,
      }
    default:
      return {
        label: 'Record',
        says: `A new ${receipt.kind}`,
        note: 'by' in receipt ? receipt.by : undefined,
      }
  }
}

function addressOf({ receipt }: ActivityRow): string | undefined {
  if (receipt.kind === 'decision') return withQuery(`requests/${receipt.request}`, { call: receipt.seq })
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
                <Text>
                  {['agent' in receipt && `${receipt.agent} for ${receipt.principal}`, note]
                    .filter(Boolean)
                    .join(' · ')}
                </Text>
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
