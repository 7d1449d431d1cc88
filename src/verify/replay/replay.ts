import { join } from 'node:path'
import { InterlockError, messageOf } from '../../base/errors.js'
import { canonicalJson } from '../../base/json.js'
import { holdsDigest } from '../../contracts/secrets.js'
import type { Decision } from '../../decision/decide.js'
import type { Match } from '../../decision/matches.js'
import { mayHaveRun } from '../../history/events.js'
import type { Policy } from '../../policy/program/compile.js'
import { Fault } from '../fault.js'
import { Lines } from '../files.js'
import { FILES } from '../layout.js'
import { type Verified, verifyExport } from '../verify.js'
import { type ExportedEvidence, evidenceAt, type Reading } from '../whole-log.js'
import { Approvals } from './approvals.js'
import { Budgets } from './budgets.js'
import { Policies } from './policies.js'
import type { DecisionEvidence, Recorded, RecordedDecision, Verdict } from './recorded.js'
import { actionOf, type Case, isSameAction, World } from './world.js'

export interface Replayed {
  /** Decided again, with the same result. */
  replayed: number
  /** Answered before they were judged, such as bad arguments and duplicates; or judged over secrets. */
  attested: number
  /** Erasure took what they rested on. */
  notReplayable: number
}

const EVIDENCED = ['policy', 'token', 'message', 'decision', 'outcome']

/** Verifies an export, and decides every call again. Throws a `Fault` for the first that comes out otherwise. */
export function replayExport(options: Parameters<typeof verifyExport>[0]): Verified & { replay: Replayed } {
  const verify = (onReceipt: Reading['onReceipt']) => verifyExport({ ...options, onReceipt })
  const { checked, replay } = replayAlong(options.folder, Infinity, verify)
  if (!checked.whole) throw new InterlockError('invalid', 'A replay needs an export of the whole log.')
  if (replay instanceof Fault) throw replay
  return { ...checked, replay }
}

/**
 * Replays the first receipts of an export while `check` reads it, so that it is read once. The replay's fault is
 * returned and not thrown, because a fault that `check` finds later may be its cause.
 */
export function replayAlong<Checked>(
  folder: string,
  mostReceipts: number,
  check: (onReceipt: NonNullable<Reading['onReceipt']>) => Checked,
): { checked: Checked; replay: Replayed | Fault } {
  const evidenceLines = new Lines(join(folder, FILES.evidence))
  const replay = new Replay(new World((place) => evidenceAt(evidenceLines, place)))
  let fault: Fault | undefined
  let receipts = 0
  try {
    const checked = check((receipt, evidence) => {
      try {
        if (!fault && receipts++ < mostReceipts) replay.take(receipt as Recorded, evidence)
      } catch (error) {
        fault =
          error instanceof Fault
            ? error
            : new Fault(`It cannot be replayed: ${messageOf(error)}`, receipt.seq)
      }
    })
    return { checked, replay: fault ?? replay.counts }
  } finally {
    replay.world.scratch.close()
    evidenceLines.close()
  }
}

class Replay {
  readonly counts: Replayed = { replayed: 0, attested: 0, notReplayable: 0 }
  readonly #policies: Policies
  readonly #approvals: Approvals
  readonly #budgets: Budgets

  constructor(readonly world: World) {
    this.#policies = new Policies(world.scratch)
    this.#approvals = new Approvals(world.scratch)
    this.#budgets = new Budgets(world.scratch)
  }

