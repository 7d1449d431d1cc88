import { labelOf } from '../contracts/marks.js'
import { placeOf } from '../contracts/place-of.js'
import type { Call } from '../history/call.js'
import type { CallRecord } from '../history/events.js'
import type { Policy } from '../policy/program/compile.js'
import { type Hold, rulesOf } from './hold.js'

// With a vote, an approver can share what the request had read before the hold with the held call's recipients,
// for a period. Later calls to them are then not held for having read it.

/** The one rule whose matches a share lifts. */
export const SHARED_RULE = 'disclosure'
export const MAX_SHARE_MS = 86_400_000

/** Which labelled data a call puts before whom. */
export interface Exposure {
  places: string[]
  marks: readonly string[]
  /** Whether anyone at all may see what goes to these places. */
  public: boolean
}

/** Undefined unless each recipient can be named, and there is one. */
function exposureOf(record: CallRecord): Exposure | undefined {
  const places = record.targets.filter(({ kind }) => kind !== 'path').map((target) => placeOf(target))
  // What a call runs can reach more than its targets.
  if (record.does.includes('execute') || record.veiled) return undefined
  if (places.length === 0 || !places.every((place) => place !== undefined)) return undefined
  return { places: [...new Set(places)], marks: record.exposes, public: record.public ?? false }
}

/** What a share of this hold would allow, or why it can have none. */
export function shareOffered(hold: Hold, held: CallRecord, { labels, version }: Policy): Exposure | string {
  if (hold.policy !== version) return `Hold ${hold.id} is from an earlier policy.`
  if (!rulesOf(hold).includes(SHARED_RULE)) return `Hold ${hold.id} is not for ${SHARED_RULE}.`
  if (hold.quorum > 1) return `Hold ${hold.id} takes ${hold.quorum} approvals, and so does each call like it.`
  if (held.exposes.some((mark) => labels.get(labelOf(mark))?.secret ?? true))
    return 'The request has read a secret.'
  return exposureOf(held) ?? `Hold ${hold.id} does not name all that its call can reach.`
}

/** Whether the hold's share stands for this call. Whether all that it carries was read in time is `decide`'s to say. */
export function shareCovers(hold: Hold, held: CallRecord, call: Call, policy: Policy): boolean {
  const { record, evidence } = call
  if (record.time >= (hold.sharedUntil ?? 0) || record.context !== hold.context) return false
  if (call.kept || evidence.copies !== undefined) return false
  const shared = shareOffered(hold, held, policy)
  const wanted = exposureOf(record)
  if (typeof shared === 'string' || !wanted || (wanted.public && !shared.public)) return false
  return (
    wanted.places.every((place) => shared.places.includes(place)) &&
    wanted.marks.every((mark) => shared.marks.includes(mark))
  )
}
