import type { Hold } from '../../authority/hold.js'
import type { VerifiedScope } from '../../authority/scope.js'
import { InterlockError } from '../../base/errors.js'
import type { Denial, Permit } from '../../decision/decide.js'
import { amountsOf } from '../../decision/standing.js'
import type { Call } from '../../history/call.js'
import type { StoredCall } from '../../history/events.js'
import { influenceOf } from '../../history/influence.js'
import type { SafeState } from '../../policy/policy.js'
import type { DecisionReceipt } from '../../receipts/receipt.js'
import { matchRecordOf } from '../approvals/holds.js'
import type { Ask, Refused } from '../ask.js'
import { recordInput } from '../inputs/messages.js'
import { newId, type Stamp } from '../ledger.js'
import type { Parts } from '../parts.js'
import { veilOf } from '../secrets/veil.js'
import { callerKeyOf, duplicateOf, maySeeResult, rewordedPaymentOf } from './duplicates.js'
import type { Flight } from './flights.js'
import { type Judgement, judge } from './judge.js'
import { endedToken, type Prepared } from './prepare.js'
import { denialText, holdText } from './refusals.js'

export type Ruling =
  | { verdict: 'permit'; flight: Flight }
  | { verdict: 'repeat'; first: StoredCall; receipt: number }
  /** The same call is under way, or the policy has just changed. Nothing was recorded; ask again once `landed`. */
  | { verdict: 'join'; landed: Promise<void> }
  | { verdict: 'hold'; hold: Hold; answer: Refused }
  | { verdict: 'deny'; answer: Refused; safeState?: SafeState }

const asKept = (call: Call) => call.kept ?? call

/** One call's turn in the store: the decision, its receipt, and all that follows from it. */
export class Turn {
  readonly #stamp: Stamp

  constructor(
    private readonly parts: Parts,
    private readonly scope: VerifiedScope,
    private readonly ask: Ask,
  ) {
    this.#stamp = parts.ledger.stamp()
  }

