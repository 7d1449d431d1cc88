import { EventEmitter } from 'node:events'
import {
  approvalTermsOf,
  type Hold,
  type HoldState,
  isOpen,
  type MatchRecord,
  meaningOf,
  rulesOf,
  rulesWaiting,
  rulesWithin,
  standsUnder,
  voteProblem,
} from '../../authority/hold.js'
import type { Scope } from '../../authority/scope.js'
import { type Stop, stopCovers } from '../../authority/stops.js'
import { InterlockError } from '../../base/errors.js'
import type { Approval } from '../../decision/decide.js'
import type { Match } from '../../decision/matches.js'
import type { Call } from '../../history/call.js'
import type { Approver } from '../../policy/policy.js'
import { whoOf } from '../../receipts/receipt.js'
import type { Documents } from '../../store/store.js'
import { actorOf } from '../inputs/messages.js'
import type { Ledger } from '../ledger.js'
import type { Budgets } from '../tokens/budgets.js'
import type { Flags } from './flags.js'

export const MAX_OPEN_HOLDS_PER_REQUEST = 250
const OPEN = 'open'

export function matchRecordOf({ rule, steps }: Match): MatchRecord {
  return {
    rule: rule.name,
    steps: Object.fromEntries(Object.entries(steps).map(([name, { id }]) => [name, id])),
  }
}

/**
 * Calls that wait for people. Writes run inside a transaction; `change` is emitted at once, before it is durable.
 * `elsewhere` says that another node may have changed any of them.
 */
export class Holds extends EventEmitter<{ change: [Hold]; elsewhere: [] }> {
  readonly #holds: Documents<Hold>
  /** The last hold for each action of each context. */
  readonly #latest: Documents<string>
  readonly #openCounts: Documents<number>

  constructor(
    private readonly ledger: Ledger,
    private readonly budgets: Budgets,
    private readonly flags: Flags,
    readonly expiresMs: number,
  ) {
    super()
    // Every waiting call listens.
    this.setMaxListeners(0)
    this.#holds = ledger.store.documents('hold')
    this.#latest = ledger.store.documents('latest-hold')
    this.#openCounts = ledger.store.documents('open-holds')
  }

  /** As it stands now: one whose deadline has passed is expired, though that may not be recorded yet. */
  get(id: string, tenant?: string): Hold {
    const hold = this.#holds.get(id)
    if (!hold || (tenant ?? hold.tenant) !== hold.tenant)
      throw new InterlockError('not-found', `There is no hold "${id}".`)
    return isOpen(hold) && this.ledger.now() >= hold.expiresAt ? { ...hold, state: 'expired' } : hold
  }

  /** The holds recorded as pending or approved, oldest first. */
  open(): Hold[] {
    return this.#holds.list(OPEN).sort((first, second) => first.receipt - second.receipt)
  }

  /** The holds that can still be decided, oldest first. With no tenant, every tenant's. */
  pending(tenant: string | undefined): Hold[] {
    const now = this.ledger.now()
    return this.open().filter(
      (hold) => hold.state === 'pending' && now < hold.expiresAt && (tenant ?? hold.tenant) === hold.tenant,
    )
  }

  latestFor({ context }: Scope, action: string): Hold | undefined {
    const id = this.#latest.get(`${context}\n${action}`)
    return id === undefined ? undefined : this.get(id)
  }

