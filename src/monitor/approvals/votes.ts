import {
  type Hold,
  loanProblem,
  mayDecide,
  onlySome,
  rulesOf,
  rulesWaiting,
  rulesWithin,
  standsUnder,
  type Vote,
  voteProblem,
  withVote,
} from '../../authority/hold.js'
import { InterlockError } from '../../base/errors.js'
import { suggest } from '../../base/suggest.js'
import type { Approver } from '../../policy/policy.js'
import { type SignedVote, whoOf } from '../../receipts/receipt.js'
import type { Documents } from '../../store/store.js'
import type { Ledger } from '../ledger.js'
import type { Flags } from './flags.js'
import type { Holds } from './holds.js'
import type { Shares } from './shares.js'

/** One approver's authority, lent to another for a time. It cannot be lent on. */
export interface Loan {
  approver: string
  to: string
  expiresAt: number
  receipt?: number
}

/** How a vote was given. `grounds` says why an unsigned one was taken for the approver's. */
export interface Manner {
  signed?: SignedVote
  shareMs?: number
  via?: 'prompt' | 'slack'
  grounds?: object
}

/** Approvers' decisions, and who may make them. Writes run inside a transaction. */
export class Votes {
  readonly #loans: Documents<Loan>

  constructor(
    private readonly ledger: Ledger,
    private readonly holds: Holds,
    private readonly flags: Flags,
    private readonly shares: Shares,
  ) {
    this.#loans = ledger.store.documents('loan')
  }

  approver(name: string): Approver {
    const { approvers } = this.ledger.policy
    const approver = approvers.get(name)
    if (approver) return approver
    throw new InterlockError(
      'invalid',
      `The policy has no approver "${name}". ${suggest(name, approvers.keys())}`,
    )
  }

  /** Throws unless the approver's own authority covers each of the rules. */
  checkAuthority(name: string, rules: readonly string[], toDo: string): void {
    const approver = this.approver(name)
    const beyond = rules.filter((rule) => !mayDecide(approver, rule, this.ledger.policy.rules))
    if (beyond.length > 0)
      throw new InterlockError(
        'refused',
        `"${name}" has no authority over ${beyond.join(', ')}, so cannot ${toDo}.`,
      )
  }

  /** Whether the approver's yes is the last that the hold needs. Throws if they cannot give one. */
  wouldApprove(hold: Hold, name: string): boolean {
    const { vote, problem } = this.ballot(hold, name, 'approve')
    if (problem) throw new InterlockError('refused', problem)
    return withVote(hold, { ...vote, time: 0, receipt: 0 }).state === 'approved'
  }

  loansTo(name: string): Loan[] {
    return this.#loans.list(name).filter(({ expiresAt }) => expiresAt > this.ledger.now())
  }

  /** The vote that the approver would cast, or why they cannot. It is under their own authority or one lent to them. */
  ballot(
    hold: Hold,
    name: string,
    verdict: Vote['verdict'],
    shareMs?: number,
  ): { vote: Omit<Vote, 'time' | 'receipt'>; problem?: string } {
    const { rules, approvers } = this.ledger.policy
    const waiting = rulesWaiting(hold)
    const use = (within: string[]) => within.filter((rule) => waiting.includes(rule)).length
    const [seat] = [
      this.approver(name),
      ...this.loansTo(name).flatMap((loan) => approvers.get(loan.approver) ?? []),
    ]
      .map((approver) => ({ holder: approver.name, within: rulesWithin(approver, hold, rules) }))
      .filter(({ within }) => within.length > 0)
      .sort((first, second) => use(second.within) - use(first.within))
    if (!seat) {
      const problem = `"${name}" has no authority over ${rulesOf(hold).join(', ')}.`
      return { vote: { approver: name, verdict, rules: [] }, problem }
    }
    const onBehalfOf = seat.holder === name ? undefined : seat.holder
    const vote = { approver: name, onBehalfOf, verdict, rules: onlySome(hold, seat.within), shareMs }
    return { vote, problem: voteProblem(hold, vote, approvers) }
  }

  cast(
    id: string,
    name: string,
    verdict: Vote['verdict'],
    given?: string,
    { signed, shareMs, via, grounds }: Manner = {},
  ): Hold {
    const hold = this.holds.get(id, this.approver(name).tenant)
    const { vote, problem } = this.ballot(hold, name, verdict, shareMs)
    if (problem) throw new InterlockError('refused', problem)
    if (shareMs) this.shares.add(hold)

    const reason = given && this.ledger.secrets.hideInRemark(given, hold.request)
    const { seq, time } = this.ledger.record(
      { kind: 'vote', ...whoOf(hold), hold: id, ...vote, signed, via },
      reason || grounds ? { reason, ...grounds } : undefined,
    )
    const voted = withVote(hold, { ...vote, reason, time, receipt: seq })
    if (!standsUnder(hold, this.ledger.policy.version)) voted.outdated = true
    // Leave is stated before it is given, and a message in Slack states none.
    if (via === 'slack') voted.leave = undefined
    if (voted.state === 'rejected') this.flags.raiseFor(hold.receipt, hold.matches)
    // The agent has a full period to come back, however late the decision was. A rejection stands as long.
    return this.holds.save(
      voted.state === 'pending' ? voted : { ...voted, expiresAt: time + this.holds.expiresMs },
    )
  }

  /** A period of zero takes the loan back. */
  lend(name: string, to: string, periodMs: number, by?: string): Loan {
    if (this.approver(name).tenant !== this.approver(to).tenant || name === to) {
      throw new InterlockError(
        'refused',
        'Authority can be lent only to another approver of the same tenant.',
      )
    }
    const problem = periodMs > 0 && loanProblem(name, to, this.ledger.policy.approvers)
    if (problem) throw new InterlockError('refused', problem)
    const loan = { approver: name, to, expiresAt: this.ledger.now() + periodMs }
    const { seq } = this.ledger.record({ kind: 'delegation', ...loan, by })
    this.#loans.put(`${name}\n${to}`, { ...loan, receipt: seq }, to)
    return loan
  }
}
