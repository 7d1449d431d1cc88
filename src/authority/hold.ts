import { hash } from 'node:crypto'
import { formatDuration } from '../base/duration.js'
import { canonicalJson } from '../base/json.js'
import type { Leave } from '../contracts/places.js'
import type { Call } from '../history/call.js'
import type { Actor } from '../history/events.js'
import type { Approver, Rule } from '../policy/policy.js'
import type { Scope } from './scope.js'

/** `approved` waits to be used. `void` was overtaken by events, and `cancelled` by a stop. */
export type HoldState = 'pending' | 'approved' | 'rejected' | 'expired' | 'used' | 'void' | 'cancelled'

/** One match of one rule, with the event that stood for each step. */
export interface MatchRecord {
  rule: string
  steps: Record<string, number>
}

export interface Vote {
  approver: string
  /** The approver whose authority was lent, if it was not their own. */
  onBehalfOf?: string
  verdict: 'approve' | 'reject'
  /** The rules that the vote counts for, where its approver has authority over only some of the hold's. */
  rules?: readonly string[]
  reason?: string
  /** For how long it also shares what was read before the hold. */
  shareMs?: number
  time: number
  receipt: number
}

export interface Hold extends Actor, Pick<Scope, 'chain' | 'budget'> {
  id: string
  state: HoldState
  tool: string
  does: readonly string[]
  action: string
  /** A digest of what the action came to: the same arguments can reach another file once a link has moved. */
  meaning: string
  policy: string
  /** The version that an upgrade made of `policy` before anyone had voted. */
  carriedTo?: string
  /** Set once it has a vote from under another version, which a rollback of the policy must not make good. */
  outdated?: true
  /** The receipt that held the call. What came later was not shown to the approver. */
  receipt: number
  matches: readonly MatchRecord[]
  /** How many different approvers must agree, by the rule that asks for most. */
  quorum: number
  /** The same by rule. A hold without it needs `quorum` for each. */
  quorums?: Record<string, number>
  /** Whether the request's own principal may not be one of them. */
  independent: boolean
  createdAt: number
  expiresAt: number
  /** When, if it is still pending, further approvers are called on. */
  escalatesAt?: number
  escalated?: boolean
  /** Set once a client has put the hold to its own person. */
  asked?: true
  votes: readonly Vote[]
  sharedUntil?: number
  /** What is endorsed as well, once the call is approved and runs. */
  leave?: readonly Leave[]
}

export function meaningOf({
  record: { does, reversibility, targets, external, reads, writes, exposes },
}: Call): string {
  return hash('sha256', canonicalJson({ does, reversibility, targets, external, reads, writes, exposes }))
}

export const rulesOf = ({ matches }: Hold) => [...new Set(matches.map(({ rule }) => rule))]

/** What a question must say of the leave that a yes gives. Empty when it gives none. */
export function leaveText(leave: Hold['leave'] = []): string {
  const named = ({ place: { kind, text } }: Leave) =>
    kind === 'path'
      ? `working in ${text}`
      : text
          .replace(/^read:/, 'reading ')
          .replace(/^name:service /, 'using ')
          .replace(/^name:/, '')
  const parts = [...new Set(leave.map(({ forMs }) => forMs))].map((period) => {
    const places = leave.filter(({ forMs }) => forMs === period).map(named)
    return `${places.join(', ')} for ${period ? formatDuration(period) : 'the rest of this conversation'}`
  })
  return parts.length > 0 ? `A yes also covers ${parts.join(', and ')}.` : ''
}

/** The policy version under which the hold's approvers decide, and under which alone their approval stands. */
export const policyOf = ({ carriedTo, policy }: Hold) => carriedTo ?? policy

/** Whether an approval of the hold can stand under this version of the policy. */
export const standsUnder = (hold: Hold, version: string) => policyOf(hold) === version && !hold.outdated

export const isOpen = ({ state }: Hold) => state === 'pending' || state === 'approved'

/** Whether the approver has authority over the rule, by its name or its family's. */
export function mayDecide({ may }: Approver, name: string, rules: readonly Rule[]): boolean {
  return may.includes(name) || may.includes(rules.find((rule) => rule.name === name)?.family ?? name)
}

/** The terms on which a hold for these rules is approved. */
export function approvalTermsOf(rules: readonly Rule[]): Pick<Hold, 'quorum' | 'quorums' | 'independent'> {
  const ascending = rules.toSorted((first, second) => first.approval.quorum - second.approval.quorum)
  return {
    quorum: ascending.at(-1)?.approval.quorum ?? 1,
    quorums: Object.fromEntries(ascending.map(({ name, approval }) => [name, approval.quorum])),
    independent: rules.some(({ approval }) => approval.independent),
  }
}

