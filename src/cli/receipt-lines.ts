import { InvalidArgumentError } from 'commander'
import { formatDuration, parseDuration } from '../base/duration.js'
import type { DecisionReceipt, Receipt } from '../receipts/receipt.js'
import { type Line, styled, VERDICT_STYLES } from './output.js'

const KIND_COLUMNS = 8

const timeText = (time: number) => new Date(time).toISOString()
const until = (time: number | undefined) => (time === undefined ? '' : ` until ${timeText(time)}`)

/** A moment, as an option: a duration ago, or an ISO 8601 date or time. */
export function moment(text: string): number {
  const agoMs = parseDuration(text)
  const time =
    agoMs === undefined ? /^\d{4}-\d\d-\d\d(T|$)/.test(text) && Date.parse(text) : Date.now() - agoMs
  if (time === false || Number.isNaN(time))
    throw new InvalidArgumentError('Write how long ago, such as 12h, or a time such as 2030-01-07T09:00Z.')
  return time
}

export const stampOf = (seq: number, time: number) => `${String(seq).padStart(6)}  ${timeText(time)}  `

export function lineOf(receipt: Receipt): Line {
  const label =
    receipt.kind === 'decision'
      ? styled(VERDICT_STYLES[receipt.verdict], receipt.verdict.padEnd(KIND_COLUMNS))
      : styled('dim', `${receipt.kind} `.padEnd(KIND_COLUMNS))
  return [stampOf(receipt.seq, receipt.time), label, summaryOf(receipt)]
}

function decisionSummary(receipt: DecisionReceipt): string {
  const { agent, tool = '(unknown tool)', rule, hold, approvers, share, observed, repeats, flagged } = receipt
  return [
    ...[agent, tool, rule, hold],
    approvers && `approved by ${approvers.join(', ')}`,
    share && `shared in ${share}`,
    observed && `observed: ${observed.map((match) => `${match.rule} would ${match.verdict}`).join(', ')}`,
    repeats && `answered from ${repeats}`,
    flagged && `flags ${flagged.join(', ')} to be undone`,
  ]
    .filter(Boolean)
    .join('  ')
}

function summaryOf(receipt: Receipt): string {
  switch (receipt.kind) {
    case 'decision':
      return decisionSummary(receipt)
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
    case 'revocation':
      return `the tokens of ${receipt.task} so far, by ${receipt.by}`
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
