import type { KnownBlock } from '@slack/web-api'
import { questionOf } from '../../../analysis/question/wording.js'
import { type Hold, type HoldState, rulesOf } from '../../../authority/hold.js'
import { printable } from '../../../base/printable.js'
import { listed } from '../../../base/wording.js'
import type { Door, Read } from '../../../monitor/door.js'
import { whyAddressIsNotEnough } from '../../../policy/approvers.js'
import { escapedForSlack } from '../notice.js'
import { detailsOf } from './details.js'

/** Slack refuses a section of more than 3,000 characters. */
const MAX_LINE_CHARS = 500

const ENDINGS: Record<Exclude<HoldState, 'pending' | 'rejected'>, string> = {
  approved: 'It runs when the agent asks again.',
  used: 'The call was let through.',
  expired: 'It has expired, and the call did not run.',
  void: 'It no longer stands, because things have changed since.',
  cancelled: 'It was cancelled, and the call did not run.',
}

/** Where the hold stands for this approver. Undefined while it waits for their click. */
export function statusFor(read: Read, hold: Hold, approver: string): string | undefined {
  if (hold.state === 'rejected') return `Rejected by ${hold.votes.at(-1)?.approver}.`
  const approvers = hold.votes.map((vote) => vote.approver)
  const approved = approvers.length > 0 ? `Approved by ${listed(approvers, Infinity)}. ` : ''
  if (hold.state !== 'pending') return approved + ENDINGS[hold.state]
  if (read.votes.approver(approver).key) return `${approved}Your votes are signed, so decide it in Interlock.`
  const doubt = whyAddressIsNotEnough(read.ledger.policy.approvers, read.votes.approver(approver))
  if (doubt) return `${approved}${doubt} Decide it in Interlock.`
  const { problem } = read.votes.ballot(hold, approver, 'approve')
  return problem && approved + problem
}

/** Each line is a block of plain text, so nothing that an agent wrote can be a link, a mention or another line. */
function line(text: string): KnownBlock {
  const short = text.length > MAX_LINE_CHARS ? `${text.slice(0, MAX_LINE_CHARS)}… (cut)` : text
  return {
    type: 'section',
    text: { type: 'plain_text', text: escapedForSlack(printable(short)).slice(0, 3000), emoji: false },
  }
}

const button = (verdict: string, text: string, style: 'primary' | 'danger', { id }: Hold) =>
  ({ type: 'button', action_id: verdict, value: id, style, text: { type: 'plain_text', text } }) as const

/** A settled hold's message drops the call's values, so that they do not stay in Slack. */
export async function messageFor(
  door: Pick<Door, 'read' | 'mayRepeat'>,
  hold: Hold,
  status: string | undefined,
) {
  const { read } = door
  const question = questionOf(read, hold)
  const says = rulesOf(hold).map(
    (name) => read.ledger.policy.rules.find((rule) => rule.name === name)?.says ?? name,
  )
  const details = hold.state === 'pending' ? [...(await detailsOf(door, hold)), says.join(' ')] : []
  const buttons = [
    button('approve', 'Approve once', 'primary', hold),
    button('reject', 'Reject', 'danger', hold),
  ]
  const link = `<${escapedForSlack(read.linkToHold?.(hold.id) ?? '')}|See all of it in Interlock>`
  const blocks: KnownBlock[] = [
    ...[question, `${hold.agent} calls ${hold.tool}.`, ...details].map(line),
    status === undefined ? { type: 'actions', elements: buttons } : line(status),
    { type: 'context', elements: [{ type: 'mrkdwn', text: link }] },
  ]
  return { text: escapedForSlack(printable(question)), blocks }
}
