import { formatDuration } from '../../base/duration.js'
import { listed } from '../../base/wording.js'
import type { DecisionReceipt, Receipt } from '../../receipts/receipt.js'
import type { LogRow } from './rows.js'

const MOST_TARGETS = 100

export const timeText = (time: number) => new Date(time).toISOString()
const until = (time: number | undefined) => (time === undefined ? '' : ` until ${timeText(time)}`)

/** How a call ended, as far as is known now. */
export const endingOf = ({ status, happened }: Pick<LogRow, 'status' | 'happened'>) =>
  happened === undefined ? status : happened ? 'happened' : 'did-not-happen'

function decisionSummary(receipt: DecisionReceipt, targets: readonly string[]): string {
  const { agent, tool = '(unknown tool)', rule, hold, approvers, share, observed, repeats, flagged } = receipt
  return [
    ...[agent, targets.length > 0 ? `${tool} → ${listed(targets, MOST_TARGETS)}` : tool, rule, hold],
    approvers && `approved by ${approvers.join(', ')}`,
    share && `shared in ${share}`,
    observed && `observed: ${observed.map((match) => `${match.rule} would ${match.verdict}`).join(', ')}`,
    repeats && `not run again, answered from ${repeats}`,
    flagged && `flags ${flagged.join(', ')} to be undone`,
  ]
    .filter(Boolean)
    .join('  ')
}

/** One line that says what a receipt records, after its kind or verdict. */
export function summaryOf(receipt: Receipt, targets: readonly string[] = []): string {
  switch (receipt.kind) {
    case 'decision':
      return decisionSummary(receipt, targets)
    case 'outcome':
      return `${receipt.agent}  ${receipt.tool}  ${receipt.status} (call ${receipt.call})`
    case 'message':
      return `${receipt.from} to ${receipt.agent} in ${receipt.request}`
    case 'token':
      return `${receipt.agent} for ${receipt.principal} in ${receipt.request}, by ${receipt.by}`
    case 'vote': {
      const seat = receipt.onBehalfOf ? ` for ${receipt.onBehalfOf}` : ''
      const share = receipt.shareMs ? `, and shares for ${formatDuration(receipt.shareMs)}` : ''
      return `${receipt.approver} ${receipt.verdict}s ${receipt.hold}${seat}${share}`
    }
    case 'unshare':
      return `${receipt.hold}, by ${receipt.by}`
    case 'hold':
      return `${receipt.hold} is ${receipt.state}${receipt.breach?.length ? `, unanswered by ${receipt.breach.join(', ')}` : ''}`
    case 'reconciliation':
      return `call ${receipt.call} ${receipt.happened ? 'happened' : 'did not happen'}, says ${receipt.by}`
    case 'stop':
    case 'unstop':
      return `${receipt.stop.kind} ${receipt.stop.name}${until(receipt.stop.expiresAt)}, by ${receipt.by}`
    case 'flag':
      return `call ${receipt.call} is ${receipt.as === 'kept' ? 'kept' : 'undone by hand'}, says ${receipt.by}`
    case 'revocation':
      return `the tokens of ${receipt.task} so far, by ${receipt.by}`
    case 'undo':
      return `the files of call ${receipt.call}${receipt.since ? ' and all since' : ''}, by ${receipt.by}`
    case 'renewal':
      return `${receipt.principal} starts a clean request`
    case 'bundle':
      return `${receipt.of} ${receipt.version}, signed by ${receipt.publisher}`
    case 'enrolment':
      return `a browser's key for ${receipt.approver}`
    case 'rotation':
      return `the ${receipt.role} key ${receipt.retired} gives way to ${receipt.key}`
    case 'policy':
      return `${receipt.policy} is in force`
    case 'tools':
      return `pinned as ${receipt.lock.slice(0, 16)}`
    case 'endorsement':
      return `for ${receipt.principal ?? receipt.tenant}${until(receipt.expiresAt)}, by ${receipt.by}`
    case 'delegation':
      return `${receipt.approver} lends authority to ${receipt.to}${until(receipt.expiresAt)}`
    case 'erasure': {
      const count = receipt.erased.reduce((sum, [first, last]) => sum + last - first + 1, 0)
      return `the evidence of ${count} receipts, by ${receipt.by}`
    }
    default:
      return ''
  }
}
