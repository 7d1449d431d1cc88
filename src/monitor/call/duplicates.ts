import { setTimeout as sleep } from 'node:timers/promises'
import type { VerifiedScope } from '../../authority/scope.js'
import { type Denial, denial } from '../../decision/decide.js'
import type { CallRecord, StoredCall } from '../../history/events.js'
import { marksOf } from '../../history/influence.js'
import type { Ask } from '../ask.js'
import type { Parts } from '../parts.js'
import { isPayment, mustRunOnce } from './attempts.js'
import { hasGone } from './hold-wait.js'
import type { Prepared } from './prepare.js'
import type { RunningCall } from './running.js'

export type Duplicate =
  { verdict: 'repeat'; first: StoredCall } | { verdict: 'join'; running: Pick<RunningCall, 'ended'> } | Denial

const POLL_MS = 50
/** How long another node may take to record that it has answered its caller. */
const DELIVERY_MS = 1000

/** Whether the caller of a call on another node still waits cannot be known, so its duplicate waits for its end. */
const JOIN_ELSEWHERE = { verdict: 'join', running: { ended: () => sleep(POLL_MS) } } as const

const mayBeDelivered = ({ store, ledger }: Pick<Parts, 'store' | 'ledger'>, { outcome }: StoredCall) =>
  store.fleet !== undefined && ledger.now() - (outcome?.time ?? 0) < DELIVERY_MS

/** The key under which the caller says that this is one call, however often it arrives. */
export function callerKeyOf({ caller, args }: Ask, { contract }: Prepared): string | undefined {
  const given = contract.idempotency && args[contract.idempotency.argument]
  return caller.idempotencyKey ?? (given ? String(given) : undefined)
}

/**
 * Whether this is an earlier call over again: by its key, or because that call's caller was never answered.
 * The same call from a caller who was answered, or who is still waiting, is meant twice.
 */
export function duplicateOf(
  { attempts, runningCalls, store, ledger }: Parts,
  scope: VerifiedScope,
  ask: Ask,
  prepared: Prepared,
): Duplicate | undefined {
  const action = { tenant: scope.tenant, principal: scope.principal, action: prepared.action }
  const key = callerKeyOf(ask, prepared)
  const keyed = key === undefined ? undefined : attempts.underKey(scope, ask.tool, key)
  // Another task's read is made again, so that this task's limits and history judge it.
  if (keyed && (keyed.record.effect || keyed.record.task === scope.task)) {
    if (keyed.record.action !== action.action)
      return denial('arguments', 'This idempotency key was used with other arguments.')
    const running = runningCalls.get(keyed.record.seq)
    if (running) return joining(running)
    if (!keyed.outcome) return JOIN_ELSEWHERE
    if (attempts.happened(keyed)) return { verdict: 'repeat', first: keyed }
  }

  const { unknown, owed } = attempts.of(action)
  if (unknown[0] !== undefined) return unknownOutcome(unknown[0])
  for (const running of runningCalls.withAction(action)) {
    // An outcome that is not recorded yet may be an unknown one, which a new key must not get round.
    if (key === undefined ? isAbandoned(running) : running.isUnanswered || running.isRecovered)
      return joining(running)
  }
  const settled = attempts.settledAs(action)
  // The first try after a call was settled is answered as that call.
  if (settled !== undefined && (key !== undefined || attempts.owed(action).length === 0))
    return alreadyMade(settled)
  if (key !== undefined) return undefined
  const isElsewhere = (record: CallRecord) => mustRunOnce(record) && !runningCalls.get(record.seq)
  if (store.fleet?.running(scope, action.action).some(isElsewhere)) return JOIN_ELSEWHERE
  const first = owed.length > 0 && attempts.owed(action).find(({ record }) => !runningCalls.get(record.seq))
  if (first && mayBeDelivered({ store, ledger }, first)) return JOIN_ELSEWHERE
  return first ? { verdict: 'repeat', first } : undefined
}

const isAbandoned = ({ caller, isUnanswered, isRecovered }: RunningCall) =>
  hasGone(caller) || isUnanswered || isRecovered

/** A client that asks again after a restart, instead of reporting, has lost track of its call. Waiting is no use. */
const joining = (running: RunningCall): Exclude<Duplicate, { verdict: 'repeat' }> =>
  running.isRecovered ? unknownOutcome(running.call.id) : { verdict: 'join', running }

/** Whether this payment is an unanswered one over again, in other words. Its caller is told so once. */
export function rewordedPaymentOf(
  { attempts, runningCalls, store, ledger }: Parts,
  record: CallRecord,
): Exclude<Duplicate, { verdict: 'repeat' }> | undefined {
  // A route that lets its own calls be repeated is no way round a payment that was made by another.
  if (!record.does.includes('pay')) return undefined
  const isLike = ({ record: earlier }: StoredCall) =>
    isPayment(earlier) &&
    earlier.action !== record.action &&
    attempts.paymentKeyOf(earlier) === attempts.paymentKeyOf(record)
  const unknown = attempts.unknown().find(isLike)
  if (unknown) return unknownOutcome(unknown.record.seq)
  const settled = attempts.settledPaymentLike(record)
  if (settled !== undefined) return alreadyMade(settled)
  const running = runningCalls.all.find((each) => isAbandoned(each) && isLike(each.call))
  if (running) return joining(running)
  const isElsewhere = (each: CallRecord) => !runningCalls.get(each.seq) && isLike({ record: each })
  if (store.fleet?.running(record).some(isElsewhere)) return JOIN_ELSEWHERE
  const made = attempts
    .owedPayments(record)
    .find((each) => !runningCalls.get(each.record.seq) && isLike(each))
  if (!made) return undefined
  if (mayBeDelivered({ store, ledger }, made)) return JOIN_ELSEWHERE
  attempts.noteDelivered(made.record)
  return denial(
    'duplicate',
    `The same payment has been made (receipt ${made.record.seq}), and its answer was lost.`,
  )
}

/**
 * A repeat is not judged, so it shows the first result only where nothing would have kept that from this
 * caller. Labels must not cross contexts this way, because rules would find no read that brought them.
 */
export function maySeeResult(scope: VerifiedScope, { record, outcome }: StoredCall): boolean {
  if (record.task === scope.task) return true
  if (record.agent !== scope.agent || scope.plan || Object.hasOwn(scope.limits, record.tool)) return false
  return record.context === scope.context || marksOf(record, outcome).length === 0
}

function alreadyMade(earlier: number): Denial {
  return denial(
    'duplicate',
    `The same call has taken effect (receipt ${earlier}). If it is meant twice, a person can say so with "interlock reconcile ${earlier} --again".`,
  )
}

function unknownOutcome(earlier: number): Denial {
  return denial(
    'unknown-outcome',
    `The same call was made before (receipt ${earlier}), and nobody knows yet whether it took effect.`,
  )
}
