import { type Hold, isOpen, mayDecide, standsUnder } from '../../authority/hold.js'
import { isNamedKey } from '../../contracts/resources.js'
import type { Read } from '../../monitor/door.js'
import type { Found } from '../../store/search/index.js'
import { pageOf } from '../search/pages.js'

const NOT_RUN = {
  rejected: 'Rejected. The call did not run.',
  expired: 'Expired. The call did not run.',
  void: 'Void. The request moved on, so this no longer shows what the call would do.',
  cancelled: 'Cancelled. The call did not run.',
}

const ENDINGS = {
  ok: 'Approved, and the call was made.',
  error: 'Approved, and the call was made, but its tool answered with an error.',
  unsent: 'Approved, but the call never reached its tool. It did not run.',
  unknown: 'Approved and sent, but no answer came. It may or may not have taken effect.',
}

/** Why no approval of this open hold could be used. The monitor finds that out only when the agent comes back. */
function staleness({ ledger, rolling }: Read, hold: Hold): string | undefined {
  if (!isOpen(hold)) return undefined
  if (!standsUnder(hold, ledger.policy.version))
    return 'The policy has changed since this call was held, so it cannot run as shown. If the agent asks again, it is judged anew.'
  if (rolling.hasEnded(hold)) return 'Its request has been ended, so this call can no longer run.'
  return undefined
}

export const isDecidableBy = (read: Read, hold: Hold, approver: string) =>
  !read.votes.ballot(hold, approver, 'approve').problem && !staleness(read, hold)

export const mayClear = ({ ledger, votes }: Read, { rules = [] }: { rules?: string[] }, approver: string) =>
  rules.every((rule) => mayDecide(votes.approver(approver), rule, ledger.policy.rules))

/** As `staleness`, with a look at the call's resources, which is too slow for every hold of a long list. */
export function whyStale(read: Read, hold: Hold): string | undefined {
  const { store, attempts } = read
  const { reads, writes } = attempts.call(hold.receipt).record
  const isRewritten = (key: string) =>
    store.writers(hold.tenant, key, hold.receipt, store.nextSeq()).length > 0
  return (
    staleness(read, hold) ??
    (isOpen(hold) && [...reads, ...writes].filter(isNamedKey).some(isRewritten)
      ? 'Something that this call names has been written since it was held, so it cannot run as shown.'
      : undefined)
  )
}

/** What has become of a hold, in words, with the call that used it. Undefined while it can still be approved. */
export async function fateOf(read: Read, hold: Hold): Promise<{ says: string; call?: number } | undefined> {
  const stale = whyStale(read, hold)
  if (stale) return { says: stale }
  if (hold.state === 'pending') return undefined
  if (hold.state === 'approved') return { says: 'Approved. It runs once, when the agent takes it up.' }
  if (hold.state !== 'used') return { says: NOT_RUN[hold.state] }

  const isUse = ({ receipt }: Found) =>
    receipt.kind === 'decision' && receipt.hold === hold.id && (receipt.verdict === 'permit' || receipt.asked)
  const [use] = (await pageOf(read, { hold: hold.id, afterSeq: hold.receipt - 1 }, { limit: 1 }, isUse)).found
  if (!use) return { says: 'Approved, and the agent has taken it up.' }
  const { receipt, outcome, happened } = use
  const call = receipt.seq
  if (!outcome) return { says: 'The call is under way, and has not answered yet.', call }
  if (happened !== undefined)
    return {
      says: `Approved and sent. No answer came, and it was settled as having ${happened ? 'taken' : 'had no'} effect.`,
      call,
    }
  return { says: ENDINGS[outcome.status], call }
}
