import { counted, listed, roughly } from '../../../src/base/wording.js'
import type { DecisionReceipt } from '../../../src/receipts/receipt.js'
import type { ActivityRow } from '../../../src/server/console/activity.js'
import type { Tone } from './states.js'

export interface Description {
  label: string
  tone?: Tone
  says: string
  note?: string
}

export const VERDICTS = {
  permit: { label: 'Permitted', tone: 'good' },
  hold: { label: 'Held', tone: 'wary' },
  deny: { label: 'Denied', tone: 'bad' },
} as const
export const REPEAT = { label: 'Repeat', tone: 'plain' } as const

const STATUSES = { ok: '', error: 'the tool gave an error', unsent: 'never sent', unknown: 'outcome unknown' }
const VIA = { prompt: "at the client's prompt", slack: 'in Slack' }
const MOST_NAMED = 3

export const dotted = (...pieces: unknown[]) => pieces.filter(Boolean).join(' · ')

/** The first few of `count` places. */
export const someOf = (places: readonly string[], count = places.length) =>
  listed(
    [...places.slice(0, MOST_NAMED), ...(count > MOST_NAMED ? [`${count - MOST_NAMED} more`] : [])],
    Infinity,
  )

function describeCall(receipt: DecisionReceipt, row: ActivityRow): Description {
  const { tool = 'An unknown tool', verdict, repeats, approvers, observed = [] } = receipt
  if (repeats) return { ...REPEAT, says: `${tool} was not run again`, note: `answered from call #${repeats}` }
  const { targets, resources, unmentioned, amount, status, happened } = row
  const places = targets.length > 0 ? someOf(targets, row.targetCount) : someOf(resources, row.resourceCount)
  const settled =
    happened === undefined ? undefined : `settled: it ${happened ? 'took' : 'did not take'} effect`
  return {
    ...VERDICTS[verdict],
    says: `${tool}${targets.length > 0 ? ' →' : ''} ${places}`.trim(),
    note: dotted(
      amount && `amount ${amount}`,
      receipt.rule,
      receipt.asked && 'put to the person at the client',
      approvers && `approved by ${listed(approvers)}`,
      receipt.share && 'under a share',
      ...observed.map(({ rule, verdict }) => `${rule} would ${verdict} it`),
      unmentioned.length > 0 && `its contract does not mention “${listed(unmentioned)}”`,
      settled ?? (status ? STATUSES[status] : verdict === 'permit' && 'under way'),
      row.isErased && 'erased',
    ),
  }
}

/** A receipt in words. The compiler asks for a case for each new kind. */
export function describe(row: ActivityRow): Description {
  const { receipt, words } = row
  switch (receipt.kind) {
    case 'decision':
      return describeCall(receipt, row)
    case 'outcome':
      return { label: 'Outcome', says: `Call #${receipt.call} ended: ${receipt.status}` }
    case 'vote':
      return {
        label: 'Vote',
        says: `${receipt.approver} ${receipt.verdict === 'approve' ? 'approved' : 'rejected'} a hold`,
        note: dotted(
          receipt.via && VIA[receipt.via],
          receipt.onBehalfOf && `for ${receipt.onBehalfOf}`,
          receipt.shareMs && `and shared for ${roughly(receipt.shareMs)}`,
          words,
        ),
      }
    case 'unshare':
      return { label: 'Leave', says: `${receipt.by} ended a share` }
    case 'endorsement': {
      const isEnd = receipt.expiresAt !== undefined && receipt.expiresAt <= receipt.time
      return {
        label: 'Leave',
        says: `${receipt.by} ${isEnd ? 'ended the endorsement of' : 'endorsed'} ${words ?? 'something'}`,
        note: receipt.principal && `for ${receipt.principal}`,
      }
    }
    case 'delegation':
      return {
        label: 'Leave',
        says:
          receipt.expiresAt > receipt.time
            ? `${receipt.approver} lent their authority to ${receipt.to}`
            : `${receipt.by ?? receipt.approver} ended ${receipt.approver}'s loan to ${receipt.to}`,
      }
    case 'hold':
      return {
        label: 'Hold',
        says: `A hold is ${receipt.state}`,
        note: receipt.breach && `missed by ${listed(receipt.breach)}`,
      }
    case 'flag':
      return {
        label: 'Flag',
        says: `${receipt.by} ${receipt.as === 'kept' ? 'kept' : 'undid by hand'} call #${receipt.call}`,
      }
    case 'undo':
      return {
        label: 'Restored',
        says: `${receipt.by} took back the files of #${receipt.call}${receipt.since ? ' and all since' : ''}`,
      }
    case 'message':
      return {
        label: 'Message',
        says: `From ${receipt.from === 'principal' ? receipt.principal : receipt.from}`,
      }
    case 'token':
      return { label: 'Token', says: `Issued by ${receipt.by}` }
    case 'revocation':
      return { label: 'Token', says: `Revoked by ${receipt.by}` }
    case 'renewal':
      return {
        label: 'Request',
        says: `${receipt.principal} started a clean request`,
        note: `by ${receipt.by}`,
      }
    case 'stop':
    case 'unstop':
      return {
        label: 'Stop',
        says: `${receipt.by} ${receipt.kind === 'stop' ? 'stopped' : 'released'} the ${receipt.stop.kind} ${receipt.stop.name}`,
        note: words,
      }
    case 'reconciliation':
      return {
        label: 'Settled',
        says: `Call #${receipt.call} ${receipt.happened ? 'took' : 'did not take'} effect`,
        note: dotted(receipt.by, receipt.again && 'may be made once more', words),
      }
    case 'policy':
      return { label: 'Policy', says: `Policy ${receipt.policy} is in force` }
    case 'tools':
      return {
        label: 'Tools',
        says: receipt.by ? `${receipt.by} accepted changed tools` : 'Tools were pinned',
      }
    case 'bundle':
      return { label: 'Bundle', says: `${receipt.publisher} published ${receipt.of} ${receipt.version}` }
    case 'erasure': {
      const count = receipt.erased.reduce((sum, [first, last]) => sum + last - first + 1, 0)
      return { label: 'Erasure', says: `${receipt.by} erased the evidence of ${counted(count, 'receipt')}` }
    }
    case 'enrolment':
      return { label: 'Sign-in', says: `${receipt.approver} signed in to the console` }
    case 'rotation':
      return { label: 'Key', says: `${receipt.by} replaced the ${receipt.role} key` }
  }
}
