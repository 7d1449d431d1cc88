import { relative } from 'node:path'
import { formatDuration } from '../../base/duration.js'
import { messageOf } from '../../base/errors.js'
import type { Deployment } from '../../deployment/deployment.js'
import { ProblemsError, readUserFile } from '../../deployment/user-files.js'
import { claimOfChore } from '../../monitor/call/claims.js'
import type { Parts } from '../../monitor/parts.js'
import { type Problem, problemIn } from '../../policy/problem.js'
import type { Policy } from '../../policy/program/compile.js'
import { Erasure, receiptsOf } from './erasure.js'

const SWEEP_INTERVAL_MS = 3_600_000

/** Why the retention is too short for the policy, for each rule that looks back further. */
export function retentionProblems({ file, settings }: Deployment, { rules }: Policy): Problem[] {
  const retentionMs = settings.retention
  if (retentionMs === undefined) return []
  const retention = `The retention is ${formatDuration(retentionMs)}`
  const mistakes = rules.flatMap(({ name, view, withinMs = 0, needs }) => {
    // A request is kept until all of it is old, so a rule within one request needs no window.
    const windowMs = view === 'request' ? withinMs : needs.windowMs
    if (windowMs <= retentionMs) return []
    return windowMs === Infinity
      ? `${retention}, and the rule "${name}" looks back without end. Give it a "within".`
      : `${retention}, and the rule "${name}" looks back ${formatDuration(windowMs)}.`
  })
  if (mistakes.length === 0) return []
  const text = readUserFile(file) ?? ''
  const offset = Math.max(0, text.search(/^\W{0,4}retention\b/m))
  return [...new Set(mistakes)].map((mistake) => problemIn(relative('.', file), text, offset, mistake))
}

/** Erases each request whose last receipt is older than the retention. */
export async function eraseExpired(
  parts: Parts,
  retentionMs: number,
  isStopped = () => false,
): Promise<void> {
  const { store, ledger } = parts
  const cursor = store.documents<number>('retention')
  const erasure = new Erasure(parts, { by: 'retention' })
  const cutOff = ledger.now() - retentionMs
  const claim = () => claimOfChore(parts, 'retention')
  while (!isStopped()) {
    const afterSeq = await store.transact(() => cursor.get('swept') ?? 0, claim)
    const page = receiptsOf(parts, { afterSeq })
    // Nodes' clocks differ, so old receipts can follow a young one, which the cursor must not pass.
    const young = page.findIndex(({ time }) => time >= cutOff)
    if (young >= 0) page.length = young
    const lastSeq = page.at(-1)?.seq
    if (lastSeq === undefined) break
    const requests = new Set(page.flatMap((receipt) => ('request' in receipt && receipt.request) || []))
    for (const request of requests) {
      // A request that goes on is met again at its last receipt.
      if (receiptsOf(parts, { request, afterSeq: lastSeq }, 1).length > 0) continue
      const after = (seq = 0) => receiptsOf(parts, { request, afterSeq: seq, beforeSeq: lastSeq + 1 })
      for (let batch = after(); batch.length > 0; batch = after(batch.at(-1)?.seq)) await erasure.take(batch)
    }
    await store.transact(() => cursor.put('swept', lastSeq), claim)
  }
  if (erasure.erased > 0) await erasure.finish()
}

/** Sweeps now and every hour. Throws if the policy needs more than is kept. Returns the way to stop. */
export function keepRetention(parts: Parts): () => void {
  const { ledger, deployment, log } = parts
  const retentionMs = deployment.settings.retention
  if (retentionMs === undefined) return () => {}
  const refuseTooShort = () => {
    const problems = retentionProblems(deployment, ledger.policy)
    if (problems.length > 0) throw new ProblemsError(problems)
  }
  let isStopped = false
  const sweep = async () => {
    try {
      // A reload may have brought a rule that looks further back.
      refuseTooShort()
      await eraseExpired(parts, retentionMs, () => isStopped)
    } catch (error) {
      if (!isStopped) log(`Old evidence was not erased: ${messageOf(error)}`)
    }
    if (!isStopped) cancelTimer = ledger.clock.after(SWEEP_INTERVAL_MS, sweep)
  }
  refuseTooShort()
  let cancelTimer = ledger.clock.after(0, sweep)
  return () => {
    isStopped = true
    cancelTimer()
  }
}
