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
import { letOthersPass } from '../../upstreams/pauses.js'
import { approverAtHand } from '../approvals/client-prompt.js'
import { matchRecordOf } from '../approvals/holds.js'
import type { Ask, Begun, Foreseen, Refused } from '../ask.js'
import { recordInput } from '../inputs/messages.js'
import { newId, type Stamp } from '../ledger.js'
import type { Parts } from '../parts.js'
import { redactionOf } from '../secrets/redaction.js'
import { callerKeyOf, duplicateOf, maySeeResult, rewordedPaymentOf } from './duplicates.js'
import { type Judgement, judge } from './judge.js'
import { endedToken, type Prepared } from './prepare.js'
import { denialText, holdText, promptText } from './refusals.js'
import { RunningCall } from './running.js'

/** `call` is the call in the clear. The running call has it as history does, without its secrets. */
export type Ruling =
  | { verdict: 'permit'; running: RunningCall; call: Call }
  /** Held, and left to the client's own prompt. */
  | { verdict: 'ask'; running: RunningCall; call: Call; answer: Begun }
  | Foreseen
  | { verdict: 'repeat'; first: StoredCall; receipt: number }
  /** The same call is under way, or the policy has just changed. Nothing was recorded; ask again once `ended`. */
  | { verdict: 'join'; ended: Promise<void> }
  /** History is being read, a slice at a time. Nothing was recorded; ask again once others have had their turn. */
  | { verdict: 'unready' }
  | { verdict: 'hold'; hold: Hold; answer: Refused }
  | { verdict: 'deny'; answer: Refused; safeCall?: Extract<SafeState, object> }

/** The holder of the scope under which a safe state is entered. */
export const SAFE_STATE = 'interlock:safe-state'

/** A call that has waited for history for longer is prepared again, so the wait counts against no deadline. */
const FRESH_MS = 500

const asKept = (call: Call) => call.kept ?? call

/** One call's transaction: the decision, its receipt, and all that follows from it. */
export class Decider {
  readonly #stamp: Stamp

  constructor(
    private readonly parts: Parts,
    private readonly scope: VerifiedScope,
    private readonly ask: Ask,
    private readonly holdsEveryLock: boolean,
  ) {
    this.#stamp = parts.ledger.stamp()
  }

  /** Undefined when the ruling needs locks that the transaction lacks. Nothing has been written then. */
  rule(prepared: Prepared | Denial): Ruling | undefined {
    const { parts, scope, ask } = this
    if (!parts.ledger.isPolicyRecorded)
      throw new InterlockError('unavailable', 'A change of policy could not be recorded.')
    if ('verdict' in prepared) return this.#deny(prepared, { decision: prepared })
    const ended = endedToken(parts, scope)
    if (ended) return this.#deny(ended, { decision: ended })
    if (prepared.contract !== parts.ledger.policy.contracts.get(ask.tool))
      return { verdict: 'join', ended: Promise.resolve() }
    const duplicate = duplicateOf(parts, scope, ask, prepared)
    if (duplicate?.verdict === 'join') return { verdict: 'join', ended: duplicate.running.ended() }
    if (duplicate?.verdict === 'repeat')
      return ask.isTrial ? { verdict: 'foreseen' } : this.#repeat(duplicate.first)

    const judgement = duplicate
      ? { decision: duplicate }
      : parts.ledger.history.effort.inSlice(ask.args, () => judge(parts, scope, ask, prepared, this.#stamp))
    if (!judgement) {
      const isFresh = this.#stamp.time - prepared.startedAt < FRESH_MS
      return isFresh ? { verdict: 'unready' } : { verdict: 'join', ended: letOthersPass() }
    }
    const { decision } = judgement
    if (decision.verdict === 'deny') return this.#deny(decision, judgement)
    const { call } = decision
    const reworded = rewordedPaymentOf(parts, asKept(call).record)
    if (reworded?.verdict === 'join') return { verdict: 'join', ended: reworded.running.ended() }
    if (reworded)
      return this.#deny(reworded, { proposal: judgement.proposal, decision: { ...reworded, call } })
    if (decision.verdict === 'hold') return this.#hold(decision, judgement, prepared)
    return ask.isTrial
      ? { verdict: 'foreseen', spend: call.record.spend }
      : this.#permit(decision, judgement, prepared)
  }

  #permit(
    { call, templates, observed, planProgress }: Permit,
    judgement: Judgement,
    prepared: Prepared,
  ): Ruling {
    const { holds } = this.parts
    const { hold, overtaken } = judgement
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
    const running = this.#start(call, judgement, prepared, { planProgress })
    if (hold) this.parts.endorsements.giveLeaveOf(holds.save({ ...hold, state: 'used' }))
    if (overtaken) holds.close(overtaken, 'void')
    return { verdict: 'permit', running, call }
  }

  /** Makes the call history, at its worst. `askedHold` is the hold that the client is left to ask about. */
  #start(
    call: Call,
    { standing }: Judgement,
    prepared: Prepared,
    { planProgress, askedHold }: Pick<Permit, 'planProgress'> & { askedHold?: string },
  ): RunningCall {
    const { ledger, budgets, attempts, runningCalls, localNames, secrets } = this.parts
    const { local, args, caller } = this.ask
    const { time, seq } = this.#stamp
    const kept = asKept(call)
    if (local) {
      const name = localNames.add(kept.record, local)
      kept.record.local = { reportBy: time + local.reportWithinMs, name, hold: askedHold }
      if (call.kept) secrets.held.set(String(seq), args)
    }
    ledger.history.addCall(kept)
    budgets.charge(this.scope, amountsOf(standing?.isRetry ?? false, call.record.spend), planProgress, time)
    const key = callerKeyOf(this.ask, prepared)
    if (key !== undefined) attempts.noteKey(call.record, key)
    if (prepared.contract.idempotency) attempts.noteRetry(call.record)
    return runningCalls.add(new RunningCall(this.scope, kept, caller))
  }

