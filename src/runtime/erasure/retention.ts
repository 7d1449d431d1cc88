import { relative } from 'node:path'
import { formatDuration } from '../../base/duration.js'
import { messageOf } from '../../base/errors.js'
import type { Deployment } from '../../deployment/deployment.js'
import { ProblemsError, readUserFile } from '../../deployment/user-files.js'
import { claimOfChore } from '../../monitor/call/claims.js'
import type { Parts } from '../../monitor/parts.js'
import { type Problem, problemIn } from '../../policy/problem.js'
import type { Policy } from '../../policy/program/compile.js'
import { BATCH_RECEIPTS, Erasure, receiptsOf } from './erasure.js'

const SWEEP_INTERVAL_MS = 3_600_000

/** How far the log has been swept, and the calls before that which had to keep their arguments. */
interface Sweep {
  afterSeq: number
  unsettled: readonly number[]
}

/** Not the id that 0.1.0 used, because its sweeps passed over the requests that went on. */
const SWEEP = 'sweep'
const NO_SWEEP: Sweep = { afterSeq: 0, unsettled: [] }

/** Why the retention is too short for the policy, for each rule that looks back further. */
export function retentionProblems({ file, settings }: Deployment, { rules }: Policy): Problem[] {
  const retentionMs = settings.retention
  if (retentionMs === undefined) return []
  const retention = `The retention is ${formatDuration(retentionMs)}`
  const mistakes = rules.flatMap(({ name, view, withinMs = 0, needs }) => {
    // Erased evidence satisfies a rule, and is rare within one request, so such a rule needs no window.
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

/** Erases what requests left longer ago than the retention, whether or not they go on. */
export async function eraseExpired(
  parts: Parts,
  retentionMs: number,
  isStopped = () => false,
): Promise<void> {
  const { store, ledger } = parts
  const sweeps = store.documents<Sweep>('retention')
  const cutOff = ledger.now() - retentionMs
  const erasure = new Erasure(parts, { by: 'retention' }, cutOff)
  const claim = () => claimOfChore(parts, 'retention')
  let { afterSeq, unsettled } = await store.transact(() => sweeps.get(SWEEP) ?? NO_SWEEP, claim)
  for (let at = 0; at < unsettled.length; at += BATCH_RECEIPTS)
    await erasure.take(receiptsOf(parts, { seqs: unsettled.slice(at, at + BATCH_RECEIPTS) }))
  for (let isLast = false; !isLast && !isStopped(); ) {
    const page = receiptsOf(parts, { afterSeq })
    // Nodes' clocks differ, so old receipts can follow a young one, which the sweep must not pass.
    const young = page.findIndex(({ time }) => time >= cutOff)
    if (young >= 0) page.length = young
    isLast = page.length < BATCH_RECEIPTS
    const ofRequests = page.filter((receipt) => 'request' in receipt && receipt.request)
    if (ofRequests.length > 0) await erasure.take(ofRequests)
    afterSeq = page.at(-1)?.seq ?? afterSeq
    await store.transact(() => sweeps.put(SWEEP, { afterSeq, unsettled: [...erasure.unsettled] }), claim)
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
