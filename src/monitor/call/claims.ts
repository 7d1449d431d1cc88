import type { VerifiedScope } from '../../authority/scope.js'
import { describeAction } from '../../contracts/action.js'
import type { Denial } from '../../decision/decide.js'
import { resolvedPath } from '../../decision/situate.js'
import type { Actor, CallRecord } from '../../history/events.js'
import type { Claim } from '../../store/fleet.js'
import type { Ask } from '../ask.js'
import type { Parts } from '../parts.js'
import type { Person } from '../tokens/rolling.js'
import type { Prepared } from './prepare.js'
import { propose } from './propose.js'

export const TOKEN_KEY = 'token-key'

export const tokenKeyOfFleet = ({ store }: Parts) => store.documents<string>('setting').get(TOKEN_KEY)

/** Requests, tasks, budgets, holds and attempts each belong to one principal. */
export function claimOf(parts: Parts, { tenant, principal }: Person, prefetch?: () => void): Claim {
  return {
    tenant,
    principal,
    prefetch() {
      tokenKeyOfFleet(parts)
      prefetch?.()
    },
  }
}

/** For what belongs to no principal. It waits only for the same chore, on any node. No tenant has the empty name. */
export function claimOfChore(parts: Parts, chore: string): Claim {
  return claimOf(parts, { tenant: '', principal: chore })
}

/** For work that adds to a request's history. */
export function claimOfInput(parts: Parts, actor: Actor): Claim {
  return claimOf(parts, actor, () => parts.ledger.history.request(actor.request))
}

export function claimOfDecision(
  parts: Parts,
  scope: VerifiedScope,
  ask: Ask,
  prepared: Prepared | Denial,
): Claim {
  const { ledger, store, budgets, attempts, holds, endorsements } = parts
  if ('verdict' in prepared) return claimOfInput(parts, scope)
  const { action } = prepared
  const { reads = [], writes = [], does = [] } = effectsOf(parts, scope, ask, prepared) ?? {}
  const views = new Set(ledger.policy.rulesFor(ask.tool).map(({ view }) => view))
  const claim = claimOf(parts, scope, () => {
    ledger.history.prefetch(scope, views, does.includes('send'))
    ledger.history.resources.prefetch(scope.tenant, reads, writes)
    parts.rolling.prefetch(scope)
    budgets.standing(scope, action, ledger.now())
    attempts.of({ ...scope, action })
    store.fleet?.running(scope, action)
    holds.latestFor(scope, action)
    endorsements.placesOf(scope)
    endorsements.hasContent(scope.tenant)
    if (ask.local?.id) parts.localNames.callsNamed(parts.localNames.digestOf(scope, ask.local.id))
  })
  return { ...claim, reads, writes, wholeTenant: views.has('tenant') }
}

export function claimOfOutcome(parts: Parts, record: CallRecord): Claim {
  const { tenant, request, reads } = record
  // An outcome changes what a call wrote only by what it read.
  const writes = reads.length > 0 ? record.writes : []
  const claim = claimOf(parts, record, () => {
    parts.ledger.history.request(request)
    parts.ledger.history.resources.prefetch(tenant, reads, writes)
    parts.attempts.of(record)
    if (record.local?.name) parts.localNames.callsNamed(record.local.name)
  })
  return { ...claim, reads, writes }
}

/** Undefined when the contract cannot be applied, which the decision will find too. */
function effectsOf(parts: Parts, scope: VerifiedScope, ask: Ask, prepared: Prepared) {
  try {
    const proposal = propose(parts, scope, ask, prepared, { seq: 0, time: parts.ledger.now() })
    return describeAction(prepared.contract, ask.args, {
      organisation: parts.ledger.policy.organisation,
      facts: prepared.facts ?? {},
      resolvePath: (text) => resolvedPath(proposal, text),
    })
  } catch {
    return undefined
  }
}
