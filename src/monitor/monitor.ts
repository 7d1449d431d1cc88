import type { VerifiedScope } from '../authority/scope.js'
import { describeStop } from '../authority/stops.js'
import { Cancellation } from '../base/cancellation.js'
import { InterlockError, messageOf } from '../base/errors.js'
import type { Call } from '../history/call.js'
import type { CallRecord } from '../history/events.js'
import type { SafeState } from '../policy/policy.js'
import type { UpstreamOutcome } from '../upstreams/upstream.js'
import type { Answer, Ask, Ran, Refused } from './ask.js'
import { claimOf, claimOfDecision, claimOfOutcome } from './call/claims.js'
import type { Flight } from './call/flights.js'
import { hasGone, waitForDecision } from './call/hold-wait.js'
import { dropAhead, isLarge, letOthersPass, type StoredAhead, storeAhead } from './call/large-results.js'
import { recordOutcome, storedOutcome } from './call/outcomes.js'
import { prepare } from './call/prepare.js'
import { denialText } from './call/refusals.js'
import { callUpstream } from './call/relayed.js'
import { type Ruling, Turn } from './call/rulings.js'
import type { Parts } from './parts.js'

const RECORD_RETRY_MS = 1000
const SAFE_STATE = 'interlock:safe-state'

/** The one path. Every action takes it, by whatever route it came, and whoever asks. */
export class Monitor {
  constructor(readonly parts: Parts) {}

  /** Rejects a missing, expired or forged token. */
  async authenticate(token: string | undefined): Promise<VerifiedScope> {
    const scope = await this.parts.tokens.verify(token)
    this.#checkNotEnded(scope)
    return scope
  }

  /** For what stays open after it was authenticated. Throws once the token has ended early, or is stopped. */
  checkStillGood(token: string, scope: VerifiedScope): void {
    this.parts.tokens.checkKey(token)
    this.#checkNotEnded(scope)
    this.parts.tasks.checkNotStopped(scope)
  }

