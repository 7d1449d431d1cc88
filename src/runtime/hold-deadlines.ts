import { type Hold, isOpen } from '../authority/hold.js'
import type { Holds } from '../monitor/approvals/holds.js'
import type { Ledger } from '../monitor/ledger.js'
import { whoOf } from '../receipts/receipt.js'

const RETRY_MS = 1000
const ADOPT_EVERY_MS = 5000

const escalationOf = (hold: Hold) =>
  hold.state === 'pending' && !hold.escalated ? hold.escalatesAt : undefined
const dueAt = (hold: Hold) => Math.min(hold.expiresAt, escalationOf(hold) ?? Infinity)

/** Escalates and expires holds as their times come. Returns the way to stop. */
export function keepDeadlines(ledger: Ledger, holds: Holds): () => void {
  let next = Infinity
  let cancelTimer = () => {}

  const wakeBy = (time: number) => {
    if (time >= next) return
    cancelTimer()
    next = time
    cancelTimer = ledger.clock.after(Math.max(0, time - ledger.now()), () => {
      next = Infinity
      sweepIfDue().catch(() => wakeBy(ledger.now() + RETRY_MS))
    })
  }
  // Most holds are decided in time, and on a shared store a sweep keeps every node waiting.
  const sweepIfDue = async () => {
    const due = holds.open().reduce((first, hold) => Math.min(first, dueAt(hold)), Infinity)
    if (due <= ledger.now()) await ledger.store.transact(sweep)
    else wakeBy(due)
  }
  const sweep = () => {
    const now = ledger.now()
    for (const hold of holds.open()) {
      if (now >= hold.expiresAt) holds.close(hold, 'expired')
      else if (now < dueAt(hold)) wakeBy(dueAt(hold))
      else {
        ledger.record({ kind: 'hold', ...whoOf(hold), hold: hold.id, state: 'escalated' })
        holds.save({ ...hold, escalated: true })
      }
    }
  }
  const onChange = (hold: Hold) => isOpen(hold) && wakeBy(dueAt(hold))

  // Every node watches every hold, in case its own dies. The sweeps take turns, so each deadline fires once.
  let adoptedAt = -Infinity
  const adopt = () => {
    if (ledger.now() - adoptedAt < ADOPT_EVERY_MS) return
    adoptedAt = ledger.now()
    for (const hold of holds.open()) onChange(hold)
  }

  holds.on('change', onChange).on('elsewhere', adopt)
  adopt()
  return () => {
    holds.off('change', onChange).off('elsewhere', adopt)
    cancelTimer()
    next = -Infinity
  }
}
