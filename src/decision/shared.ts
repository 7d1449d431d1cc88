import { SHARED_RULE } from '../authority/share.js'
import { keysOverlap } from '../contracts/resources.js'
import { Call } from '../history/call.js'
import type { History } from '../history/history.js'
import type { Match } from './matches.js'

/** An approver's leave for what was read before a hold to go where this call goes. */
export interface Share {
  hold: string
  /** The receipt of that hold. */
  shownAt: number
}

/** The answer for a finished read never changes, and each later send would ask the archive for it again. */
const settled = new WeakMap<Call, number>()

/** Every match of the rule whose earlier call ended before this receipt is shared. */
export function sharedBefore({ name, verdict, flow }: Match['rule'], share: Share | undefined): number {
  const readComesFirst = flow.some(([first]) => first === 'read')
  return share && name === SHARED_RULE && verdict !== 'forbid' && readComesFirst ? share.shownAt : 0
}

export function wasShared({ rule, steps: { read } }: Match, pending: Call, history: History, share: Share) {
  if (rule.verdict === 'forbid' || rule.name !== SHARED_RULE || !(read instanceof Call)) return false
  // A read that was under way at the hold can return what came later.
  if (read.outcome && read.outcome.seq < share.shownAt) return true
  const since = settled.get(read) ?? knownSince(read, read.outcome?.seq ?? pending.id, history)
  if (read.outcome) settled.set(read, since)
  return since < share.shownAt
}

/**
 * Since when its context has had the labelled data that the read brings. Every file that a request writes takes
 * its labels, so without this a share would end at the next edit.
 */
function knownSince(read: Call, untilSeq: number, history: History): number {
  const { tenant, request, context, action, reads, onlyInherits } = read.record
  if (!onlyInherits) return Infinity
  const { readers, moves } = history.request(request).inletsOf(context)
  const isRead = (key: string) => reads.some((each) => keysOverlap(each, key))
  const lastMove = moves.findLast((move) => move.seq <= untilSeq && move.writes.some(isRead))
  const lastUnseenWrite = reads
    .flatMap((key) => history.archive.writers(tenant, key, 0, untilSeq))
    .reduce((last, { seq, context: by }) => (by === context ? last : Math.max(last, seq)), lastMove?.seq ?? 0)
  if (lastUnseenWrite === 0) return 0

  // Any other call can show more of it: a listing counts as a read, and an edit answers with the lines around it.
  const first = readers.find(
    (each) => each.seq > lastUnseenWrite && each.action === action && each.reads.join() === reads.join(),
  )
  return first?.outcomeSeq ?? Infinity
}