  #checkNotEnded(scope: VerifiedScope): void {
    this.parts.revocations.check(scope)
    if (this.parts.rolling.hasEnded(scope))
      throw new InterlockError('unauthenticated', "The token's request has ended.")
  }

  /** Never rejects: whatever goes wrong before the effect is a denial. */
  async act(scope: VerifiedScope, asked: Ask): Promise<Answer> {
    const { parts } = this
    const { ledger, store, holds, flights, deployment } = parts
    const waitUntil = ledger.now() + (asked.waitMs ?? deployment.settings.holds.wait)
    let ask = asked
    let ruling: Ruling | undefined
    try {
      for (;;) {
        // Check scope, stops and budget; validate the arguments; look up facts.
        const prepared = await prepare(parts, scope, ask)

        // Decide, and commit the receipt. A permitted call is history before any other is decided.
        const rule = () => {
          ruling = new Turn(parts, scope, ask).rule(prepared)
        }
        await store.transact(rule, () => claimOfDecision(parts, scope, ask, prepared))
        const committed = ruling as Ruling
        ruling = undefined

        switch (committed.verdict) {
          case 'permit':
            return await this.#execute(committed.flight, ask)
          case 'repeat':
            // Only now, so that the result is still owed after a crash or a broken connection.
            this.#noteDelivered(committed.first.record, ask)
            return {
              verdict: 'permit',
              receipt: committed.receipt,
              repeats: committed.first.record.seq,
              outcome: storedOutcome(parts, committed.first),
            }
          case 'deny':
            if (committed.safeState) await this.#enter(committed.safeState, scope, committed.answer)
            return committed.answer
          case 'hold':
            // Whatever the approver says, the call is then decided again from the start.
            if (!(await waitForDecision(ledger, holds, committed.hold, ask.caller, waitUntil)))
              return committed.answer
            if (hasGone(ask.caller)) return committed.answer
            ask = { ...ask, resumes: committed.hold.id }
            break
          case 'join':
            await committed.landed
            if (hasGone(ask.caller)) throw new InterlockError('unavailable', 'Its caller has gone.')
        }
      }
    } catch (error) {
      // Nothing was recorded, so nothing may run.
      if (ruling?.verdict === 'permit') flights.remove(ruling.flight)
      parts.log(`Denied a call to ${JSON.stringify(ask.tool)}: ${messageOf(error)}`)
      const reason = error instanceof InterlockError ? error.message : 'Interlock could not decide it.'
      return { verdict: 'deny', rule: 'unavailable', text: denialText('unavailable', reason) }
    }
  }

  /** Runs a call whose permit is durable, and records the outcome before anyone hears of it. Never rejects. */
  async #execute(flight: Flight, ask: Ask): Promise<Ran> {
    const { flights } = this.parts
    const { call } = flight
    let outcome = await this.#dispatch(flight, ask).catch(
      (error): UpstreamOutcome => ({ status: 'unknown', reason: messageOf(error) }),
    )
    try {
      const ahead = isLarge(outcome) ? await storeAhead(this.parts, call, outcome) : undefined
      if (!(await this.#record(flight, call, outcome, ahead)))
        outcome = {
          status: 'unknown',
          reason: 'Another node took this one for lost, and recorded the outcome so.',
        }
    } catch (error) {
      // Until the outcome is recorded, the call stays in history at its worst, and its result is kept back.
      flight.isUnanswered = true
      if (isLarge(outcome)) await dropAhead(this.parts, call)
      this.#recordLater(flight, outcome)
      return { verdict: 'permit', receipt: call.id, outcome: { status: 'unknown', reason: messageOf(error) } }
    }
    if (isLarge(outcome)) await letOthersPass()
    // A crash before this mark is durable costs one deliberate repeat, and never makes a second effect.
    if (call.effect) this.#noteDelivered(call.record, ask)
    flights.remove(flight)
    return { verdict: 'permit', receipt: call.id, outcome }
  }

  #noteDelivered(record: CallRecord, { caller }: Ask): void {
    const { store, attempts } = this.parts
    if (hasGone(caller)) return
    store.eventually(
      () => attempts.noteDelivered(record),
      () => claimOf(this.parts, record, () => attempts.of(record)),
    )
  }

  async #dispatch(flight: Flight, { args, caller, performer }: Ask): Promise<UpstreamOutcome> {
    const { scope, call, cancellation } = flight
    const { stops, ledger } = this.parts
    const stop = stops.covering({ scope, tool: call.tool, does: call.does })
    const halted = stop ? describeStop(stop) : (cancellation.reason ?? caller.gone?.reason)
    if (halted !== undefined) return { status: 'unsent', reason: halted }

    const { key } = call.evidence
    const keyArgument = key && ledger.policy.contracts.get(call.tool)?.idempotency?.argument
    const sent = keyArgument && !args[keyArgument] ? { ...args, [keyArgument]: key } : args
    if (!performer) return callUpstream(this.parts, flight, sent, caller)
    return performer.perform(sent, { cancellation, onProgress: caller.onProgress }, call.id)
  }

  /** False when a shared store has an outcome already: from another node, or from a commit that was in doubt. */
  #record(
    { scope, isUnanswered }: Flight,
    call: Call,
    outcome: UpstreamOutcome,
    ahead?: StoredAhead,
  ): Promise<boolean> {
    const { store, ledger } = this.parts
    const record = () => {
      if (store.sharing && !ledger.history.isRunning(call.record)) return false
      recordOutcome(this.parts, call, outcome, scope, ahead)
      return true
    }
    const mayNotFit = isUnanswered || isLarge(outcome)
    return store.transact(
      record,
      () => claimOfOutcome(this.parts, call.record),
      mayNotFit ? 'alone' : undefined,
    )
  }

  #recordLater(flight: Flight, outcome: UpstreamOutcome): void {
    const { ledger, flights } = this.parts
    ledger.clock.after(RECORD_RETRY_MS, () => {
      const { record } = flight.call
      this.#record(flight, ledger.history.restore({ record }), outcome).then(
        () => flights.remove(flight),
        () => this.#recordLater(flight, outcome),
      )
    })
  }

  async #enter(state: SafeState, scope: VerifiedScope, { rule, receipt }: Refused): Promise<void> {
    const { store, stops, tasks } = this.parts
    // A safe state that is itself denied must not set off another.
    if (scope.agent === SAFE_STATE) return
    if (typeof state === 'object') {
      const own = await store.transact(
        () => tasks.forOneCall(scope, SAFE_STATE, state.tool),
        () => claimOf(this.parts, scope),
      )
      await this.act(own, { ...state, caller: { cancellation: new Cancellation() }, waitMs: 0 })
      return
    }
    const what =
      state === 'end-request'
        ? ({ kind: 'request', name: scope.request } as const)
        : ({ kind: 'agent', name: scope.agent } as const)
    const reason = `the safe state after a denial by ${rule} (receipt ${receipt}).`
    await store.transact(() => stops.add({ ...what, tenant: scope.tenant, reason, by: SAFE_STATE }))
  }
}
