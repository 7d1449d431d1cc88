import type { VerifiedScope } from '../authority/scope.js'
import { describeStop } from '../authority/stops.js'
import { Cancellation } from '../base/cancellation.js'
import { InterlockError, messageOf } from '../base/errors.js'
import type { JsonObject } from '../base/json.js'
import type { Denial } from '../decision/decide.js'
import { letOthersPass } from '../upstreams/pauses.js'
import type { UpstreamOutcome } from '../upstreams/upstream.js'
import type { Answer, Ask, Begun, Foreseen, LocalAsk, Ran } from './ask.js'
import { claimOf, claimOfDecision } from './call/claims.js'
import { finish, noteDelivered } from './call/finish.js'
import { hasGone, waitForDecision } from './call/hold-wait.js'
import { keepWhatItCouldLose } from './call/keeping.js'
import { storedOutcome } from './call/outcomes.js'
import { type Prepared, prepare } from './call/prepare.js'
import { denialText } from './call/refusals.js'
import { callUpstream } from './call/relayed.js'
import { awaitReport } from './call/reports.js'
import { Decider, type Ruling, SAFE_STATE } from './call/rulings.js'
import type { RunningCall } from './call/running.js'
import type { Parts } from './parts.js'

const MAX_OVERTAKINGS = 2

const BETWEEN_SLICES_MS = 1

/** The one path. Every action takes it, by whatever route it came, and whoever asks. */
export class Monitor {
  constructor(readonly parts: Parts) {}

  /** Rejects a missing, expired or forged token. */
  async authenticate(token: string | undefined): Promise<VerifiedScope> {
    const scope = await this.parts.tokens.verify(token)
    this.#checkNotEnded(scope)
    return scope
  }

  /** For a stream that stays open after it was authenticated. Throws once the token has ended, or is stopped. */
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

  /**
   * Takes a call along the path. An upstream's tool is run here, and a local one is handed back to its client.
   * Never rejects: whatever goes wrong before the effect is a denial.
   */
  act(scope: VerifiedScope, asked: LocalAsk): Promise<Answer | Begun>
  act(scope: VerifiedScope, asked: Ask & { isTrial: true }): Promise<Answer | Foreseen>
  act(scope: VerifiedScope, asked: Omit<Ask, 'local' | 'isTrial'>): Promise<Answer>
  async act(scope: VerifiedScope, asked: Ask): Promise<Answer | Begun | Foreseen> {
    const { parts } = this
    const { ledger, holds, deployment } = parts
    const waitUntil = ledger.now() + (asked.waitMs ?? deployment.settings.holds.wait)
    let ask = asked
    let overtakings = 0
    try {
      for (;;) {
        // Check scope, stops and budget; validate the arguments; look up facts.
        const prepared = await prepare(parts, scope, ask)

        // Decide, and commit the receipt. A permitted call is history before any other is decided.
        const ruling = await this.#commitRuling(scope, ask, prepared)

        // Keep what it could lose. If some of that proves too large, the call is decided again in that light.
        const keeping = 'running' in ruling && keepWhatItCouldLose(parts, ruling.running, ruling.call, ask)
        if (keeping && (await keeping) === 'overtaken') {
          if (++overtakings > MAX_OVERTAKINGS)
            throw new InterlockError('unavailable', 'Its files keep growing.')
          ask = { ...ask, resumes: undefined }
          continue
        }

        switch (ruling.verdict) {
          case 'permit':
            // Execute, and record the outcome before anyone hears of it.
            return await (ask.local ? this.#handOver(ruling, ask) : this.#execute(ruling.running, ask))
          case 'ask':
            return await this.#handOver(ruling, ask)
          case 'foreseen':
            return ruling
          case 'repeat':
            // Noted only now, so that the result is still owed after a crash or a broken connection.
            noteDelivered(parts, ruling.first.record, ask.caller)
            return {
              verdict: 'permit',
              receipt: ruling.receipt,
              repeats: ruling.first.record.seq,
              outcome: storedOutcome(parts, ruling.first),
            }
          case 'deny':
            if (ruling.safeCall) await this.#makeSafeCall(scope, ruling.safeCall)
            return ruling.answer
          case 'hold':
            // Whatever the approver says, the call is then decided again from the start.
            if (!(await waitForDecision(ledger, holds, ruling.hold, ask.caller, waitUntil)))
              return ruling.answer
            if (hasGone(ask.caller)) return ruling.answer
            ask = { ...ask, resumes: ruling.hold.id }
            break
          case 'join':
            await ruling.ended
            if (hasGone(ask.caller)) throw new InterlockError('unavailable', 'Its caller has gone.')
        }
      }
    } catch (error) {
      parts.log(`Denied a call to ${JSON.stringify(ask.tool)}: ${messageOf(error)}`)
      const reason = error instanceof InterlockError ? error.message : 'Interlock could not decide it.'
      return { verdict: 'deny', rule: 'unavailable', text: denialText('unavailable', reason) }
    }
  }

  /** A denial that stops an agent or a request needs every lock of a shared store, so it is decided twice there. */
  async #commitRuling(
    scope: VerifiedScope,
    ask: Ask,
    prepared: Prepared | Denial,
    holdsEveryLock = this.parts.store.fleet === undefined,
  ): Promise<Exclude<Ruling, { verdict: 'unready' }>> {
    const { parts } = this
    let ruling: Ruling | undefined
    const decide = () => {
      ruling = new Decider(parts, scope, ask, holdsEveryLock).rule(prepared)
    }
    const claim = () => claimOfDecision(parts, scope, ask, prepared)
    try {
      await parts.store.transact(decide, holdsEveryLock ? undefined : claim)
    } catch (error) {
      // Nothing was recorded, so nothing may run.
      if (ruling && 'running' in ruling) parts.runningCalls.remove(ruling.running)
      throw error
    }
    if (ruling?.verdict !== 'unready') return ruling ?? this.#commitRuling(scope, ask, prepared, true)
    await letOthersPass(BETWEEN_SLICES_MS)
    return this.#commitRuling(scope, ask, prepared)
  }

