import { type Hold, policyOf } from '../authority/hold.js'
import { canonicalJson } from '../base/json.js'
import type { Parts } from '../monitor/parts.js'
import type { PolicySources } from '../policy/policy.js'
import { whoOf } from '../receipts/receipt.js'

/** All of a policy but the packs that come with Interlock. The main file's name depends on the working folder. */
function ownPartOf({ files, folder, home }: PolicySources): string {
  const texts = Object.entries(files).flatMap(([name, text]) => (name.startsWith('pack:') ? [] : text))
  return canonicalJson([folder, home, texts.sort()])
}

function sourcesUnder({ store }: Parts, hold: Hold): PolicySources | undefined {
  const [recorded] = store.receipts({ kind: 'policy', beforeSeq: hold.receipt, newestFirst: true, limit: 1 })
  const text = recorded && JSON.parse(recorded.text).policy === hold.policy && store.evidence(recorded.seq)
  return text ? JSON.parse(text) : undefined
}

/**
 * An upgrade changes the built-in packs, and so the policy's version. A hold on which nobody has voted is put to its
 * approvers under the new version, so that they decide it once. A match that it did not show still voids it.
 */
export async function carryHoldsOver(parts: Parts): Promise<void> {
  const { store, ledger, holds } = parts
  const { version, sources } = ledger.policy
  const isWaiting = (hold: Hold) =>
    hold.state === 'pending' && hold.votes.length === 0 && policyOf(hold) !== version
  // Finding a policy's receipt takes a search of the log, so it is done once for each version.
  const waiting = holds.pending(undefined).filter(isWaiting)
  const upgraded = [...new Map(waiting.toReversed().map((hold) => [hold.policy, hold])).values()]
    .filter((hold) => {
      const earlier = sourcesUnder(parts, hold)
      return earlier && ownPartOf(earlier) === ownPartOf(sources)
    })
    .map(({ policy }) => policy)
  if (upgraded.length === 0) return
  await store.transact(() => {
    for (const hold of holds.pending(undefined).filter(isWaiting)) {
      if (!upgraded.includes(hold.policy)) continue
      ledger.record({ kind: 'hold', ...whoOf(hold), hold: hold.id, state: 'carried', policy: version })
      holds.save({ ...hold, carriedTo: version })
    }
  })
}
