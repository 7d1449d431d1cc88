import { hash } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import type { Scope } from '../../authority/scope.js'
import { canonicalJson } from '../../base/json.js'
import { type Decision, decide, denial } from '../../decision/decide.js'
import { withEndorsed } from '../../decision/endorsed.js'
import { refusalOf } from '../../decision/standing.js'
import { Call } from '../../history/call.js'
import type { Influence, StoredCall, StoredEvent } from '../../history/events.js'
import { asUnsent } from '../../history/events.js'
import { parseEvidence } from '../../history/evidence.js'
import { History } from '../../history/history.js'
import { influenceOf } from '../../history/influence.js'
import type { Policy } from '../../policy/program/compile.js'
import { Fault } from '../fault.js'
import type {
  About,
  DecisionEvidence,
  Recorded,
  RecordedDecision,
  RecordedMessage,
  RecordedOutcome,
} from './recorded.js'
import { type LoggedEvidence, Scratch } from './scratch.js'
import { Stops } from './stops.js'

const CACHED_SCOPES = 2000
const WHO = ['tenant', 'principal', 'agent', 'request', 'task'] as const
/** Their tasks end with a rolling request. One that a launcher opened in it, or an undo, does not. */
const ROLLING_ISSUERS = ['desktop', 'oauth']

/** A recorded call, with all that is needed to decide it again. */
export interface Case {
  receipt: RecordedDecision
  evidence: DecisionEvidence
  text: string
  scope: Scope
}

const UNSEEN_ACTION = 'unseen'

export const actionOf = (tool: string | undefined, { args, secret }: DecisionEvidence) =>
  secret ? UNSEEN_ACTION : hash('sha256', canonicalJson([tool, args]))

/** Two tries of one call can be kept differently, as a value becomes known to be secret. */
export const isSameAction = (first: string, second: string) =>
  first === second || first === UNSEEN_ACTION || second === UNSEEN_ACTION

/** What the monitor knew at each receipt, rebuilt from the receipts before it. */
export class World {
  readonly scratch: Scratch
  readonly #stops = new Stops()
  readonly #scopes = new LRUCache<number, Scope>({ max: CACHED_SCOPES })
  #seen: { policy: Policy; history: History } | undefined

  /** `stored` gives calls as the monitor kept them. A verifier believes none of that. */
  constructor(
    evidenceAt?: (place: string) => string | undefined,
    private readonly stored?: (seq: number) => StoredEvent | undefined,
  ) {
    this.scratch = new Scratch(evidenceAt)
  }