  /** Never rejects. */
  async #execute(running: RunningCall, ask: Ask): Promise<Ran> {
    const dispatch = async () =>
      this.#haltOf(running) ??
      callUpstream(this.parts, running, this.#argumentsToSend(running, ask), ask.caller)
    const outcome = await dispatch().catch(
      (error): UpstreamOutcome => ({ status: 'unknown', reason: messageOf(error) }),
    )
    return finish(this.parts, running, outcome)
  }

  /** The client runs a local call. Its outcome comes by `report`, on any node, or is unknown in the end. */
  async #handOver(ruling: Extract<Ruling, { running: RunningCall }>, ask: Ask): Promise<Answer | Begun> {
    const { running } = ruling
    const halt = this.#haltOf(running)
    if (halt) {
      const unsent = await finish(this.parts, running, halt)
      // A held call was never permitted, so its answer must not say that it was.
      return ruling.verdict === 'ask'
        ? { verdict: 'deny', rule: 'stop', text: denialText('stop', halt.reason) }
        : unsent
    }
    await awaitReport(this.parts, running)
    // Giving a call up takes a commit, during which a stop may have come.
    const reason = this.#stopReasonOf(running)
    if (reason !== undefined) {
      await finish(this.parts, running, { status: 'unsent', reason })
      return { verdict: 'deny', rule: 'stop', text: denialText('stop', reason) }
    }
    const { readOnly } = running
    return ruling.verdict === 'ask'
      ? { ...ruling.answer, readOnly }
      : { verdict: 'begun', receipt: running.call.id, args: this.#argumentsToSend(running, ask), readOnly }
  }

  /** A stop may have come, or the caller may have gone, while the permit was being committed. */
  #haltOf(running: RunningCall): { status: 'unsent'; reason: string } | undefined {
    const reason = this.#stopReasonOf(running) ?? running.cancellation.reason ?? running.caller.gone?.reason
    return reason === undefined ? undefined : { status: 'unsent', reason }
  }

  #stopReasonOf({ scope, call }: RunningCall): string | undefined {
    const stop = this.parts.stops.covering({ scope, tool: call.tool, does: call.does })
    return stop && describeStop(stop)
  }

  #argumentsToSend({ call }: RunningCall, { args }: Ask): JsonObject {
    const { key } = call.evidence
    const keyArgument = key && this.parts.ledger.policy.contracts.get(call.tool)?.idempotency?.argument
    return keyArgument && !args[keyArgument] ? { ...args, [keyArgument]: key } : args
  }

  /** The policy's safe state after a denial can be a call, which takes the path like any other. */
  async #makeSafeCall(scope: VerifiedScope, call: Pick<Ask, 'tool' | 'args'>): Promise<void> {
    const { store, tasks } = this.parts
    const own = await store.transact(
      () => tasks.forOneCall(scope, SAFE_STATE, call.tool),
      () => claimOf(this.parts, scope),
    )
    await this.act(own, { ...call, caller: { cancellation: new Cancellation() }, waitMs: 0 })
  }
}
