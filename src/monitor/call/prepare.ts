import { grantorsOf, type VerifiedScope } from '../../authority/scope.js'
import { describeStop } from '../../authority/stops.js'
import { messageOf } from '../../base/errors.js'
import { canonicalJson, type JsonObject } from '../../base/json.js'
import { toCel } from '../../contracts/cel-values.js'
import { type Contract, Proposed } from '../../contracts/contract.js'
import { type Denial, denial, fault } from '../../decision/decide.js'
import { refusalOf, type Standing } from '../../decision/standing.js'
import { isEdgeTool } from '../../policy/edge.js'
import { sha256 } from '../../receipts/chain.js'
import type { Ask } from '../ask.js'
import type { Parts } from '../parts.js'
import { maskAround } from '../secrets/redaction.js'
import { isForOneCall } from '../tokens/tasks.js'
import { argumentsOf, LookUpError } from './look-ups.js'

/** A call that is within its scope and its tool's schema, with what had to be looked up for it. */
export interface Prepared {
  contract: Contract
  action: string
  facts?: JsonObject
  startedAt: number
}

/** The same for every call with this tool and these arguments. */
export const actionOf = ({ digestSecret }: Parts, { tool, args }: Pick<Ask, 'tool' | 'args'>) =>
  sha256(`${digestSecret}${canonicalJson([tool, args])}`).slice(0, 32)

export function standingOf(
  { budgets, stops, ledger }: Parts,
  scope: VerifiedScope,
  tool: string,
  action: string,
): Standing {
  const { used, isRetry, planProgress } = budgets.standing(scope, action, ledger.now())
  return { scope, stops: stops.concerning({ scope, tool }), used, isRetry, planProgress }
}

/**
 * Everything before the decision that may have to wait. Nothing is looked up for a caller who could not make
 * the call anyway; the same checks are made again, for good, in the deciding transaction.
 */
export async function prepare(parts: Parts, scope: VerifiedScope, ask: Ask): Promise<Prepared | Denial> {
  const { ledger, lookUps } = parts
  const startedAt = ledger.now()
  const action = actionOf(parts, ask)
  const refusal = refusalOf(standingOf(parts, scope, ask.tool, action), ask.tool, startedAt)
  // A duplicate is answered from the first call, which needs no budget.
  const mayBeDuplicate = () =>
    ask.caller.idempotencyKey !== undefined || parts.attempts.of({ ...scope, action }).owed.length > 0
  if (refusal && !(refusal.rule === 'budget' && mayBeDuplicate())) return denial(refusal.rule, refusal.reason)

  // A call that waited for a person or a look-up was authenticated under an earlier policy.
  const isGranted = grantorsOf(scope, ledger.policy.agents).every((agent) => agent?.tools.includes(ask.tool))
  if (!isGranted && !isForOneCall(scope)) return denial('scope', 'The policy no longer grants this tool.')
  const contract = ledger.policy.contracts.get(ask.tool)
  if (!contract) return denial('withheld', 'The tool has no contract.')
  const looksUp = contract.reconcile !== undefined || contract.facts.length > 0
  const ended = looksUp ? endedToken(parts, scope) : undefined
  const problem = ended ?? argumentDenial(parts, ask) ?? stoppedLookUp(parts, scope, contract)
  if (problem) return problem

  try {
    if (contract.reconcile) await reconcileByLookUp(parts, contract, { ...scope, action }, ask.args)
    const facts = contract.facts.length > 0 ? await lookUps.facts(contract, ask.args, scope) : undefined
    return { contract, action, facts, startedAt }
  } catch (error) {
    const denied = fault('evidence', 'A look-up that it depends on failed', error)
    return error instanceof LookUpError ? { ...denied, told: `${denied.told} ${error.told}` } : denied
  }
}

/** A token can end after it was authenticated: while its call waited, or on another node. */
export function endedToken({ rolling, revocations }: Parts, scope: VerifiedScope): Denial | undefined {
  if (rolling.hasEnded(scope)) return denial('token', 'Its request has ended.')
  return revocations.covers(scope) ? denial('token', 'Its token has been revoked.') : undefined
}

function argumentDenial({ catalogue }: Parts, { tool, args, local, unreadable }: Ask): Denial | undefined {
  if (unreadable !== undefined) return denial('arguments', unreadable)
  // A caller that ran an upstream's tool itself could report a verification that never took place.
  if (catalogue.isLocal(tool) !== (local !== undefined))
    return denial('scope', 'The tool is not offered by this route.')
  // The edge states facts in its arguments, which an agent could make up.
  if (local?.selfReported && isEdgeTool(tool))
    return denial('scope', "Only a sandbox's edge calls this tool.")
  if (local) return undefined
  const definition = catalogue.definition(tool)
  if (!definition)
    return denial('withheld', 'The tool is new, changed or missing, and waits for "interlock accept".')
  try {
    const problem = catalogue.argumentProblem(definition, args)
    return problem === undefined ? undefined : denial('arguments', problem)
  } catch (error) {
    return { ...denial('withheld', `The tool's schema cannot be used: ${messageOf(error)}`), fault: true }
  }
}

function stoppedLookUp({ stops }: Parts, scope: VerifiedScope, { facts }: Contract): Denial | undefined {
  for (const { tool, fromProvider } of facts) {
    const stop = fromProvider ? undefined : stops.covering({ scope, tool })
    if (stop) return denial('stop', describeStop(stop))
  }
  return undefined
}

/** Asks the contract's look-up whether earlier tries of this action took effect. */
async function reconcileByLookUp(
  parts: Parts,
  { tool, reconcile, idempotency }: Contract,
  action: VerifiedScope & { action: string },
  args: JsonObject,
): Promise<void> {
  if (!reconcile) return
  const { attempts, lookUps, ledger, store, stops } = parts
  for (const seq of attempts.of(action).unknown) {
    if (stops.covering({ scope: action, tool: reconcile.tool })) return
    // A key that the caller gave may have been kept only as a digest.
    const given = idempotency && args[idempotency.argument]
    const key = given ? String(given) : ledger.history.evidence.callEvidence(seq)?.key
    const variables = { call: new Proposed(tool, toCel(args)), key: key ?? '' }
    const askedAt = ledger.now()
    const result = await lookUps.askTool(reconcile.tool, argumentsOf(reconcile, variables), action)
    const happened = reconcile.happened.evaluate({ ...variables, result: toCel(result) })
    // The upstream may still be working on it. With a key that does not matter, because a retry carries the same one.
    const hasSettled =
      key !== undefined || askedAt - (attempts.call(seq).outcome?.time ?? askedAt) >= reconcile.settlesMs
    if (!happened && !hasSettled) continue
    await store.transact(() => {
      if (attempts.of(action).unknown.includes(seq))
        attempts.reconcile(
          seq,
          { happened, by: reconcile.tool },
          {
            result: maskAround(parts, action.request, { tool, args }).json(result),
          },
        )
    })
  }
}
