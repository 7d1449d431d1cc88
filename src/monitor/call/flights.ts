import type { VerifiedScope } from '../../authority/scope.js'
import { describeStop, type Stop, stopCovers } from '../../authority/stops.js'
import { Cancellation } from '../../base/cancellation.js'
import type { Call } from '../../history/call.js'
import { type Caller, DISCONNECTED } from '../../upstreams/upstream.js'
import type { Ledger } from '../ledger.js'
import { attemptIdOf, mustRunOnce } from './attempts.js'

/** How long an effect goes on after its connection broke, in case the client asks again. */
const REISSUE_GRACE_MS = 5000

/** A permitted call, from its decision until its outcome is durable. */
export class Flight {
  /** Reaches the upstream. */
  readonly cancellation = new Cancellation()
  /** Set when its caller was answered without the result, which could not be recorded. */
  isUnanswered = false
  #onLanded: (() => void)[] = []

  constructor(
    readonly scope: VerifiedScope,
    readonly call: Call,
    readonly caller: Caller,
  ) {}

  get isAwaited(): boolean {
    return this.#onLanded.length > 0
  }

  landed(): Promise<void> {
    return new Promise((resolve) => this.#onLanded.push(resolve))
  }

  land(): void {
    for (const resolve of this.#onLanded.splice(0)) resolve()
  }
}

/** The calls under way on this node. */
export class Flights {
  readonly #byCall = new Map<number, Flight>()
  readonly #byAction = new Map<string, Set<Flight>>()

  constructor(private readonly ledger: Ledger) {}

  get all(): Flight[] {
    return [...this.#byCall.values()]
  }

  get(call: number): Flight | undefined {
    return this.#byCall.get(call)
  }

  withAction(action: Parameters<typeof attemptIdOf>[0]): Iterable<Flight> {
    return this.#byAction.get(attemptIdOf(action)) ?? []
  }

  add(scope: VerifiedScope, call: Call, caller: Caller): Flight {
    const flight = new Flight(scope, call, caller)
    const runsOnce = mustRunOnce(call.record)
    this.#byCall.set(call.id, flight)
    if (runsOnce) {
      const id = attemptIdOf(call.record)
      this.#byAction.set(id, (this.#byAction.get(id) ?? new Set()).add(flight))
    }
    caller.cancellation.onCancel((reason) => {
      // Cancelling an effect leaves its outcome unknown, which a broken connection alone is no reason for.
      if (!runsOnce || reason !== DISCONNECTED) flight.cancellation.cancel(reason)
      else
        this.ledger.clock.after(
          REISSUE_GRACE_MS,
          () => flight.isAwaited || flight.cancellation.cancel(reason),
        )
    })
    return flight
  }

  remove(flight: Flight): void {
    // After a lost commit, another call may already have the same receipt number.
    if (this.#byCall.get(flight.call.id) === flight) this.#byCall.delete(flight.call.id)
    const id = attemptIdOf(flight.call.record)
    const same = this.#byAction.get(id)
    if (same?.delete(flight) && same.size === 0) this.#byAction.delete(id)
    flight.land()
  }

  cancelUnder(stop: Stop): void {
    for (const { scope, call, cancellation } of this.all) {
      if (stopCovers(stop, { scope, tool: call.tool, does: call.does }, this.ledger.now()))
        cancellation.cancel(describeStop(stop))
    }
  }
}
