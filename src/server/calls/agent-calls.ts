import { dirname } from 'node:path'
import type { z } from 'zod'
import { rulesOf } from '../../authority/hold.js'
import type { VerifiedScope } from '../../authority/scope.js'
import { Cancellation } from '../../base/cancellation.js'
import { InterlockError } from '../../base/errors.js'
import { upstreamOf } from '../../contracts/resources.js'
import type { Ask, LocalTerms } from '../../monitor/door.js'
import type { Faces } from '../../runtime/open.js'
import type { Caller, UpstreamOutcome } from '../../upstreams/upstream.js'
import { type CallAnswer, callAnswerOf, type holdView } from './answers.js'

export const MAX_OPEN_PER_REQUEST = 500
const MAX_OPEN = 20_000
const SHUTTING_DOWN = 'Interlock is shutting down.'

export interface AgentCall extends Pick<Ask, 'tool' | 'args' | 'resumes' | 'waitMs'> {
  key?: string
  /** Where a local tool's relative paths start. */
  cwd?: string
}

/** Takes agents' calls from the HTTP API onto the one path. It decides nothing. */
export class AgentCalls {
  readonly #callers = new Set<Caller>()
  readonly #openByRequest = new Map<string, number>()

  constructor(private readonly faces: Pick<Faces, 'calls' | 'read'>) {}

  /** Has an upstream run the call. */
  async run(
    scope: VerifiedScope,
    { key, cwd: _, ...call }: AgentCall,
    gone: Cancellation,
  ): Promise<CallAnswer> {
    const act = (caller: Caller) => this.faces.calls.act(scope, { ...call, caller })
    return callAnswerOf(await this.#whileOpen(scope, gone, key, act))
  }

  /** Answers `proceed` once the permit is durable. The call then waits for its report. */
  ask(scope: VerifiedScope, call: AgentCall, gone: Cancellation): Promise<CallAnswer> {
    const reportWithinMs =
      this.faces.read.deployment.settings.upstreams?.[upstreamOf(call.tool)]?.timeout ?? 0
    return this.#begin(scope, call, gone, { reportWithinMs, repeatable: false })
  }

  /** For a caller that never reports. A permitted call stays in history at its worst. */
  evaluate(scope: VerifiedScope, call: AgentCall, gone: Cancellation): Promise<CallAnswer> {
    return this.#begin(scope, call, gone, { reportWithinMs: 0, repeatable: true })
  }

  async report(scope: VerifiedScope, receipt: number, outcome: UpstreamOutcome): Promise<void> {
    if (await this.faces.calls.selfReport(scope, receipt, outcome)) return
    throw new InterlockError(
      'not-found',
      `This task has no open call ${receipt}. A call is reported once, within its upstream's timeout.`,
    )
  }

  /** Where a hold of the caller's own context stands, once it is decided or the time is up. */
  async hold(
    scope: VerifiedScope,
    id: string,
    waitMs: number,
    gone: Cancellation,
  ): Promise<z.output<typeof holdView>> {
    const { calls, read } = this.faces
    const hold = await this.#whileOpen(scope, gone, undefined, (caller) =>
      calls.waitFor(scope, id, caller, waitMs),
    )
    const { state, tool, expiresAt } = hold
    const link = read.linkToHold?.(id)
    return { hold: id, state, tool, rules: rulesOf(hold), expiresAt: new Date(expiresAt).toISOString(), link }
  }

  /** Running calls may still finish, but no held call may start. */
  close(): void {
    for (const { gone } of this.#callers) gone?.cancel(SHUTTING_DOWN)
  }

  async #begin(
    scope: VerifiedScope,
    { key, cwd = dirname(this.faces.read.deployment.file), ...call }: AgentCall,
    gone: Cancellation,
    terms: Pick<LocalTerms, 'reportWithinMs' | 'repeatable'>,
  ): Promise<CallAnswer> {
    const local = { ...terms, cwd, selfReported: true }
    const begin = (caller: Caller) => this.faces.calls.begin(scope, { ...call, caller, local })
    const answer = await this.#whileOpen(scope, gone, key, begin)
    if (answer.verdict !== 'begun')
      return callAnswerOf(answer.verdict === 'ask' ? { ...answer, verdict: 'hold' } : answer)
    return {
      status: 'proceed',
      receipt: answer.receipt,
      args: answer.args,
      reportWithinMs: terms.reportWithinMs,
    }
  }

  async #whileOpen<Result>(
    { request }: VerifiedScope,
    gone: Cancellation,
    idempotencyKey: string | undefined,
    work: (caller: Caller) => Promise<Result>,
  ): Promise<Result> {
    const open = this.#openByRequest.get(request) ?? 0
    const { runningCalls } = this.faces.read
    if (open + runningCalls.localIn(request).size >= MAX_OPEN_PER_REQUEST)
      throw new InterlockError('too-large', `A request may have ${MAX_OPEN_PER_REQUEST} calls open at once.`)
    if (Math.max(this.#callers.size, runningCalls.count) >= MAX_OPEN)
      throw new InterlockError('unavailable', `Interlock has ${MAX_OPEN} calls open, which is its limit.`)
    const caller = { cancellation: new Cancellation(), gone, idempotencyKey }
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
