import { EventEmitter } from 'node:events'
import type { Scope } from '../../authority/scope.js'
import { describeStop, type Stop, stopCovers } from '../../authority/stops.js'
import { Cancellation } from '../../base/cancellation.js'
import { InFlight } from '../../base/in-flight.js'
import type { Call } from '../../history/call.js'
import { type Caller, DISCONNECTED, type UpstreamOutcome } from '../../upstreams/upstream.js'
import type { Ledger } from '../ledger.js'
import { attemptIdOf, mustRunOnce } from './attempts.js'

/** How long an effect goes on after its connection broke, in case the client asks again. */
const REISSUE_GRACE_MS = 5000

/** A call that may be running, from its decision until its outcome is durable. */
export class RunningCall {
  /** Reaches the upstream. */
  readonly cancellation = new Cancellation()
  /** Set when the caller was answered without the result, which could not be recorded. */
  isUnanswered = false
  /** Set for a local call from before a restart. Nobody knows whether its client heard of the permit. */
  isRecovered = false
  /** Set while a local call is in its client's hands. */
  stopAwaitingReport: (() => void) | undefined
  /** What its snapshot could not keep, and its permit does not cover. Undefined when it has no snapshot. */
  readOnly: string[] | undefined
  #onEnded: (() => void)[] = []

  constructor(
    readonly scope: Scope,
    readonly call: Call,
    public caller: Caller,
  ) {}

  get isAwaited(): boolean {
    return this.#onEnded.length > 0
  }

  ended(): Promise<void> {
    return new Promise((resolve) => this.#onEnded.push(resolve))
  }

  end(): void {
    this.stopAwaitingReport?.()
    for (const resolve of this.#onEnded.splice(0)) resolve()
  }
}

/** The calls under way on this node. */
export class RunningCalls extends EventEmitter<{ outcome: [tool: string, outcome: UpstreamOutcome] }> {
  readonly #byCall = new InFlight<number, RunningCall>()
  readonly #byAction = new InFlight<string, Set<RunningCall>>()
  /** The local calls that are in their clients' hands, by request, oldest first. */
  readonly #local = new InFlight<string, Set<RunningCall>>()

  constructor(private readonly ledger: Ledger) {
    super()
  }

  get count(): number {
    return this.#byCall.size
  }

  get all(): RunningCall[] {
    return this.#byCall.values()
  }

  get(call: number): RunningCall | undefined {
    return this.#byCall.get(call)
  }

  withAction(action: Parameters<typeof attemptIdOf>[0]): Iterable<RunningCall> {
    return this.#byAction.get(attemptIdOf(action)) ?? []
  }

  localIn(request: string): ReadonlySet<RunningCall> {
    return this.#local.get(request) ?? new Set()
  }

  handOver(running: RunningCall, stopAwaitingReport: () => void): void {
    running.stopAwaitingReport = stopAwaitingReport
    addTo(this.#local, running.call.request, running)
  }

  add(running: RunningCall): RunningCall {
    const { call, caller } = running
    const runsOnce = mustRunOnce(call.record)
    this.#byCall.set(call.id, running)
    if (runsOnce) addTo(this.#byAction, attemptIdOf(call.record), running)
    caller.cancellation.onCancel((reason) => {
      // Cancelling an effect leaves its outcome unknown, which a broken connection alone is no reason for.
      if (!runsOnce || reason !== DISCONNECTED) running.cancellation.cancel(reason)
      else
        this.ledger.clock.after(
          REISSUE_GRACE_MS,
          () => running.isAwaited || running.cancellation.cancel(reason),
        )
    })
    return running
  }

  remove(running: RunningCall, outcome?: UpstreamOutcome): void {
    // After a lost commit, another call may already have the same receipt number.
    if (this.#byCall.get(running.call.id) === running) this.#byCall.delete(running.call.id)
    removeFrom(this.#byAction, attemptIdOf(running.call.record), running)
    removeFrom(this.#local, running.call.request, running)
    running.end()
    if (outcome) this.emit('outcome', running.call.tool, outcome)
  }

  cancelUnder(stop: Stop): void {
    for (const { scope, call, cancellation } of this.all) {
      if (stopCovers(stop, { scope, tool: call.tool, does: call.does }, this.ledger.now()))
        cancellation.cancel(describeStop(stop))
    }
  }
}

function addTo(sets: InFlight<string, Set<RunningCall>>, key: string, running: RunningCall): void {
  sets.set(key, (sets.get(key) ?? new Set()).add(running))
}

function removeFrom(sets: InFlight<string, Set<RunningCall>>, key: string, running: RunningCall): void {
  const set = sets.get(key)
  if (set?.delete(running) && set.size === 0) sets.delete(key)
}
