import {
  approvalTermsOf,
  type Hold,
  meaningOf,
  onlySome,
  policyOf,
  rulesOf,
  rulesWithin,
  voteProblem,
  withVote,
} from '../../authority/hold.js'
import { SHARED_RULE, shareCovers } from '../../authority/share.js'
import { canonicalJson } from '../../base/json.js'
import type { Match } from '../../decision/matches.js'
import type { Call } from '../../history/call.js'
import type { CallRecord } from '../../history/events.js'
import type { Policy } from '../../policy/program/compile.js'
import type { Recorded, RecordedVote } from './recorded.js'
import type { Scratch } from './scratch.js'
import { type Case, isSameAction } from './world.js'

/** Holds and their votes, as the log tells them. Methods that check return what is wrong, if anything. */
export class Approvals {
  constructor(private readonly scratch: Scratch) {}

  get(id: string | undefined): Hold | undefined {
    return this.scratch.get('hold', id ?? '')
  }

  /** The terms come from the rules that the replay matched, and not from the receipt. */
  open({ receipt, scope }: Case, call: Call, matches: readonly Match[]): void {
    const { hold: id, policy, seq, time } = receipt
    if (id === undefined || this.get(id)) return
    const { tenant, principal, request, task, agent, context } = scope
    const { tool, does, action } = call.record
    if (matches.some(({ rule }) => rule.name === SHARED_RULE)) this.scratch.put(['held', id], call.record)
    this.#save({
      ...{ id, state: 'pending', tenant, principal, request, task, agent, context, chain: [], budget: [] },
      ...{ tool, does, action, meaning: meaningOf(call), policy, receipt: seq, votes: [] },
      matches: matches.map(({ rule }) => ({ rule: rule.name, steps: {} })),
      ...approvalTermsOf(matches.map(({ rule }) => rule)),
      // How long a hold lasts is the deployment's setting. A `hold` receipt tells of its end.
      ...{ createdAt: time, expiresAt: Number.MAX_SAFE_INTEGER },
    })
  }

  take(receipt: Recorded): void {
    if (receipt.kind === 'delegation')
      this.scratch.put(['loan', receipt.approver, receipt.to], receipt.expiresAt)
    if (receipt.kind === 'enrolment' && receipt.countersigned)
      this.scratch.put(['vouched', receipt.approver, receipt.key], receipt.countersigned.own.key)
    if (receipt.kind !== 'hold' && receipt.kind !== 'unshare') return
    const hold = this.get(receipt.hold)
    if (!hold) return
    if (receipt.kind === 'unshare') this.#save({ ...hold, sharedUntil: undefined })
    else if (receipt.state === 'escalated') this.#save({ ...hold, escalated: true })
    else if (receipt.state !== 'carried') this.#save({ ...hold, state: receipt.state })
    // A vote is never carried to another policy.
    else if (hold.votes.length === 0) this.#save({ ...hold, carriedTo: receipt.policy })
  }

  vote(vote: RecordedVote, policy: Policy): string | undefined {
    const { approver, onBehalfOf, verdict, shareMs, time, seq } = vote
    const hold = this.get(vote.hold)
    if (!hold) return `No decision made hold ${vote.hold}.`
    const seat = policy.approvers.get(onBehalfOf ?? approver)
    const isLent = !onBehalfOf || time <= (this.scratch.get<number>('loan', onBehalfOf, approver) ?? 0)
    const within = seat ? rulesWithin(seat, hold, policy.rules) : []
    if (!isLent || within.length === 0) return `"${approver}" had no authority over hold ${hold.id}.`
    const ownKey = policy.approvers.get(approver)?.key
    if (
      ownKey &&
      ownKey !== vote.signed?.key &&
      ownKey !== this.scratch.get('vouched', approver, vote.signed?.key ?? '')
    )
      return `It is not signed with the key that the policy states for "${approver}".`
    // The rules that the vote counts for come from the policy, and not from the receipt.
    const cast = { approver, onBehalfOf, verdict, shareMs, rules: onlySome(hold, within), time, receipt: seq }
    const problem = voteProblem(hold, cast, policy.approvers)
    if (!problem) this.#save(withVote(hold, cast))
    return problem
  }

  /** An approval covers one execution of one exact action, as it was shown. */
  use({ receipt, evidence, scope }: Case, call: Call): string | undefined {
    const hold = this.get(receipt.hold)
    if (!hold) return 'It rests on an approval, and no decision held the call.'
    if (hold.state !== 'approved') return `It rests on hold ${hold.id}, which was ${hold.state}.`
    this.#save({ ...hold, state: 'used' })
    const { shownAt, rules = [] } = evidence.approval ?? {}
    const voters = hold.votes.map(({ approver }) => approver)
    // After an erasure the replay can find fewer rules than were shown, and so need fewer votes.
    const isPartial = this.scratch.get('erased hold', hold.id)
    const claimedRules = isPartial ? rules.filter((rule) => rulesOf(hold).includes(rule)) : rules
    const approvers = isPartial ? receipt.approvers?.slice(0, voters.length) : receipt.approvers
    const held = [hold.context, hold.meaning, policyOf(hold), hold.receipt, rulesOf(hold)]
    const claimed = [scope.context, meaningOf(call), receipt.policy, shownAt, claimedRules]
    if (!isSameAction(hold.action, call.record.action) || canonicalJson(held) !== canonicalJson(claimed))
      return `It is not what hold ${hold.id} showed.`
    if (canonicalJson(approvers) !== canonicalJson(voters))
      return `Its approvers are not those who voted on hold ${hold.id}.`
    const isRewritten = (key: string) =>
      this.scratch.writers(hold.tenant, key, hold.receipt, call.id).length > 0
    return [...call.reads, ...call.writes].some(isRewritten)
      ? `What it names was written after hold ${hold.id}.`
      : undefined
  }

  /** A share stands for calls to the places that its hold showed, for the period that the vote gave. */
  rely({ receipt, evidence: { share } }: Case, call: Call, policy: Policy): string | undefined {
    if (receipt.share === undefined && share === undefined) return undefined
    // An erasure can take the labels that it was for, and then it lifts nothing.
    if (call.exposes.length === 0 && this.scratch.get('erased hold', receipt.share ?? '')) return undefined
    const hold = this.get(receipt.share)
    const held = hold && this.scratch.get<CallRecord>('held', hold.id)
    const stands = held && share?.shownAt === hold.receipt && shareCovers(hold, held, call, policy)
    return stands ? undefined : 'It rests on a share that did not stand for it.'
  }

  #save(hold: Hold): void {
    this.scratch.put(['hold', hold.id], hold)
  }
}
