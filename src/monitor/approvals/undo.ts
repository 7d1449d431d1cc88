import { Cancellation } from '../../base/cancellation.js'
import { InterlockError, messageOf } from '../../base/errors.js'
import { type JsonObject, writeJson } from '../../base/json.js'
import { type Invocation, Proposed } from '../../contracts/contract.js'
import { type Call, MissingEvidence } from '../../history/call.js'
import type { DecisionReceipt } from '../../receipts/receipt.js'
import type { Answer } from '../ask.js'
import { argumentsOf } from '../call/look-ups.js'
import type { Monitor } from '../monitor.js'
import type { Parts } from '../parts.js'
import type { Flag } from './flags.js'

/** The call that would take this one back; undefined when its contract names none. */
export function undoOf(
  { ledger, attempts }: Parts,
  seq: number,
): { tool: string; args: JsonObject } | undefined {
  const call = ledger.history.restore(attempts.call(seq))
  const { undo } = ledger.policy.contracts.get(call.tool) ?? {}
  return undo && { tool: undo.tool, args: undoArguments(undo, call) }
}

function undoArguments(undo: Invocation, call: Call): JsonObject {
  try {
    const proposed = Object.assign(new Proposed(call.tool, call.args), {
      target: call.target,
      external: call.external,
    })
    return argumentsOf(undo, { call: proposed, result: resultOf(call) })
  } catch (error) {
    throw new InterlockError(
      'refused',
      `The undo of call ${call.id} cannot be worked out: ${messageOf(error).split('\n', 1)[0]}`,
    )
  }
}

function resultOf(call: Call): unknown {
  try {
    return call.result
  } catch (error) {
    if (error instanceof MissingEvidence) return null
    throw error
  }
}

/** The rules that matched the flagged call as a step towards the refusal. */
export function rulesBehind({ store }: Parts, { call, refusal }: Flag): string[] {
  const [refused] = store.receipts({ afterSeq: refusal - 1, limit: 1 })
  const { matches = [] }: DecisionReceipt = JSON.parse(refused?.text ?? '{}')
  if (matches.length === 0)
    throw new InterlockError('unavailable', `Receipt ${refusal} is not on record yet.`)
  return matches.filter(({ steps }) => Object.values(steps).includes(call)).map(({ rule }) => rule)
}

/** Runs a flagged call's undo through the one path, under a one-call scope issued to the approver. */
export async function undoFlagged(
  monitor: Monitor,
  seq: number,
  approver: string,
): Promise<Answer & { failure?: string }> {
  const { parts } = monitor
  const { store, flags, votes, tasks, attempts } = parts
  const { flag, undo, scope } = await store.transact(() => {
    const flag = flags.openIn(votes.approver(approver).tenant, seq)
    votes.checkAuthority(approver, rulesBehind(parts, flag), `undo call ${seq}`)
    const undo = undoOf(parts, seq)
    if (!undo)
      throw new InterlockError('refused', `The contract of ${flag.tool} has no "undo". Undo it by hand.`)
    const by = `approver:${approver}`
    const scope =
      flag.heldUndo && tasks.get(flag.heldUndo).scope.agent === by
        ? tasks.refresh(flag.heldUndo, { by })
        : tasks.forOneCall(attempts.call(seq).record, by, undo.tool)
    return { flag, undo, scope }
  })
  // Two clicks are one call, and a try after the tool's refusal is another.
  const { failedUndos = 0 } = flag
  const caller = { cancellation: new Cancellation(), idempotencyKey: `undo-${seq}-${failedUndos}` }
  const answer = await monitor.act(scope, { ...undo, caller, waitMs: 0 })
  const failure = failureOf(answer)
  const wasAnswered = answer.verdict === 'permit' && answer.outcome.status === 'answered'
  await store.transact(() =>
    flags.update(seq, {
      heldUndo: answer.verdict === 'hold' ? scope.task : undefined,
      ...(wasAnswered && (failure ? { failedUndos: failedUndos + 1 } : { undoneBy: answer.receipt })),
    }),
  )
  return { ...answer, failure }
}

function failureOf(answer: Answer): string | undefined {
  if (answer.verdict === 'hold')
    return `The undo is itself held (${answer.hold}). Undo again once that is approved.`
  if (answer.verdict === 'deny') return answer.text.split('\n', 1)[0]
  const { outcome } = answer
  if (outcome.status === 'answered' && outcome.result.isError !== true) return undefined
  return `The undo failed: ${writeJson(outcome.status === 'answered' ? outcome.result.content : outcome)}`
}
