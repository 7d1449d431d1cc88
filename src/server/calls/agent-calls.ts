import { dirname } from 'node:path'
import type { z } from 'zod'
import { rulesOf } from '../../authority/hold.js'
import type { VerifiedScope } from '../../authority/scope.js'
import { Cancellation } from '../../base/cancellation.js'
import { InterlockError } from '../../base/errors.js'
import { upstreamOf } from '../../contracts/resources.js'
import type { Answer, Ask, Performer } from '../../monitor/ask.js'
import { claimOf } from '../../monitor/call/claims.js'
import { waitForDecision } from '../../monitor/call/hold-wait.js'
import type { Monitor } from '../../monitor/monitor.js'
import type { Caller, UpstreamOutcome } from '../../upstreams/upstream.js'
import { referIfRunningElsewhere } from '../peers/elsewhere.js'
import { type CallAnswer, callAnswerOf, type holdView } from './answers.js'

export const MAX_OPEN_PER_REQUEST = 500
const MAX_OPEN = 20_000
const SHUTTING_DOWN = 'Interlock is shutting down.'

export interface AgentCall extends Pick<Ask, 'tool' | 'args' | 'resumes' | 'waitMs'> {
  key?: string
  /** Where a local tool's relative paths start. */
  cwd?: string
}

/** A local call that was permitted, and whose end has not been reported. */
interface Permit {
  task: string
  /** Resolves once the outcome is on record. */
  settle(outcome: UpstreamOutcome): Promise<Answer>
}

/** Takes agents' calls from the HTTP API onto the one path. It decides nothing. */
export class AgentCalls {
  readonly #permits = new Map<number, Permit>()
  readonly #callers = new Set<Caller>()
  readonly #openByRequest = new Map<string, number>()

  constructor(private readonly monitor: Monitor) {}

  /** Has an upstream run the call. */
  async run(scope: VerifiedScope, call: AgentCall, gone: Cancellation): Promise<CallAnswer> {
    return callAnswerOf(await this.#act(scope, call, gone))
  }

  /** Answers `proceed` once the permit is durable. The call then stays open until its report. */
  ask(scope: VerifiedScope, call: AgentCall, gone: Cancellation): Promise<CallAnswer> {
    const { ledger, deployment } = this.monitor.parts
    const reportWithinMs = deployment.settings.upstreams?.[upstreamOf(call.tool)]?.timeout ?? 0
    return new Promise((answerAgent, fail) => {
      const perform: Performer['perform'] = (args, { cancellation }, receipt) =>
        new Promise((finish) => {
          const settle = (outcome: UpstreamOutcome) => {
            this.#permits.delete(receipt)
            cancelTimer()
            stopListening()
            finish(outcome)
            return answered
          }
          const giveUp = (reason: string) => void settle({ status: 'unknown', reason })
          const cancelTimer = ledger.clock.after(reportWithinMs, () =>
            giveUp('The agent did not report in time how the call ended.'),
          )
          const stopListening = cancellation.onCancel(giveUp)
          this.#permits.set(receipt, { task: scope.task, settle })
          answerAgent({ status: 'proceed', receipt, args, reportWithinMs })
        })
      const answered = this.#act(scope, call, gone, { perform, repeatable: false })
      answered.then((answer) => answerAgent(callAnswerOf(answer)), fail)
    })
  }

  async report(scope: VerifiedScope, receipt: number, outcome: UpstreamOutcome): Promise<void> {
    const { store } = this.monitor.parts
    const permit = this.#permits.get(receipt)
    // The node that permitted it keeps its time limit, and knows which secrets to mask in its result.
    if (!permit && store.event(receipt)?.record.task === scope.task)
      referIfRunningElsewhere(store.sharing, receipt)
    if (permit?.task !== scope.task) {
      throw new InterlockError(
        'not-found',
        `This task has no open call ${receipt}. A call is reported once, within its upstream's timeout.`,
      )
    }
    const answer = await permit.settle(outcome)
    if (answer.verdict !== 'permit' || answer.outcome !== outcome)
      throw new InterlockError('unavailable', `The report of call ${receipt} is not on record yet.`)
  }

  /** For a caller that never reports. A permitted call stays in history at its worst. */
  async evaluate(scope: VerifiedScope, call: AgentCall, gone: Cancellation): Promise<CallAnswer> {
    let permit: CallAnswer | undefined
    const perform: Performer['perform'] = async (args, _, receipt) => {
      permit = { status: 'proceed', receipt, args, reportWithinMs: 0 }
      return { status: 'unknown', reason: 'An AuthZEN caller does not say how a call ended.' }
    }
    const answer = await this.#act(scope, call, gone, { perform, repeatable: true })
    return permit ?? callAnswerOf(answer)
  }

  /** Where a hold of the caller's own context stands, once it is decided or the time is up. */
  async hold(
    scope: VerifiedScope,
    id: string,
    waitMs: number,
    gone: Cancellation,
  ): Promise<z.output<typeof holdView>> {
    const { holds, ledger, store, linkToHold } = this.monitor.parts
    const hold = holds.get(id, scope.tenant)
    if (hold.context !== scope.context) throw new InterlockError('not-found', `There is no hold "${id}".`)
    await this.#whileOpen(scope, gone, (caller) =>
      waitForDecision(ledger, holds, hold, caller, ledger.now() + waitMs),
    )
    // A change is announced before it is durable.
    const { state, tool, expiresAt } = await store.transact(
      () => holds.get(id),
      () => claimOf(this.monitor.parts, scope),
    )
    const link = linkToHold?.(id)
    return { hold: id, state, tool, rules: rulesOf(hold), expiresAt: new Date(expiresAt).toISOString(), link }
  }

  /** Running calls may still finish, but no held call may start, and no report can arrive. */
  close(): void {
    for (const { gone } of this.#callers) gone?.cancel(SHUTTING_DOWN)
    for (const { settle } of this.#permits.values()) void settle({ status: 'unknown', reason: SHUTTING_DOWN })
  }

  #act(
    scope: VerifiedScope,
    { key, cwd, ...call }: AgentCall,
    gone: Cancellation,
    local?: Pick<Performer, 'perform' | 'repeatable'>,
  ): Promise<Answer> {
    const { monitor } = this
    const performer = local && {
      ...local,
      selfReported: true,
      cwd: cwd ?? dirname(monitor.parts.deployment.file),
    }
    return this.#whileOpen(scope, gone, (caller) =>
      monitor.act(scope, { ...call, performer, caller: { ...caller, idempotencyKey: key } }),
    )
  }

  async #whileOpen<Result>(
    { request }: VerifiedScope,
    gone: Cancellation,
    work: (caller: Caller) => Promise<Result>,
  ): Promise<Result> {
    const open = this.#openByRequest.get(request) ?? 0
    if (open >= MAX_OPEN_PER_REQUEST)
      throw new InterlockError('too-large', `A request may have ${MAX_OPEN_PER_REQUEST} calls open at once.`)
    if (this.#callers.size >= MAX_OPEN)
      throw new InterlockError('unavailable', `Interlock has ${MAX_OPEN} calls open, which is its limit.`)
    const caller = { cancellation: new Cancellation(), gone }
    this.#callers.add(caller)
    this.#openByRequest.set(request, open + 1)
    try {
      return await work(caller)
    } finally {
      this.#callers.delete(caller)
      const left = (this.#openByRequest.get(request) ?? 1) - 1
      if (left > 0) this.#openByRequest.set(request, left)
      else this.#openByRequest.delete(request)
    }
  }
}
