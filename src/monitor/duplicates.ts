import type { VerifiedScope } from '../authority/scope.js'
import { type Denial, denial } from '../decision/decide.js'
import type { StoredCall } from '../history/events.js'
import type { Ask } from './ask.js'
import type { Flight } from './flights.js'
import { hasGone } from './hold-wait.js'
import type { Parts } from './parts.js'
import type { Prepared } from './prepare.js'

export type Duplicate =
  { verdict: 'repeat'; first: StoredCall } | { verdict: 'join'; flight: Flight } | Denial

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
  { attempts, flights }: Parts,
  scope: VerifiedScope,
  ask: Ask,
  prepared: Prepared,
): Duplicate | undefined {
  const action = { tenant: scope.tenant, principal: scope.principal, action: prepared.action }
  const key = callerKeyOf(ask, prepared)
  const keyed = key === undefined ? undefined : attempts.underKey(scope, ask.tool, key)
  if (keyed) {
    if (keyed.record.action !== action.action)
      return denial('arguments', 'This idempotency key was used with other arguments.')
    const flight = flights.get(keyed.record.seq)
    if (flight) return { verdict: 'join', flight }
    if (attempts.happened(keyed)) return { verdict: 'repeat', first: keyed }
  }

  const { unknown, owed } = attempts.of(action)
  if (unknown[0] !== undefined) return unknownOutcome(unknown[0])
  if (key !== undefined) return undefined
  for (const flight of flights.withAction(action)) {
    if (hasGone(flight.caller) || flight.isUnanswered) return { verdict: 'join', flight }
  }
  const first = owed.length > 0 && attempts.owed(action).find(({ record }) => !flights.get(record.seq))
  return first ? { verdict: 'repeat', first } : undefined
}

export function unknownOutcome(earlier: number): Denial {
  return denial(
    'unknown-outcome',
    `The same call was made before (receipt ${earlier}), and nobody knows yet whether it took effect.`,
  )
}
