import { type Hold, isOpen } from '../../authority/hold.js'
import type { VerifiedScope } from '../../authority/scope.js'
import type { StoredCall } from '../../history/events.js'
import type { Caller, UpstreamOutcome } from '../../upstreams/upstream.js'
import type { Answer, Ask, Begun, Foreseen, LocalAsk } from '../ask.js'
import { claimOf } from '../call/claims.js'
import { waitForDecision } from '../call/hold-wait.js'
import { storedOutcome } from '../call/outcomes.js'
import { abandon, isBegun, type Reported, report, selfReport } from '../call/reports.js'
import { heldCall, ownHold } from '../call/resume.js'
import type { Monitor } from '../monitor.js'

export interface Calls extends Pick<Monitor, 'authenticate' | 'checkStillGood'> {
  /** Has an upstream run the call. Never rejects. */
  act(scope: VerifiedScope, ask: Omit<Ask, 'local' | 'isTrial'>): Promise<Answer>
  /** Judges a call that will come to `act` later. Only a refusal is recorded. Never rejects. */
  foresee(scope: VerifiedScope, ask: Omit<Ask, 'local'>): Promise<Answer | Foreseen>
  /** For a call that the client runs itself, which it may do only on the verdict `begun`. Never rejects. */
  begin(scope: VerifiedScope, ask: LocalAsk): Promise<Answer | Begun>
  /** Records how a local call ended, given its receipt or its `id`. False when no such call waits for that. */
  report(scope: VerifiedScope, id: string | number, outcome: Reported): Promise<boolean>
  /** As `report`, for an outcome that is only the agent's word. False unless the call was begun on those terms. */
  selfReport(scope: VerifiedScope, receipt: number, outcome: UpstreamOutcome): Promise<boolean>
  /** Whether this very call waits for its report under the id. */
  isBegun(scope: VerifiedScope, id: string, ask: Pick<Ask, 'tool' | 'args'>): boolean
  /** Records the unreported local calls of a group as unknown. */
  abandon(scope: VerifiedScope, group: string): Promise<void>
  /** A held call of the scope's own context, to be asked again. */
  heldCall(scope: VerifiedScope, hold: string): Pick<Ask, 'tool' | 'args' | 'resumes'>
  /** A hold of the scope's own context as it durably stands, once it is decided or the time is up. */
  waitFor(scope: VerifiedScope, hold: string, caller: Caller, waitMs: number): Promise<Hold>
  /** Ends an open hold of the scope's own context, whose call is no longer wanted. */
  withdraw(scope: VerifiedScope, hold: string, state: 'void' | 'cancelled'): Promise<void>
  /** What a call that has ended answered. */
  outcomeOf(call: StoredCall): UpstreamOutcome
}

export function callsOf(monitor: Monitor): Calls {
  const { parts } = monitor
  const { store, holds, ledger } = parts
  const transact = <Result>(scope: VerifiedScope, work: () => Result) =>
    store.transact(work, () => claimOf(parts, scope))
  return {
    authenticate: (token) => monitor.authenticate(token),
    checkStillGood: (token, scope) => monitor.checkStillGood(token, scope),
    act: (scope, ask) => monitor.act(scope, ask),
    foresee: (scope, ask) => monitor.act(scope, { ...ask, isTrial: true }),
    begin: (scope, ask) => monitor.act(scope, ask),
    report: (scope, id, outcome) => report(parts, scope, id, outcome),
    selfReport: (scope, receipt, outcome) => selfReport(parts, scope, receipt, outcome),
    isBegun: (scope, id, ask) => isBegun(parts, scope, id, ask),
    abandon: (scope, group) => abandon(parts, scope, group),
    heldCall: (scope, id) => heldCall(parts, scope, id),
    async waitFor(scope, id, caller, waitMs) {
      await waitForDecision(ledger, holds, ownHold(parts, scope, id), caller, ledger.now() + waitMs)
      // A change to a hold is announced before it is durable.
      return transact(scope, () => holds.get(id))
    },
    withdraw: (scope, id, state) =>
      transact(scope, () => {
        const hold = ownHold(parts, scope, id)
        if (isOpen(hold)) holds.close(hold, state)
      }),
    outcomeOf: (call) => storedOutcome(parts, call),
  }
}
