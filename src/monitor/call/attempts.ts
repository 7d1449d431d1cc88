import { InterlockError } from '../../base/errors.js'
import type { Json } from '../../base/json.js'
import { foldAliases } from '../../contracts/aliases.js'
import { isNamedKey } from '../../contracts/resources.js'
import type { Actor, CallRecord, OutcomeStatus, StoredCall } from '../../history/events.js'
import { asUnsent } from '../../history/events.js'
import { whoOf } from '../../receipts/receipt.js'
import type { Documents } from '../../store/store.js'
import type { Ledger } from '../ledger.js'

/** After this long, the same call is taken to be meant again. */
const OWED_FOR_MS = 86_400_000
const UNKNOWN = 'unknown'

/** The calls with one principal's one action that are not over and done with. */
interface Unsettled {
  /** May or may not have taken effect. */
  unknown: number[]
  /** Took effect, and their caller was not told. */
  owed: number[]
  /** The idempotency key of a call that proved not to have happened, for the next try. */
  retryKey?: string
  /** A call that was unknown, and proved to have happened. The action is not run again while this stands. */
  settled?: { call: number; time: number; payment?: string }
}

/** A person's reason, or what a look-up answered. */
type Grounds = { reason?: string; result?: Json }

export interface Settlement {
  happened: boolean
  /** Lets the same call be made once more, though this one happened. */
  again?: boolean
  by: string
  tenant?: string
}

type Action = Pick<Actor, 'tenant' | 'principal'> & { action: string }

export const attemptIdOf = ({ tenant, principal, action }: Action) => `${tenant}\n${principal}\n${action}`

/** Whether running the call a second time by accident would do harm. */
export const mustRunOnce = ({ effect, repeatable }: CallRecord) => effect && !repeatable

export const isPayment = (record: CallRecord) => mustRunOnce(record) && record.does.includes('pay')

const owedPaymentsOf = ({ tenant, principal }: Actor) => `owed\n${tenant}\n${principal}`

/** Keeps an effect from happening twice. Writes run inside a transaction. */
export class Attempts {
  readonly #unsettled: Documents<Unsettled>
  readonly #keys: Documents<number>
  /** By a digest of the payment's key, which outlasts an erasure of its arguments. */
  readonly #settledPayments: Documents<number>

  constructor(private readonly ledger: Ledger) {
    this.#unsettled = ledger.store.documents('unsettled')
    this.#keys = ledger.store.documents('idempotency-key')
    this.#settledPayments = ledger.store.documents('settled-payment')
  }

  of(action: Action): Unsettled {
    return this.#unsettled.get(attemptIdOf(action)) ?? { unknown: [], owed: [] }
  }

  call(seq: number): StoredCall {
    const event = this.ledger.store.event(seq)
    if (event?.record.kind !== 'call') throw new InterlockError('not-found', `There is no call ${seq}.`)
    return event as StoredCall
  }

  /** The calls of this action whose results are still owed, oldest first. */
  owed(action: Action): StoredCall[] {
    return this.#stillOwed(this.of(action).owed)
  }

  /** The principal's payments that went through, and whose callers were not told. */
  owedPayments(actor: Actor): StoredCall[] {
    const calls = this.#stillOwed(this.#unsettled.list(owedPaymentsOf(actor)).flatMap(({ owed }) => owed))
    return calls.filter(({ outcome }) => outcome?.status !== 'error')
  }

  #stillOwed(calls: readonly number[]): StoredCall[] {
    return calls
      .map((seq) => this.call(seq))
      .filter(({ record }) => this.ledger.now() - record.time < OWED_FOR_MS && !this.#isOverwritten(record))
  }

