import type { Scope } from '../../authority/scope.js'
import { type JsonObject, writeJson } from '../../base/json.js'
import type { Call } from '../../history/call.js'
import type { OutcomeStatus, StoredCall } from '../../history/events.js'
import { parseEvidence } from '../../history/evidence.js'
import { salted } from '../../receipts/chain.js'
import type { UpstreamOutcome } from '../../upstreams/upstream.js'
import { closeAskedHold } from '../approvals/client-prompt.js'
import type { Parts } from '../parts.js'
import { keptResult } from '../secrets/kept-results.js'
import { isLarge, type StoredAhead } from './large-results.js'

const textResult = (text: string, isError: boolean): JsonObject => ({
  content: [{ type: 'text', text }],
  isError,
})

function statusOf(outcome: UpstreamOutcome): OutcomeStatus {
  if (outcome.status === 'answered') return outcome.result.isError === true ? 'error' : 'ok'
  return outcome.status === 'rejected' ? 'error' : outcome.status
}

/** Runs inside a transaction. The evidence of every outcome has the form of a tool result. */
export function recordOutcome(
  parts: Parts,
  call: Call,
  outcome: UpstreamOutcome,
  scope?: Scope,
  ahead?: StoredAhead,
): void {
  const { store, ledger, attempts, budgets } = parts
  const { record } = call
  const status = statusOf(outcome)
  const isAnswered = outcome.status === 'answered'
  const given = isAnswered
    ? outcome.result
    : textResult(outcome.status === 'rejected' ? outcome.error.message : outcome.reason, true)
  const kept = keptResult(parts, call, given, ahead?.mask)
  const result = isAnswered ? kept : undefined
  const isWhole = isAnswered && kept === given
  const stored = isWhole ? ahead?.evidence : undefined
  // Pieces may be left from before a crash or a lost commit, or hold what has since proved to be a secret.
  if (!stored && (!isAnswered || isLarge(outcome))) store.pieces?.drop(record.seq)
  const evidence = stored ?? salted(isWhole ? outcome.text : writeJson(kept))
  const { tenant, principal, agent, request, task, tool, does } = record
  const { seq, time } = ledger.recordDigested(
    { kind: 'outcome', tenant, principal, agent, request, task, call: record.seq, tool, does, status },
    evidence,
  )
  ledger.history.addOutcome(call, { seq, time, status, result })
  attempts.noteOutcome(record, status)
  budgets.noteOutcome(record, status, scope)
  const { name, hold } = record.local ?? {}
  if (name) parts.localNames.remove(name, record.seq)
  if (hold) closeAskedHold(parts, hold, status === 'ok' || status === 'error')
}

/** What an earlier call answered, for its duplicate. */
export function storedOutcome({ store, ledger }: Parts, { record, outcome }: StoredCall): UpstreamOutcome {
  const isKept =
    outcome && outcome.status !== 'unknown' && ledger.history.evidence.result(outcome.seq) !== undefined
  const kept = isKept ? store.evidence(outcome.seq) : undefined
  const failed = store.event(record.seq)?.outcome?.status === 'error'
  const notice = `This call already ${failed ? 'failed' : 'took effect'} (receipt ${record.seq}), so it was not run again. Its result cannot be shown.`
  const text = kept ?? writeJson(textResult(notice, failed))
  return { status: 'answered', text, result: parseEvidence(text) }
}
