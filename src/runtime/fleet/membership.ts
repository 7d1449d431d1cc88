import { hostname } from 'node:os'
import { describeStop } from '../../authority/stops.js'
import { claimOfOutcome } from '../../monitor/call/claims.js'
import { recordOutcome } from '../../monitor/call/outcomes.js'
import type { Parts } from '../../monitor/parts.js'
import type { Fleet } from '../../store/fleet.js'
import { commonOf, refuseDifferences, refuseOldTokenKey, registerKeys } from './keys.js'

const ROUND_MS = 1000

export const placeOf = ({ deployment }: Parts) => `${hostname()}:${deployment.data.path}`

/** Makes this process a node of a shared store. Returns the way to end its rounds. */
export async function joinNodes(parts: Parts, fleet: Fleet): Promise<() => void> {
  const { store, ledger, stops, holds, deployment } = parts
  let confirmedStop = 0
  fleet.beforeWork(() => refuseOldTokenKey(parts))
  fleet.onNews((news, mark) => {
    if (news === 'hold') return void holds.emit('elsewhere')
    stops.forget()
    parts.revocations.forget()
    cancelStopped(parts)
    confirmedStop = mark
    fleet.report()
  })

  const place = placeOf(parts)
  const common = commonOf(parts)
  const urlOf = () => deployment.data.address()?.url
  await fleet.join(() => ({
    place,
    url: urlOf(),
    policy: ledger.policy.version,
    confirmedStop,
    common: common(),
  }))
  await refuseDifferences(parts, fleet, common())
  await store.transact(() => registerKeys(parts))
  await settleUnattended(parts, fleet)

  let isEnded = false
  const round = async () => {
    try {
      holds.emit('elsewhere')
      refuseOldTokenKey(parts)
      await settleUnattended(parts, fleet)
    } catch {
      // The store is out of reach or the key is old, which every call reports. The next round tries again.
    }
    if (!isEnded) cancel = ledger.clock.after(ROUND_MS, round)
  }
  let cancel = ledger.clock.after(ROUND_MS, round)
  return () => {
    isEnded = true
    cancel()
  }
}

function cancelStopped({ runningCalls, stops }: Parts): void {
  for (const { scope, call, cancellation } of runningCalls.all) {
    const stop = stops.covering({ scope, tool: call.tool, does: call.does })
    if (stop) cancellation.cancel(describeStop(stop))
  }
}

/**
 * A dead node's call may have run. A call of this node's own that it does not know of was refused while its commit
 * was in doubt. A local call can be reported to any node until its time is over.
 */
async function settleUnattended(parts: Parts, fleet: Fleet): Promise<void> {
  const { store, ledger, runningCalls } = parts
  const handedOver = runningCalls.all.filter((each) => each.stopAwaitingReport)
  const unattended = await fleet.unattended()
  const stillRunning = new Set(unattended.map(({ record }) => record.seq))
  // Their reports went to other nodes.
  for (const each of handedOver) if (!stillRunning.has(each.call.id)) runningCalls.remove(each)
  const calls = unattended.filter(
    ({ record }) => !runningCalls.get(record.seq) && (record.local?.reportBy ?? 0) <= ledger.now(),
  )
  const settling = calls.map(({ record, isOwn }) =>
    store.transact(
      () => {
        if (!ledger.history.isRunning(record)) return
        recordOutcome(
          parts,
          ledger.history.restore({ record }),
          isOwn && !record.local
            ? { status: 'unsent', reason: 'The store was lost as the permit was committed.' }
            : { status: 'unknown', reason: 'Its node was lost while the call was under way.' },
        )
      },
      () => claimOfOutcome(parts, record),
    ),
  )
  await Promise.all(settling)
}
