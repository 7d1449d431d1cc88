// The second half of a local call. All that a report needs is in the store, so any node can take it, after a
// restart too. A call that is never reported ends as unknown, and stays in history at its worst.
import type { VerifiedScope } from '../../authority/scope.js'
import { Cancellation } from '../../base/cancellation.js'
import { InterlockError } from '../../base/errors.js'
import type { CallRecord, StoredCall } from '../../history/events.js'
import { influenceOf } from '../../history/influence.js'
import type { UpstreamOutcome } from '../../upstreams/upstream.js'
import type { Ask } from '../ask.js'
import { recordInput } from '../inputs/messages.js'
import type { Parts } from '../parts.js'
import { claimOf, claimOfInput } from './claims.js'
import { finish } from './finish.js'
import { actionOf } from './prepare.js'
import { RunningCall } from './running.js'

/** A route that knows a call only by its id may need the call's tool to word the outcome. */
export type Reported = UpstreamOutcome | ((tool: string) => UpstreamOutcome)

/** Beyond this many, a request's oldest local call is given up. */
const MAX_UNREPORTED_CALLS = 500
const UNREPORTED: UpstreamOutcome = {
  status: 'unknown',
  reason: 'The client did not say how the call ended.',
}

/** Gives a call up when its time is over. Resolves at once, unless the time is over already. */
export async function awaitReport(parts: Parts, running: RunningCall): Promise<void> {
  const { ledger, runningCalls } = parts
  const giveUp = (call = running) => finish(parts, call, UNREPORTED)
  const leftMs = (running.call.record.local?.reportBy ?? 0) - ledger.now()
  if (leftMs <= 0) return void (await giveUp())
  runningCalls.handOver(running, ledger.clock.after(leftMs, giveUp))
  const unreported = runningCalls.localIn(running.call.request)
  if (unreported.size > MAX_UNREPORTED_CALLS) await giveUp(unreported.values().next().value)
}

/** The running call as this process knows it, or else as the store does. */
export function runningCallOf({ runningCalls, ledger, tasks }: Parts, record: CallRecord): RunningCall {
  const call = () => ledger.history.restore({ record })
  return (
    runningCalls.get(record.seq) ??
    new RunningCall(tasks.get(record.task).scope, call(), { cancellation: new Cancellation() })
  )
}

/** A receipt names a call of the scope's own task. A client's name stands for the last call that it was given to. */
function callNamed({ store, localNames }: Parts, scope: VerifiedScope, id: string | number) {
  const seq = typeof id === 'number' ? id : localNames.callsNamed(localNames.digestOf(scope, id)).at(-1)
  const event = seq === undefined ? undefined : store.event(seq)
  if (event?.record.kind !== 'call' || event.outcome) return undefined
  const isOwn = typeof id === 'string' || (event.record.task === scope.task && event.record.local)
  return isOwn ? (event as StoredCall).record : undefined
}

/** Whether this very call waits for its report under the name. */
export function isBegun(parts: Parts, scope: VerifiedScope, id: string, ask: Pick<Ask, 'tool' | 'args'>) {
  const record = callNamed(parts, scope, id)
  return record?.local !== undefined && record.action === actionOf(parts, ask)
}

/** Resolves once the outcome is durable. False when no such call waits for a report, so nothing took the result in. */
export async function report(
  parts: Parts,
  scope: VerifiedScope,
  id: string | number,
  reported: Reported,
): Promise<boolean> {
  const record = callNamed(parts, scope, id)
  if (!record) return false
  if (!record.local || record.context !== scope.context) await bringIn(parts, scope, record, id)
  if (!record.local) return false
  const outcome = typeof reported === 'function' ? reported(record.tool) : reported
  const running = runningCallOf(parts, record)
  // The client has the result, whatever became of the connection on which it asked.
  running.caller = { cancellation: new Cancellation() }
  if ((await finish(parts, running, outcome)).outcome === outcome) return true
  if (!running.isUnanswered) return false
  throw new InterlockError('unavailable', `The report of call ${record.seq} is not on record yet.`)
}

/** An agent shares its task with its sandbox's edge, whose results can vouch. It may report only what it runs itself. */
export async function selfReport(
  parts: Parts,
  scope: VerifiedScope,
  receipt: number,
  outcome: UpstreamOutcome,
) {
  return callNamed(parts, scope, receipt)?.selfReported === true && report(parts, scope, receipt, outcome)
}

/** The client ran a call that was refused, or has moved to another request since. The call's labels count here. */
function bringIn(parts: Parts, scope: VerifiedScope, record: CallRecord, id: string | number): Promise<void> {
  const { store, ledger, localNames } = parts
  const work = () => {
    const untrusted = !record.local || ledger.history.restore({ record }).untrusted
    const brings = influenceOf(store.nextSeq(), untrusted, record.marks)
    if (brings) recordInput(ledger, scope, record.tool, '', brings)
    if (!record.local) localNames.remove(localNames.digestOf(scope, String(id)), record.seq)
  }
  return store.transact(work, () => claimOfInput(parts, scope))
}

/** Gives up on the calls of a group, because the client has moved on without reporting them. */
export async function abandon(parts: Parts, scope: VerifiedScope, group: string): Promise<void> {
  const { store, localNames, attempts } = parts
  const endings = localNames.inGroup(scope, group).flatMap(({ name, calls }) =>
    calls.map((seq) => {
      const { record } = attempts.call(seq)
      if (record.local) return finish(parts, runningCallOf(parts, record), UNREPORTED)
      return store.transact(
        () => localNames.remove(name, seq),
        () => claimOf(parts, scope),
      )
    }),
  )
  await Promise.all(endings)
}
