import { isNamedKey } from '../../contracts/resources.js'
import { type CallRecord, mayHaveRun } from '../../history/events.js'
import type { Read } from '../../monitor/door.js'
import type { DecisionReceipt } from '../../receipts/receipt.js'
import type { Found } from '../../store/search/index.js'
import type { SearchQuery } from '../../store/search/search.js'
import { pageOf, wasErasedFrom } from '../search/pages.js'

const MOST_REQUESTS = 100
const MOST_KEYS = 8

export interface Reader extends Pick<CallRecord, 'request' | 'principal' | 'agent' | 'time'> {
  call: number
}

/** What makes another read one of the same document: a resource, or else an address, or else the very same call. */
function waysToRead({ reads, targets, action }: CallRecord): [SearchQuery, (other: CallRecord) => boolean][] {
  const keys = reads.filter(isNamedKey).slice(0, MOST_KEYS)
  if (keys.length > 0) return keys.map((key) => [{ resource: key }, (other) => other.reads.includes(key)])
  const url = targets.find(({ kind }) => kind === 'url')?.value
  const fetches = (other: CallRecord) =>
    other.does.includes('read') && other.targets.some(({ value }) => value === url)
  return [url ? [{ target: url }, fetches] : [{ action }, () => true]]
}

/** The tenant's other requests that read what this call read, each with its last such read, newest first. */
export async function readersOf(read: Read, source: CallRecord, beforeSeq?: number) {
  const readers: Reader[] = []
  let older: number | undefined
  for (const [query, isSame] of waysToRead(source)) {
    const seen = new Set([source.request])
    const isNew = ({ receipt, call, outcome }: Found) =>
      call &&
      mayHaveRun(receipt as DecisionReceipt) &&
      outcome?.status !== 'unsent' &&
      isSame(call) &&
      !seen.has(call.request) &&
      seen.add(call.request)
    const within = { tenant: source.tenant, newestFirst: true, beforeSeq } as const
    const { found, next } = await pageOf(read, { ...query, ...within }, { limit: MOST_REQUESTS }, isNew)
    for (const { seq, request, principal, agent, time } of found.flatMap(({ call }) => call ?? []))
      readers.push({ call: seq, request, principal, agent, time })
    if (next !== undefined) older = Math.max(older ?? 0, next)
  }
  const inPage = readers
    .filter(({ call }) => call >= (older ?? 0))
    .sort((first, second) => first.call - second.call)
  return {
    readers: [...new Map(inPage.map((each) => [each.request, each])).values()].sort(
      (a, b) => b.call - a.call,
    ),
    older,
    hasErasures: await wasErasedFrom(read, { tenant: source.tenant }),
  }
}