  take(receipt: Recorded, evidence: ExportedEvidence | undefined): void {
    if (EVIDENCED.includes(receipt.kind) && receipt.evidence === undefined)
      throw new Fault('It was signed without evidence.', receipt.seq)
    if (receipt.kind === 'policy') this.#policies.add(receipt, evidence?.text)
    const policy = this.#policies.inForce(receipt)
    if (receipt.kind === 'decision') this.counts[this.#replay(receipt, evidence?.text, policy)]++
    else if (receipt.kind === 'vote') {
      const problem = policy && this.#approvals.vote(receipt, policy)
      if (problem && !this.world.scratch.get('erased hold', receipt.hold))
        throw new Fault(problem, receipt.seq)
    } else {
      this.world.take(receipt, evidence, policy)
      this.#approvals.take(receipt)
    }
  }

  #replay(
    receipt: RecordedDecision,
    evidence: string | undefined,
    policy: Policy | undefined,
  ): keyof Replayed {
    const { world } = this
    const { seq, verdict } = receipt
    const ran = mayHaveRun(receipt)
    if (!receipt.policy || receipt.policy !== this.#policies.versionFor(receipt))
      throw new Fault(`Policy ${receipt.policy} was not the one in force.`, seq)
    const end = verdict !== 'deny' && world.endOf(receipt)
    if (end) throw new Fault(`It is a ${verdict}, and ${end}.`, seq)
    const recorded = world.caseOf(receipt, evidence)
    // The approval of a hold whose own evidence is gone cannot be checked either.
    if (!recorded || !policy) return this.#giveUp(receipt, ran || verdict === 'hold')
    const isSecret = recorded.evidence.secret !== undefined
    if (isSecret && !holdsDigest(recorded.text))
      throw new Fault('It claims secrets, and holds no digest.', seq)
    if (!recorded.evidence.standing || (isSecret && verdict === 'deny')) return this.#attest(recorded)

    const gap = world.gapAround(receipt)
    const { mark } = world.historyUnder(policy).request(receipt.request)
    if (gap !== 'request' && receipt.history.request !== mark)
      throw new Fault(
        `It saw its request up to receipt ${receipt.history.request}, and the log goes to ${mark}.`,
        seq,
      )
    const decideWith = ({ approval, share }: Pick<DecisionEvidence, 'approval' | 'share'>) =>
      isSecret
        ? world.takeOnTrust(recorded, policy)
        : world.decide(
            { ...recorded, evidence: { ...recorded.evidence, approval, share } },
            policy,
            receipt.mode === 'observe',
          )
    const decision = decideWith(recorded.evidence)
    const problem =
      this.#difference(recorded, decision) ??
      (decision.call && this.#approvals.rely(recorded, decision.call, policy)) ??
      this.#budgets.problemWith(recorded)
    const isExcused = gap === 'request' || (problem && gap && gapExplains(gap, verdict, decideWith({})))
    if (problem && !isExcused) throw new Fault(problem, seq)

    if (ran && decision.call) world.addPermitted(recorded, decision.call, policy)
    if (ran && decision.verdict !== 'deny') this.#budgets.charge(recorded, decision)
    if (verdict === 'hold' && decision.verdict === 'hold')
      this.#approvals.open(recorded, decision.call, decision.matches)
    if (isExcused) return this.#giveUp(receipt, ran && !decision.call)
    return isSecret ? 'attested' : 'replayed'
  }

  #giveUp(receipt: RecordedDecision, leavesGap: boolean): 'notReplayable' {
    if (leavesGap) this.world.noteGap(receipt)
    if (receipt.verdict === 'hold') this.world.scratch.put(['erased hold', receipt.hold ?? ''], true)
    return 'notReplayable'
  }

  #attest({ receipt, evidence }: Case): keyof Replayed {
    const { verdict, repeats, seq } = receipt
    if (verdict === 'deny') return 'attested'
    if (verdict !== 'permit' || repeats === undefined)
      throw new Fault(`It is a ${verdict}, and its evidence shows no decision.`, seq)
    const first = this.world.scratch.event(repeats)?.record
    if (!first && this.world.gapAround(receipt)) return 'notReplayable'
    const isSame =
      first?.kind === 'call' &&
      isSameAction(first.action, actionOf(receipt.tool, evidence)) &&
      first.tenant === receipt.tenant &&
      first.principal === receipt.principal
    if (!isSame) throw new Fault(`It does not repeat the call in receipt ${repeats}.`, seq)
    return 'attested'
  }

  #difference(recorded: Case, decision: Decision): string | undefined {
    const { receipt, evidence } = recorded
    if (receipt.verdict === 'deny' && decision.verdict !== 'deny') {
      const hold = this.#approvals.get(receipt.hold)
      if (hold?.state === 'rejected' && isSameAction(hold.action, decision.call.record.action))
        return undefined
      if (receipt.rule === 'too-many-holds' && decision.verdict === 'hold') return undefined
    }

    const isPermit = decision.verdict === 'permit'
    const rule = isPermit ? undefined : decision.rule
    if (receipt.verdict !== decision.verdict || receipt.rule !== rule) {
      const by = (name: string | undefined) => (name ? ` by ${name}` : '')
      return `It says ${receipt.verdict}${by(receipt.rule)}, and its policy gives ${decision.verdict}${by(rule)}.`
    }
    // One rule can match in several ways, and any of them is a good reason, so rules are compared by name.
    const stated = isPermit ? receipt.observed : receipt.matches
    const found = isPermit ? decision.observed : decision.matches
    const isSame = (first: unknown, second: unknown) => canonicalJson(first) === canonicalJson(second)
    const hasSameReasons =
      isSame(
        stated?.map((match) => match.rule) ?? [],
        found.map((match) => match.rule.name),
      ) &&
      (!isPermit ||
        (receipt.reversibility === decision.call.record.reversibility && receipt.repeats === undefined))
    if (!hasSameReasons) return 'Its reasons are not those that its policy gives.'
    const isApproved = evidence.approval ?? receipt.hold ?? receipt.approvers
    return isPermit && isApproved ? this.#approvals.use(recorded, decision.call) : undefined
  }
}

const STRICTNESS: Record<Verdict, number> = { permit: 0, hold: 1, deny: 2 }

/**
 * Whether erasure outside its request can be why a decision comes out otherwise. Less history gives fewer
 * matches, so it excuses a looser verdict only under rules that fire in the absence of a step.
 */
function gapExplains(gap: 'principal' | 'tenant', verdict: Verdict, unapproved: Decision): boolean {
  if (unapproved.verdict === 'permit' || STRICTNESS[verdict] >= STRICTNESS[unapproved.verdict]) return true
  const feelsAbsence = ({ rule }: Match) =>
    (rule.scope === 'tenant' || rule.scope === gap) && (rule.requires.length > 0 || rule.match !== undefined)
  return unapproved.matches.length > 0 && unapproved.matches.every(feelsAbsence)
}
