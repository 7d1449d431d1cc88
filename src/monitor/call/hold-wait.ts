import type { Hold } from '../../authority/hold.js'
import type { Caller } from '../../upstreams/upstream.js'
import type { Holds } from '../approvals/holds.js'
import type { Ledger } from '../ledger.js'

const PROGRESS_INTERVAL_MS = 5000

export const hasGone = ({ gone, cancellation }: Caller) => (gone?.reason ?? cancellation.reason) !== undefined

/** Resolves true when the hold is no longer pending, and false when the time is up or the caller has gone. */
export function waitForDecision(
  ledger: Ledger,
  holds: Holds,
  { id }: Hold,
  caller: Caller,
  until: number,
): Promise<boolean> {
  if (hasGone(caller) || ledger.now() >= until) return Promise.resolve(false)
  if (holds.get(id).state !== 'pending') return Promise.resolve(true)
  return new Promise((resolve) => {
    let cancelTimer = () => {}
    const finish = (decided: boolean) => {
      holds.off('change', onChange).off('elsewhere', look)
      for (const stopListening of listening) stopListening?.()
      cancelTimer()
      resolve(decided)
    }
    const onChange = (hold: Hold) => hold.id === id && hold.state !== 'pending' && finish(true)
    const look = () => onChange(holds.get(id))
    const tick = (count: number) => {
      const leftMs = until - ledger.now()
      if (leftMs <= 0) return finish(false)
      caller.onProgress?.({
        progress: count / (count + 1) / 1000,
        message: `Waiting for a person to decide hold ${id}.`,
      })
      cancelTimer = ledger.clock.after(Math.min(leftMs, PROGRESS_INTERVAL_MS), () => tick(count + 1))
    }
    const listening = [caller.gone, caller.cancellation].map((signal) =>
      signal?.onCancel(() => finish(false)),
    )
    holds.on('change', onChange).on('elsewhere', look)
    tick(0)
  })
}