  hasRoom({ request }: Scope): boolean {
    return (this.#openCounts.get(request) ?? 0) < MAX_OPEN_HOLDS_PER_REQUEST
  }

  /** What approving the hold covers; undefined if what it showed is no longer what the call would do. */
  approvalOf(hold: Hold, call: Call): Approval | undefined {
    const { policy, store } = this.ledger
    if (!standsUnder(hold, policy.version) || hold.meaning !== meaningOf(call)) return undefined
    const isRewritten = (key: string) => store.writers(hold.tenant, key, hold.receipt, call.id).length > 0
    return [...call.reads, ...call.writes].some(isRewritten)
      ? undefined
      : { rules: rulesOf(hold), shownAt: hold.receipt }
  }

  create(id: string, scope: Scope, call: Call, matches: readonly Match[]): Hold {
    const { seq, time, tool, does, action } = call.record
    const terms = matches.map(({ rule }) => rule.approval)
    const escalatesMs = Math.min(...terms.map(({ escalate }) => escalate?.afterMs ?? Infinity))
    // Leave is one approver's word, so a call that needs more gives none.
    const leave = terms.every(({ quorum }) => quorum <= 1) ? call.leave?.() : undefined
    const hold: Hold = {
      ...{
        id,
        state: 'pending',
        ...actorOf(scope),
        chain: scope.chain,
        budget: scope.budget,
        tool,
        does,
        action,
      },
      meaning: meaningOf(call),
      policy: this.ledger.policy.version,
      receipt: seq,
      matches: matches.map(matchRecordOf),
      ...approvalTermsOf(matches.map(({ rule }) => rule)),
      createdAt: time,
      expiresAt: time + Math.min(...terms.map(({ deadlineMs }) => deadlineMs ?? this.expiresMs)),
      escalatesAt: escalatesMs === Infinity ? undefined : time + escalatesMs,
      votes: [],
      leave: leave?.length ? leave : undefined,
    }
    this.#latest.put(`${scope.context}\n${action}`, id)
    return this.save(hold)
  }

  /** Ends a hold in a way that no other receipt records. */
  close(hold: Hold, state: Extract<HoldState, 'expired' | 'void' | 'cancelled' | 'used'>): void {
    const wasPending = this.#holds.get(hold.id)?.state === 'pending'
    const silent = this.approversOf(hold).filter(
      ({ name }) => !hold.votes.some(({ approver }) => approver === name),
    )
    const breach = state === 'expired' && wasPending ? silent.map(({ name }) => name) : undefined
    this.ledger.record({ kind: 'hold', ...whoOf(hold), hold: hold.id, state, breach })
    this.save({ ...hold, state })
    if (breach) this.flags.raiseFor(hold.receipt, hold.matches)
  }

  save(hold: Hold): Hold {
    const stored = this.#holds.get(hold.id)
    const opened = Number(isOpen(hold)) - Number(stored !== undefined && isOpen(stored))
    const count = (this.#openCounts.get(hold.request) ?? 0) + opened
    if (count > 0) this.#openCounts.put(hold.request, count)
    else this.#openCounts.remove(hold.request)
    this.#holds.put(hold.id, hold, isOpen(hold) ? OPEN : undefined)
    this.budgets.setHold(hold.budget, hold.id, isOpen(hold) ? hold.expiresAt : undefined, this.ledger.now())
    this.emit('change', hold)
    return hold
  }

  /** The approvers with authority over one or more of the rules that matched. */
  approversOf(hold: Hold): Approver[] {
    const { approvers, rules } = this.ledger.policy
    return [...approvers.values()].filter((each) => rulesWithin(each, hold, rules).length > 0)
  }

  /** Whom to ask for a yes: of the approvers who could still give one, the one who settles the most rules. */
  nextApprover(hold: Hold): string | undefined {
    const { approvers, rules } = this.ledger.policy
    const waiting = rulesWaiting(hold)
    return this.approversOf(hold)
      .map((each) => ({
        approver: each.name,
        rules: rulesWithin(each, hold, rules).filter((rule) => waiting.includes(rule)),
      }))
      .filter((vote) => !voteProblem(hold, { ...vote, verdict: 'approve' }, approvers))
      .sort((first, second) => second.rules.length - first.rules.length)[0]?.approver
  }

  cancelUnder(stop: Stop): void {
    for (const hold of this.open()) {
      if (stopCovers(stop, { scope: hold, tool: hold.tool, does: hold.does }, this.ledger.now()))
        this.close(hold, 'cancelled')
    }
  }
}
