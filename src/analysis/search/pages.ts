import type { Read } from '../../monitor/door.js'
import { DEFAULT_TENANT } from '../../policy/policy.js'
import type { Receipt } from '../../receipts/receipt.js'
import type { Found } from '../../store/search/index.js'
import { type SearchQuery, search } from '../../store/search/search.js'

/** A search that has found too little by then answers with what it has, and says where to go on. */
const PATIENCE_MS = 2000

/** Up to `limit` matches. `next` is set when there may be more, and is the `seq` to go on from. */
export async function pageOf(
  { store }: Read,
  query: SearchQuery,
  { limit, patienceMs = PATIENCE_MS }: { limit: number; patienceMs?: number },
  isWanted: (found: Found) => unknown = () => true,
): Promise<{ found: Found[]; next?: number }> {
  const deadline = performance.now() + patienceMs
  const found: Found[] = []
  for await (const step of search(store.searchIndex, query)) {
    found.push(...step.found.filter(isWanted))
    if (found.length >= limit) return { found: found.slice(0, limit), next: found[limit - 1]?.receipt.seq }
    if (performance.now() > deadline) return { found, next: step.reachedSeq }
  }
  return { found }
}

/** Whether a search by target or resource may miss calls, in which case an empty answer is no all-clear. */
export async function wasErasedFrom(read: Read, { tenant, sinceTime }: SearchQuery): Promise<boolean> {
  const erasures = { kind: 'erasure', tenant, orNoTenant: true, sinceTime, newestFirst: true } as const
  return (await pageOf(read, erasures, { limit: 1 })).found.length > 0
}

/** Whether a tenant's people may see the receipt. With no tenant, it is the operator who asks. */
export function isShownTo({ ledger }: Read, tenant: string | undefined, receipt: Receipt): boolean {
  if (tenant === undefined) return true
  if ('tenant' in receipt && receipt.tenant !== undefined) return receipt.tenant === tenant
  if (receipt.kind === 'delegation')
    return (ledger.policy.approvers.get(receipt.approver)?.tenant ?? DEFAULT_TENANT) === tenant
  // The deployment's own records are its own tenant's. A stop of an agent, a tool or an effect binds every tenant.
  return tenant === DEFAULT_TENANT || ('stop' in receipt && !['request', 'token'].includes(receipt.stop.kind))
}