  #hold(
    { call, rule, matches }: Extract<Judgement['decision'], { verdict: 'hold' }>,
    judgement: Judgement,
    prepared: Prepared,
  ): Ruling {
    const { parts, scope, ask } = this
    const { holds, linkToHold } = parts
    const hold = judgement.hold ?? holds.create(newId('hold'), scope, asKept(call), matches)
    const { id } = hold
    const asked = ask.local?.asksPerson && !scope.plan && approverAtHand(parts, hold) ? true : undefined
    this.#record(judgement, { verdict: 'hold', rule, matches: matches.map(matchRecordOf), hold: id, asked })
    const running = asked && this.#start(call, judgement, prepared, { askedHold: id })
    if (judgement.overtaken) holds.close(judgement.overtaken, 'void')
    if (running) {
      holds.save({ ...hold, asked })
      const text = promptText(
        hold,
        matches.map((match) => match.rule),
      )
      return {
        verdict: 'ask',
        running,
        call,
        answer: { verdict: 'ask', rule, text, receipt: call.id, hold: id },
      }
    }
    if (call.kept) parts.secrets.held.set(id, ask.args)
    const isSteered = matches.some((match) => match.rule.family === 'untrusted-steering')
    const text = holdText(
      hold,
      matches.map((match) => match.rule),
      [
        ...(isSteered ? doubtsIn(call) : []),
        ...(asKept(call).record.sql?.concerns ?? []).map((concern) => `Here, ${concern}.`),
      ],
      linkToHold?.(id),
    )
    return {
      verdict: 'hold',
      hold,
      answer: { verdict: 'hold', rule, text, receipt: this.#stamp.seq, hold: id },
    }
  }

  #deny({ rule, reason, told = reason, matches, fault }: Denial, judgement: Judgement): Ruling | undefined {
    const { ledger, flags, stops } = this.parts
    const { tenant, request, agent } = this.scope
    // A safe state that is itself denied must not set off another.
    const safeState =
      agent === SAFE_STATE ? undefined : fault ? ledger.policy.onFault : matches[0]?.rule.onDeny
    if (typeof safeState === 'string' && !this.holdsEveryLock) return undefined
    const receipt = this.#stamp.seq
    const records = matches.map(matchRecordOf)
    const flagged = flags.raiseFor(receipt, records)
    const hold = judgement.hold?.id
    this.#record(judgement, {
      ...{ verdict: 'deny', rule, hold },
      matches: records.length > 0 ? records : undefined,
      flagged: flagged.length > 0 ? flagged.map(({ call }) => call) : undefined,
    })
    // The stop shares the denial's commit, so that no call can come between them.
    if (typeof safeState === 'string') {
      stops.add({
        ...(safeState === 'end-request'
          ? { kind: 'request', name: request }
          : { kind: 'agent', name: agent }),
        ...{
          tenant,
          reason: `the safe state after a denial by ${rule} (receipt ${receipt}).`,
          by: SAFE_STATE,
        },
      })
    }
    return {
      verdict: 'deny',
      safeCall: typeof safeState === 'object' ? safeState : undefined,
      answer: {
        verdict: 'deny',
        rule,
        text: denialText(rule, this.#masked(told), flagged),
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
    const redaction = proposal ? proposal.redaction : redactionOf(this.parts, scope.request, ask)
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
      redaction ? redaction.evidence(proposal?.evidence ?? { args: ask.args }) : proposal?.evidence,
    )
    ledger.record(receipt, evidence, this.#stamp)
    if (!call || verdict.verdict === 'permit' || verdict.asked) return
    const { record } = asKept(call)
    store.addRefusedCall(record)
    // A client may run a call that it was refused. Its report must then bring the call's labels in.
    if (ask.local?.group && record.marks.length > 0) this.parts.localNames.add(record, ask.local)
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
