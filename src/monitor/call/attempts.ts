import { InterlockError } from '../../base/errors.js'
import type { Json } from '../../base/json.js'
import { foldAliases } from '../../contracts/aliases.js'
import { isNamedKey } from '../../contracts/resources.js'
import type { Actor, CallRecord, OutcomeStatus, StoredCall } from '../../history/events.js'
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
}

/** A person's reason, or what a look-up answered. */
type Grounds = { reason?: string; result?: Json }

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

  constructor(private readonly ledger: Ledger) {
    this.#unsettled = ledger.store.documents('unsettled')
    this.#keys = ledger.store.documents('idempotency-key')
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
    const { unknown, owed } = this.of(record)
    this.#save(
      record,
      status === 'unknown'
        ? { unknown: [...unknown, record.seq], owed }
        : { unknown, owed: [...owed, record.seq] },
    )
  }

  noteDelivered(record: CallRecord): void {
    const unsettled = this.of(record)
    if (unsettled.owed.includes(record.seq)) {
      this.#save(record, { ...unsettled, owed: unsettled.owed.filter((seq) => seq !== record.seq) })
    }
  }

  /** Settles an unknown outcome. If it happened, the next try is told so; if not, the next try may run. */
  reconcile(seq: number, happened: boolean, by: string, grounds: Grounds, tenant?: string): CallRecord {
    const { record } = this.call(seq)
    const { unknown, owed } = this.of(record)
    if ((tenant ?? record.tenant) !== record.tenant)
      throw new InterlockError('not-found', `There is no call ${seq}.`)
    if (!unknown.includes(seq))
      throw new InterlockError('refused', `The outcome of call ${seq} is not unknown.`)
    const reason = grounds.reason && this.ledger.secrets.hideInRemark(grounds.reason, record.request)
    this.ledger.record(
      { kind: 'reconciliation', ...whoOf(record), call: seq, happened, by },
      { ...grounds, reason },
    )
    this.ledger.store.documents('reconciled').put(String(seq), happened)
    this.#save(record, {
      unknown: unknown.filter((other) => other !== seq),
      owed: happened ? [...owed, seq] : owed,
      retryKey: happened ? undefined : this.ledger.history.evidence.callEvidence(seq)?.key,
    })
    return record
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
    const { unknown, owed, retryKey } = unsettled
    const owedGroup = owed.length > 0 && isPayment(record) ? owedPaymentsOf(record) : undefined
    if (unknown.length + owed.length === 0 && retryKey === undefined)
      this.#unsettled.remove(attemptIdOf(record))
    else this.#unsettled.put(attemptIdOf(record), unsettled, unknown.length > 0 ? UNKNOWN : owedGroup)
  }
}