/** The rules of the hold over which the approver has authority. */
export function rulesWithin(approver: Approver, hold: Hold, rules: readonly Rule[]): string[] {
  const isEscalatedTo = (name: string) =>
    hold.escalated &&
    rules
      .find((rule) => rule.name === name)
      ?.approval.escalate?.to.some((to) => (approver.seats ?? [approver.name]).includes(to))
  if (approver.tenant !== hold.tenant) return []
  return rulesOf(hold).filter((name) => isEscalatedTo(name) || mayDecide(approver, name, rules))
}

/** A vote's `rules`, given those over which its approver has authority. */
export const onlySome = (hold: Hold, within: readonly string[]) =>
  within.length < rulesOf(hold).length ? within : undefined

/** The rules of the hold that still lack a yes. */
export function rulesWaiting(hold: Hold): string[] {
  const yeses = (rule: string) =>
    hold.votes.filter(({ verdict, rules }) => verdict === 'approve' && (rules?.includes(rule) ?? true)).length
  return rulesOf(hold).filter((rule) => yeses(rule) < (hold.quorums?.[rule] ?? hold.quorum))
}

/** The hold after one more vote. One rejection settles it, and an approval needs each rule's quorum. */
export function withVote(hold: Hold, vote: Vote): Hold {
  const voted = { ...hold, votes: [...hold.votes, vote] }
  if (vote.verdict === 'reject') return { ...voted, state: 'rejected', sharedUntil: undefined }
  const sharedUntil = vote.shareMs && vote.time + vote.shareMs
  return { ...voted, state: rulesWaiting(voted).length === 0 ? 'approved' : 'pending', sharedUntil }
}

/** A member of a group has a name for each set of groups that they have signed in with, beside any of their own. */
function isSamePerson(approvers: ReadonlyMap<string, Approver>, first: string, second = ''): boolean {
  const [one, other] = [approvers.get(first), approvers.get(second)]
  const sharesAddress = one?.email !== undefined && one.email.toLowerCase() === other?.email?.toLowerCase()
  // A group's own credential may be in the hands of any member.
  const sharesSeat = one?.seats?.includes(second) || other?.seats?.includes(first)
  return first === second || sharesSeat || (sharesAddress && Boolean(one?.seats ?? other?.seats))
}

/** A principal who signed in is known by address, and an undo is its approver's own request. */
function hasAsked(
  approvers: ReadonlyMap<string, Approver>,
  name: string,
  { principal, agent }: Hold,
): boolean {
  const askers = [principal, /^approver:(.+)/.exec(agent)?.[1]]
  return (
    approvers.get(name)?.email?.toLowerCase() === principal.toLowerCase() ||
    askers.some((asker) => isSamePerson(approvers, name, asker))
  )
}

/** A loan is not signed, so it must not let the operator vote for an approver who keeps their own key. */
export function loanProblem(lender: string, to: string, approvers: ReadonlyMap<string, Approver>) {
  // A loan would outlast its lender's membership.
  if (approvers.get(lender)?.seats) return 'Authority that comes from a group cannot be lent.'
  if (!approvers.get(lender)?.key || approvers.get(to)?.key) return undefined
  return `The policy states a key for "${lender}", so only an approver with a stated key can vote for them.`
}

/** Says why this approver cannot vote on the hold, their authority over its rules aside. */
export function voteProblem(
  hold: Hold,
  { approver, onBehalfOf, verdict, rules, shareMs }: Omit<Vote, 'time' | 'receipt'>,
  approvers: ReadonlyMap<string, Approver>,
) {
  const withdrawn = hold.state === 'approved' && verdict === 'reject'
  if (hold.state !== 'pending' && !withdrawn)
    return `Hold ${hold.id} is ${hold.state}, so it cannot be decided.`
  if (verdict === 'reject') return undefined
  if (rules && shareMs) return "Sharing takes authority over all of the hold's rules."
  const waiting = rulesWaiting(hold)
  if (rules && !rules.some((rule) => waiting.includes(rule)))
    return `Hold ${hold.id} waits for an approver of ${waiting.join(', ')}.`
  const unsound = onBehalfOf && loanProblem(onBehalfOf, approver, approvers)
  if (unsound) return unsound
  const people = [approver, onBehalfOf ?? approver]
  if (hold.independent && people.some((name) => hasAsked(approvers, name, hold)))
    return 'Nobody may approve their own request under this rule.'
  // Lending authority must not turn one person, or one seat, into two votes.
  const voted = hold.votes.flatMap((vote) => [vote.approver, vote.onBehalfOf])
  const hasVoted = people.some((name) => voted.some((earlier) => isSamePerson(approvers, name, earlier)))
  return hasVoted ? `Hold ${hold.id} needs another approver.` : undefined
}
