import { SHARED_RULE } from '../authority/share.js'
import { Call } from '../history/call.js'
import type { History } from '../history/history.js'
import type { Match } from './matches.js'

/** An approver's leave for what was read before a hold to go where this call goes. */
export interface Share {
  hold: string
  /** The receipt of that hold. */
  shownAt: number
}

export function wasShared({ rule, steps: { read } }: Match, pending: Call, history: History, share: Share) {
  if (rule.verdict === 'forbid' || rule.name !== SHARED_RULE || !read) return false
  return (
    read.changedAt < share.shownAt ||
    (read instanceof Call && bringsNothingNew(read, pending, history, share))
  )
}

/**
 * Every file that a request writes takes its labels, so without this a share would end at the next edit.
 * The call's marks must come from its context's own writes, or from others' that it had read before the hold.
 */
function bringsNothingNew(read: Call, pending: Call, history: History, { shownAt }: Share): boolean {
  const { tenant, request, context, action, reads, onlyInherits } = read.record
  if (!onlyInherits) return false
  const lastOfOthers = reads
    .flatMap((key) => history.archive.writers(tenant, key, 0, read.outcome?.seq ?? pending.id))
    .reduce((last, writer) => (writer.context === context ? last : Math.max(last, writer.seq)), 0)
  if (lastOfOthers === 0) return true

  // Another search under the same key can find more. An edit in place cannot.
  const isEdit = read.reads.length > 0 && read.reads.every((key) => read.writes.includes(key))
  const hadRead = ({ id, record }: Call) =>
    id > lastOfOthers &&
    id < shownAt &&
    (isEdit || record.action === action) &&
    record.reads.join() === reads.join()
  return history.request(request).context(context).readers.some(hadRead)
}
