import { messageOf } from '../../base/errors.js'
import type { Call } from '../../history/call.js'
import type { CallRecord } from '../../history/events.js'
import { letOthersPass } from '../../upstreams/pauses.js'
import type { Caller, UpstreamOutcome } from '../../upstreams/upstream.js'
import type { Ran } from '../ask.js'
import type { Parts } from '../parts.js'
import { claimOf, claimOfOutcome } from './claims.js'
import { hasGone } from './hold-wait.js'
import { dropAhead, isLarge, type StoredAhead, storeAhead } from './large-results.js'
import { recordOutcome } from './outcomes.js'
import type { RunningCall } from './running.js'

const RECORD_RETRY_MS = 1000
const RECORDED_ALREADY: UpstreamOutcome = {
  status: 'unknown',
  reason: 'The call was taken for lost, and its outcome was recorded so.',
}

/** Records a running call's outcome, and gives the outcome that its caller may be told. Never rejects. */
export async function finish(parts: Parts, running: RunningCall, given: UpstreamOutcome): Promise<Ran> {
  const { call } = running
  let outcome = given
  if (running.readOnly) parts.snapshots.end(call.id, given.status !== 'unknown')
  try {
    const ahead = isLarge(outcome) ? await storeAhead(parts, call, outcome) : undefined
    if (!(await commitOutcome(parts, running, call, outcome, ahead))) outcome = RECORDED_ALREADY
  } catch (error) {
    // Until the outcome is recorded, the call stays in history at its worst, and its result is kept back.
    running.isUnanswered = true
    if (isLarge(outcome)) await dropAhead(parts, call)
    commitLater(parts, running, outcome)
    return { verdict: 'permit', receipt: call.id, outcome: { status: 'unknown', reason: messageOf(error) } }
  }
  if (isLarge(outcome)) await letOthersPass()
  // A crash before this note is durable costs one deliberate repeat, and never makes a second effect.
  if (call.effect) noteDelivered(parts, call.record, running.caller)
  parts.runningCalls.remove(running, outcome)
  return { verdict: 'permit', receipt: call.id, outcome }
}

export function noteDelivered(parts: Parts, record: CallRecord, caller: Caller): void {
  const { store, attempts } = parts
  if (hasGone(caller)) return
  store.eventually(
    () => attempts.noteDelivered(record),
    () => claimOf(parts, record, () => attempts.of(record)),
  )
}

/** False when the call has an outcome already: from another node, another report, or a commit that was in doubt. */
function commitOutcome(
  parts: Parts,
  { scope, isUnanswered }: RunningCall,
  call: Call,
  outcome: UpstreamOutcome,
  ahead?: StoredAhead,
): Promise<boolean> {
  const { store, ledger } = parts
  const record = () => {
    if ((store.fleet || call.record.local) && !ledger.history.isRunning(call.record)) return false
    recordOutcome(parts, call, outcome, scope, ahead)
    return true
  }
  const mayNotFit = isUnanswered || isLarge(outcome)
  return store.transact(record, () => claimOfOutcome(parts, call.record), mayNotFit ? 'alone' : undefined)
}

function commitLater(parts: Parts, running: RunningCall, outcome: UpstreamOutcome): void {
  const { ledger, runningCalls } = parts
  ledger.clock.after(RECORD_RETRY_MS, () => {
    const { record } = running.call
    commitOutcome(parts, running, ledger.history.restore({ record }), outcome).then(
      () => runningCalls.remove(running, outcome),
      () => commitLater(parts, running, outcome),
    )
  })
}