  historyUnder(policy: Policy): History {
    if (this.#seen?.policy !== policy)
      this.#seen = { policy, history: new History(this.scratch, policy.plans) }
    return this.#seen.history
  }

  /** Takes in anything but a decision. */
  take(receipt: Recorded, evidence: LoggedEvidence | undefined, policy: Policy | undefined): void {
    if (receipt.kind === 'stop' || receipt.kind === 'unstop') this.#stops.take(receipt)
    if (receipt.kind === 'token') {
      this.scratch.put(['scope', receipt.seq], evidence?.text ?? null)
      if (ROLLING_ISSUERS.includes(receipt.by) || this.scratch.get('rolling', receipt.parent ?? ''))
        this.scratch.put(['rolling', receipt.task], true)
    }
    if (receipt.kind === 'renewal' && receipt.request)
      this.scratch.put(['ended', receipt.request], receipt.seq)
    if (receipt.kind === 'revocation') this.scratch.put(['revoked', receipt.task], receipt.seq)
    if (receipt.kind === 'reconciliation' && receipt.status) this.#unsend(receipt.call, receipt.seq)
    if (receipt.kind !== 'message' && receipt.kind !== 'outcome') return
    if (evidence === undefined || !policy) this.noteGap(receipt)
    else this.scratch.addEvidence(receipt.seq, evidence)
    if (!policy) return
    if (receipt.kind === 'message') this.#addMessage(receipt, evidence?.text, this.historyUnder(policy))
    else this.#addOutcome(receipt, evidence, this.historyUnder(policy))
  }

  /** Undefined when its evidence, or its scope's, was erased. */
  caseOf(receipt: RecordedDecision, text: string | undefined): Case | undefined {
    const scope = this.#scopeOf(receipt)
    if (!scope || text === undefined) return undefined
    if (WHO.some((field) => scope[field] !== receipt[field]))
      throw new Fault(`The scope in receipt ${receipt.scope} is someone else's.`, receipt.seq)
    return { receipt, scope, text, evidence: parseEvidence(text) as unknown as DecisionEvidence }
  }

  /** How the call's token had ended, if it had. Erasure can hide only that one it was derived from was revoked. */
  endOf(receipt: RecordedDecision): string | undefined {
    const renewal = this.scratch.get<number>('ended', receipt.request)
    if (renewal && this.scratch.get('rolling', receipt.task))
      return `its request was ended in receipt ${renewal}`
    const revocation = [receipt, ...(this.#scopeOf(receipt)?.chain ?? [])]
      .map(({ task }) => this.scratch.get<number>('revoked', task) ?? 0)
      .find((seq) => seq > receipt.scope)
    return revocation ? `its token was revoked in receipt ${revocation}` : undefined
  }

  decide({ receipt, evidence, scope }: Case, policy: Policy, observing: boolean): Decision {
    const { seq, time, tool = '' } = receipt
    const { standing, endorsed, approval, share } = evidence
    const contract = policy.contracts.get(tool)
    if (!contract) return denial('withheld', 'The tool has no contract.')
    return decide(
      { seq, time, actor: scope, contract, action: actionOf(tool, evidence), evidence },
      withEndorsed(policy, endorsed ?? []),
      this.historyUnder(policy),
      {
        standing: standing && { ...standing, scope, stops: this.#stops.concerning(scope, tool) },
        approval,
        share,
        observing,
      },
    )
  }

  /** For a call that held secrets, the decision as it is recorded. Only what needs no arguments is checked. */
  takeOnTrust({ receipt, evidence, scope }: Case, policy: Policy): Decision {
    const { seq, time, tool = '', verdict, rule = '' } = receipt
    const { attested, standing } = evidence
    if (verdict === 'deny' || !attested || !standing) return denial('evidence', '')
    const { tenant, principal, request, task, agent, context } = scope
    const record = { ...attested.record, seq, time, tool, tenant, principal, request, task, agent, context }
    const call = new Call({ ...record, action: UNSEEN_ACTION }, this.historyUnder(policy).evidence, evidence)
    const refusal = refusalOf(
      { ...standing, scope, stops: this.#stops.concerning(scope, tool) },
      tool,
      time,
      call,
    )
    if (refusal) return denial(refusal.rule, refusal.reason, call)
    const matchesOf = (stated: RecordedDecision['matches'] = []) =>
      stated
        .flatMap((match) => policy.rules.filter(({ name }) => name === match.rule).slice(0, 1))
        .map((each) => ({ rule: each, steps: {} }))
    return verdict === 'hold'
      ? { verdict, call, rule, matches: matchesOf(receipt.matches) }
      : {
          verdict,
          call,
          templates: [],
          observed: matchesOf(receipt.observed),
          planProgress: attested.planProgress,
        }
  }

  addPermitted({ receipt, text }: Case, call: Call, policy: Policy): void {
    this.scratch.addEvidence(receipt.seq, { text })
    this.historyUnder(policy).addCall(call)
  }

  /** Something happened here that can no longer be rebuilt. */
  noteGap({ tenant, principal, request }: About): void {
    for (const key of [[tenant], [tenant, principal], [tenant, principal, request]])
      this.scratch.put(['gap', ...key], true)
  }

  /** The narrowest part of history around this receipt that has a gap. */
  gapAround({ tenant, principal, request }: About): 'request' | 'principal' | 'tenant' | undefined {
    if (!this.scratch.get('gap', tenant)) return undefined
    if (!this.scratch.get('gap', tenant, principal)) return 'tenant'
    return this.scratch.get('gap', tenant, principal, request) ? 'request' : 'principal'
  }

  #scopeOf({ scope: issue, seq }: RecordedDecision): Scope | undefined {
    if (!this.#scopes.has(issue)) {
      const text = this.scratch.get<string | null>('scope', issue)
      if (text === undefined)
        throw new Fault(`Its scope, receipt ${issue}, is not the issue of a token.`, seq)
      if (text !== null) this.#scopes.set(issue, parseEvidence(text) as unknown as Scope)
    }
    return this.#scopes.get(issue)
  }

  #unsend(call: number, seq: number): void {
    const stored = this.scratch.event(call) as StoredCall | undefined
    // An erased call is not in the rebuilt history.
    if (!stored) return
    const { record, outcome } = asUnsent(stored)
    if (!outcome || stored.outcome?.status !== 'unknown')
      throw new Fault(`It settles receipt ${call}, whose outcome was not unknown.`, seq)
    this.scratch.addOutcome(record, outcome)
    this.#seen = undefined
  }

  #addMessage(receipt: RecordedMessage, evidence: string | undefined, history: History): void {
    const { seq, time, tenant, principal, agent, request, task, context, from, sender } = receipt
    let brings: Influence | undefined
    if (sender) {
      const taken = history.request(sender.request).context(sender.context).influence
      brings = receipt.clean && taken ? { marks: taken.marks } : taken
    } else if (!receipt.trusted) brings = JSON.parse(evidence ?? '{}').brings ?? influenceOf(seq, true, [])
    history.addMessage({
      ...{ kind: 'message', seq, time, tenant, principal, agent, request, task, context },
      ...{ from, trusted: receipt.trusted ?? false, sender, brings },
    })
  }

  #addOutcome(receipt: RecordedOutcome, evidence: LoggedEvidence | undefined, history: History): void {
    const stored = this.scratch.event(receipt.call)
    if (!stored && this.gapAround(receipt) === 'request') return
    if (stored?.record.kind !== 'call' || stored.outcome || stored.record.request !== receipt.request)
      throw new Fault(
        `It is the outcome of receipt ${receipt.call}, which is not a running call.`,
        receipt.seq,
      )
    history.replayOutcome(
      stored.record,
      receipt,
      () => evidence?.text,
      () => this.stored?.(receipt.call),
    )
  }
}