  /** Making a reversible write again is harmless, and its old result would now be a lie. */
  #isOverwritten({ reversibility, tenant, writes, seq }: CallRecord): boolean {
    const { store } = this.ledger
    const isWritten = (key: string) => store.writers(tenant, key, seq, store.nextSeq()).length > 0
    return reversibility === 'reversible' && writes.filter(isNamedKey).some(isWritten)
  }

  unknown(): StoredCall[] {
    const calls = this.#unsettled.list(UNKNOWN).flatMap(({ unknown }) => unknown)
    return calls.sort((first, second) => first - second).map((seq) => this.call(seq))
  }

  /** A model that tries a payment again may word it differently, so a payment is known by what steers it. */
  paymentKeyOf({ tenant, principal, tool, steering, spend }: CallRecord): string {
    const keyArgument = this.ledger.policy.contracts.get(tool)?.idempotency?.argument
    const values = steering.filter(({ argument }) => argument !== keyArgument)
    return JSON.stringify([
      tenant,
      principal,
      tool,
      spend,
      values.map(({ value }) => foldAliases(value)).sort(),
    ])
  }

  /** The call that a caller's key was last used for. */
  underKey({ tenant, principal }: Actor, tool: string, key: string): StoredCall | undefined {
    const seq = this.#keys.get(JSON.stringify([tenant, principal, tool, key]))
    return seq === undefined ? undefined : this.call(seq)
  }

  noteKey({ tenant, principal, tool, seq }: CallRecord, key: string): void {
    this.#keys.put(JSON.stringify([tenant, principal, tool, key]), seq)
  }

  /** A result is owed from the commit that records it until its caller has been answered. */
  noteOutcome(record: CallRecord, status: OutcomeStatus): void {
    if (!mustRunOnce(record) || status === 'unsent') return
    const { unknown, owed, settled } = this.of(record)
    this.#save(
      record,
      status === 'unknown'
        ? { unknown: [...unknown, record.seq], owed, settled }
        : { unknown, owed: [...owed, record.seq], settled },
    )
  }

  noteDelivered(record: CallRecord): void {
    const unsettled = this.of(record)
    if (unsettled.owed.includes(record.seq)) {
      this.#save(record, { ...unsettled, owed: unsettled.owed.filter((seq) => seq !== record.seq) })
    }
  }

  /**
   * Settles an unknown outcome. If the call happened, its next try is told so, and later ones are denied until a
   * person says `again`. If not, rules see it as failed, and the next try may run. It needs every lock of a shared store.
   */
  reconcile(seq: number, { happened, again, by, tenant }: Settlement, grounds: Grounds): CallRecord {
    const { record, outcome } = this.call(seq)
    const { unknown, owed, settled } = this.of(record)
    if ((tenant ?? record.tenant) !== record.tenant)
      throw new InterlockError('not-found', `There is no call ${seq}.`)
    if (!outcome || !(unknown.includes(seq) || (happened && again && settled?.call === seq)))
      throw new InterlockError('refused', `The outcome of call ${seq} is not unknown.`)
    const reason = grounds.reason && this.ledger.secrets.hideInRemark(grounds.reason, record.request)
    const status = happened ? undefined : 'unsent'
    const { time } = this.ledger.record(
      {
        kind: 'reconciliation',
        ...whoOf(record),
        call: seq,
        happened,
        again: (happened && again) || undefined,
        status,
        by,
      },
      { ...grounds, reason },
    )
    this.ledger.store.documents('reconciled').put(String(seq), happened)
    const rest = {
      unknown: unknown.filter((other) => other !== seq),
      owed: owed.filter((other) => other !== seq),
    }
    if (!happened) {
      this.ledger.store.replaceEvent(asUnsent({ record, outcome }))
      this.ledger.forgetHistory()
      this.#save(record, { ...rest, settled, retryKey: this.ledger.history.evidence.callEvidence(seq)?.key })
    } else if (again) {
      if (settled?.payment) this.#settledPayments.remove(settled.payment)
      this.#save(record, rest)
    } else {
      const payment = isPayment(record) ? this.#digestOfPayment(record) : undefined
      if (payment) this.#settledPayments.put(payment, seq)
      this.#save(record, { ...rest, owed: [...owed, seq], settled: { call: seq, time, payment } })
    }
    return record
  }

  /** The settled call that this action would repeat. A payment is never meant again by itself; anything else is after a day. */
  settledAs(action: Action): number | undefined {
    const { settled } = this.of(action)
    if (!settled) return undefined
    const isOver =
      this.ledger.now() - settled.time >= OWED_FOR_MS || this.#isOverwritten(this.call(settled.call).record)
    return settled.payment || !isOver ? settled.call : undefined
  }

  /** The settled payment that this one would repeat, in whatever words. */
  settledPaymentLike(record: CallRecord): number | undefined {
    return this.#settledPayments.get(this.#digestOfPayment(record))
  }

  #digestOfPayment(record: CallRecord): string {
    return this.ledger.secrets.maskFor(record.request).digestOf(this.paymentKeyOf(record))
  }

  /** Whether the call is known to have reached its upstream. */
  happened({ record, outcome }: StoredCall): boolean {
    if (outcome?.status !== 'unknown') return outcome !== undefined && outcome.status !== 'unsent'
    return this.ledger.store.documents('reconciled').get(String(record.seq)) === true
  }

  /** Forgets the key for the next try, which this call has taken. */
  noteRetry(record: CallRecord): void {
    const { retryKey, ...rest } = this.of(record)
    if (retryKey !== undefined) this.#save(record, rest)
  }

  #save(record: CallRecord, unsettled: Unsettled): void {
    const { unknown, owed, retryKey, settled } = unsettled
    const owedGroup = owed.length > 0 && isPayment(record) ? owedPaymentsOf(record) : undefined
    if (unknown.length + owed.length === 0 && retryKey === undefined && !settled)
      this.#unsettled.remove(attemptIdOf(record))
    else this.#unsettled.put(attemptIdOf(record), unsettled, unknown.length > 0 ? UNKNOWN : owedGroup)
  }
}