  rule(prepared: Prepared | Denial): Ruling {
    const { parts, scope, ask } = this
    if (!parts.ledger.isPolicyRecorded)
      throw new InterlockError('unavailable', 'A change of policy could not be recorded.')
    if ('verdict' in prepared) return this.#deny(prepared, { decision: prepared })
    const ended = endedToken(parts, scope)
    if (ended) return this.#deny(ended, { decision: ended })
    if (prepared.contract !== parts.ledger.policy.contracts.get(ask.tool))
      return { verdict: 'join', landed: Promise.resolve() }
    const duplicate = duplicateOf(parts, scope, ask, prepared)
    if (duplicate?.verdict === 'join') return { verdict: 'join', landed: duplicate.flight.landed() }
    if (duplicate?.verdict === 'repeat') return this.#repeat(duplicate.first)

    const judgement = duplicate ? { decision: duplicate } : judge(parts, scope, ask, prepared, this.#stamp)
    const { decision } = judgement
    if (decision.verdict === 'deny') return this.#deny(decision, judgement)
    const { call } = decision
    const reworded = rewordedPaymentOf(parts, asKept(call).record)
    if (reworded?.verdict === 'join') return { verdict: 'join', landed: reworded.flight.landed() }
    if (reworded)
      return this.#deny(reworded, { proposal: judgement.proposal, decision: { ...reworded, call } })
    return decision.verdict === 'hold'
      ? this.#hold(decision, judgement)
      : this.#permit(decision, judgement, prepared)
  }

  #permit(
    { call, templates, observed, planProgress }: Permit,
    judgement: Judgement,
    prepared: Prepared,
  ): Ruling {
    const { ledger, budgets, holds, attempts, flights } = this.parts
    const { hold, overtaken, standing } = judgement
    this.#record(judgement, {
      verdict: 'permit',
      templates: templates.length > 0 ? templates : undefined,
      observed:
        observed.length > 0
          ? observed.map((match) => ({
              ...matchRecordOf(match),
              verdict: match.rule.verdict === 'forbid' ? 'deny' : 'hold',
            }))
          : undefined,
      matches: hold && [...hold.matches],
      hold: hold?.id,
      approvers: hold?.votes.map(({ approver }) => approver),
    })
    ledger.history.addCall(asKept(call))
    budgets.charge(
      this.scope,
      amountsOf(standing?.isRetry ?? false, call.record.spend),
      planProgress,
      this.#stamp.time,
    )
    if (hold) holds.save({ ...hold, state: 'used' })
    if (overtaken) holds.close(overtaken, 'void')
    const key = callerKeyOf(this.ask, prepared)
    if (key !== undefined) attempts.noteKey(call.record, key)
    if (prepared.contract.idempotency) attempts.noteRetry(call.record)
    return { verdict: 'permit', flight: flights.add(this.scope, asKept(call), this.ask.caller) }
  }

  #hold(
    { call, rule, matches }: Extract<Judgement['decision'], { verdict: 'hold' }>,
    judgement: Judgement,
  ): Ruling {
    const { holds, linkToHold } = this.parts
    const id = judgement.hold?.id ?? newId('hold')
    this.#record(judgement, { verdict: 'hold', rule, matches: matches.map(matchRecordOf), hold: id })
    if (judgement.overtaken) holds.close(judgement.overtaken, 'void')
    const hold = judgement.hold ?? holds.create(id, this.scope, asKept(call), matches)
    if (call.kept) this.parts.secrets.held.set(id, this.ask.args)
    const isSteered = matches.some((match) => match.rule.family === 'untrusted-steering')
    const text = holdText(
      hold,
      matches.map((match) => match.rule),
      isSteered ? doubtsIn(call) : [],
      linkToHold?.(id),
    )
    return {
      verdict: 'hold',
      hold,
      answer: { verdict: 'hold', rule, text, receipt: this.#stamp.seq, hold: id },
    }
  }

  #deny({ rule, reason, matches, fault }: Denial, judgement: Judgement): Ruling {
    const { ledger, flags } = this.parts
    const receipt = this.#stamp.seq
    const records = matches.map(matchRecordOf)
    const flagged = flags.raiseFor(receipt, records)
    const hold = judgement.hold?.id
    this.#record(judgement, {
      ...{ verdict: 'deny', rule, hold },
      matches: records.length > 0 ? records : undefined,
      flagged: flagged.length > 0 ? flagged.map(({ call }) => call) : undefined,
    })
    const safeState = fault ? ledger.policy.onFault : matches[0]?.rule.onDeny
    return {
      verdict: 'deny',
      safeState,
      answer: {
        verdict: 'deny',
        rule,
        text: denialText(rule, this.#masked(reason), flagged),
        receipt,
        hold,
        flagged,
      },
    }
  }

  #repeat(first: StoredCall): Ruling {
    const { ledger } = this.parts
    const { record } = first
    this.#record(undefined, { verdict: 'permit', repeats: record.seq })
    // Without its outcome, the caller is told only that the call took effect.
    if (!maySeeResult(this.scope, first))
      return { verdict: 'repeat', first: { record }, receipt: this.#stamp.seq }
    if (record.context !== this.scope.context) {
      // The result now reaches a context that has not seen it.
      const { untrusted, marks } = ledger.history.restore(first)
      recordInput(
        ledger,
        this.scope,
        record.tool,
        '',
        influenceOf(record.seq, untrusted, marks) ?? { marks: {} },
      )
    }
    return { verdict: 'repeat', first, receipt: this.#stamp.seq }
  }

  #masked(text: string): string {
    return this.parts.secrets.maskFor(this.scope.request).text(text)
  }

  #record(
    judgement: Judgement | undefined,
    verdict: Pick<DecisionReceipt, 'verdict'> & Partial<DecisionReceipt>,
  ): void {
    const { ledger, store } = this.parts
    const { scope, ask } = this
    const { decision, proposal, standing, endorsed, approval, share } = judgement ?? {}
    const call = decision?.call
    // This runs for every call, and on Node 20 spreading an object costs several times what assigning does.
    const receipt: DecisionReceipt = Object.assign(
      {
        kind: 'decision' as const,
        tenant: scope.tenant,
        principal: scope.principal,
        agent: scope.agent,
        request: scope.request,
        task: scope.task,
        chain: scope.chain.length > 0 ? scope.chain : undefined,
        scope: scope.receipt,
        tool: ledger.policy.contracts.has(ask.tool) ? ask.tool : undefined,
        policy: ledger.policy.version,
        history: { request: ledger.history.request(scope.request).mark },
        reversibility: call?.record.reversibility,
        share: share?.hold,
      },
      verdict,
    )
    const veil = proposal ? proposal.veil : veilOf(this.parts, scope.request, ask)
    const evidence = Object.assign(
      {
        args: ask.args,
        tool: receipt.tool ? undefined : this.#masked(ask.tool),
        reason: decision?.verdict === 'deny' ? this.#masked(decision.reason) : undefined,
        standing: standing && {
          used: standing.used,
          isRetry: standing.isRetry,
          planProgress: standing.planProgress,
        },
        endorsed: endorsed?.length ? endorsed : undefined,
        approval,
        share,
        // A replay cannot work these out from digests.
        attested: call?.kept && {
          record: call.kept.record,
          planProgress: decision?.verdict === 'permit' ? decision.planProgress : undefined,
        },
      },
      veil ? veil.evidence(proposal?.evidence ?? { args: ask.args }) : proposal?.evidence,
    )
    ledger.record(receipt, evidence, this.#stamp)
    if (call && verdict.verdict !== 'permit') store.addRefusedCall(asKept(call).record)
  }
}

/** Why the call is not vouched for, by argument, so that an honest agent can mend it. */
function doubtsIn({ record: { steering, doubts = [] } }: Call): string[] {
  const untraced = [
    ...new Set(steering.filter(({ origin }) => !origin).map(({ argument }) => `"${argument}"`)),
  ]
  return [
    ...(untraced.length > 0 ? [`No trusted origin was found for the value of ${untraced.join(', ')}.`] : []),
    ...doubts.map((doubt) => `Also, ${doubt}.`),
  ]
}
