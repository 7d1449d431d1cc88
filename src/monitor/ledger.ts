import { randomBytes, randomUUID } from 'node:crypto'
import { EventEmitter } from 'node:events'
import { writeJson } from '../base/json.js'
import { History } from '../history/history.js'
import type { Policy } from '../policy/program/compile.js'
import { type Digested, salted } from '../receipts/chain.js'
import type { ReceiptBody, ReceiptStamp } from '../receipts/receipt.js'
import type { Store } from '../store/store.js'
import type { Clock } from './clock.js'
import { LogTime } from './log-time.js'
import type { Secrets } from './secrets/secrets.js'

export interface Stamp {
  seq: number
  time: number
}

export const newId = (prefix: string) => `${prefix}_${randomBytes(9).toString('hex')}`

/** Ids that follow the clock keep the rows of recent work on a few pages of the store, and so make commits small. */
export const newTimedId = (prefix: string, time: number) =>
  `${prefix}_${Math.floor(time).toString(16).padStart(11, '0')}${randomUUID().slice(-12)}`

/**
 * What every part of the monitor shares: the store, the time, and the policy in force with its history.
 * `newVersion` is emitted inside the transaction that records a change of policy.
 */
export class Ledger extends EventEmitter<{ policy: []; newVersion: []; discard: [] }> {
  policy: Policy
  history: History
  /** What a failed change of policy goes back to. Several changes can be lost in one commit. */
  #committed: Policy
  /** Changes whose commits are under way, oldest first. The end of one must not undo another. */
  readonly #uncommitted = new Set<Policy>()
  readonly #time: LogTime

  constructor(
    readonly store: Store,
    readonly clock: Clock,
    policy: Policy,
    readonly observing: boolean,
    /** What must stay out of all that is recorded. */
    readonly secrets: Secrets,
  ) {
    super()
    this.#time = new LogTime(store, clock)
    this.policy = this.#committed = policy
    this.history = new History(store, policy.plans)
    store.onDiscard(() => {
      this.forgetHistory()
      this.emit('discard')
    })
    // The policy in force is the node's own, so each chain says which one its receipts were made under.
    const { fleet } = store
    fleet?.beforeWork(() => fleet.chainPolicy === this.policy.version || this.#recordPolicy(this.policy))
  }

  /** Drops all that was cached of history, after a change to events that are already in it. */
  forgetHistory(): void {
    this.history = new History(this.store, this.policy.plans)
  }

  now(): number {
    return this.#time.now()
  }

  /** The place and time of the next receipt. */
  stamp(): Stamp {
    return { seq: this.store.nextSeq(), time: this.now() }
  }

  /** Appends a receipt. Evidence is JSON text, or a value to be written as that. */
  record(body: ReceiptBody, evidence?: string | object, stamp = this.stamp()): Stamp {
    const text = typeof evidence === 'object' ? writeJson(evidence) : evidence
    return this.recordDigested(body, text === undefined ? undefined : salted(text), stamp)
  }

  recordDigested(body: ReceiptBody, kept: Digested | undefined, { seq, time } = this.stamp()): Stamp {
    const stamp: ReceiptStamp = {
      seq,
      time,
      mode: this.observing ? 'observe' : undefined,
      evidence: kept?.digest,
    }
    this.#time.keep()
    this.store.addReceipt(Object.assign({}, body, stamp), kept)
    return { seq, time }
  }

  #recordPolicy({ version, sources }: Policy): void {
    this.record({ kind: 'policy', policy: version }, sources)
  }

  /** False from a lost commit until the policy that it held has been taken back. */
  get isPolicyRecorded(): boolean {
    const { store, policy } = this
    return store.fleet !== undefined || store.documents('setting').get('policy') === policy.version
  }

  /** Puts a policy in force. Its rules see all the history from before it. */
  async activate(policy: Policy): Promise<void> {
    const versions = this.store.documents<string>('setting')
    const switchTo = (next: Policy) => {
      if (next === this.policy) return
      this.policy = next
      this.history.replan(next.plans)
      this.emit('policy')
    }
    try {
      await this.store.transact(() => {
        if (versions.get('policy') !== policy.version) {
          if (this.store.fleet?.chainPolicy !== policy.version) this.#recordPolicy(policy)
          versions.put('policy', policy.version)
          this.emit('newVersion')
        }
        this.#uncommitted.add(policy)
        switchTo(policy)
      })
      this.#committed = policy
    } finally {
      this.#uncommitted.delete(policy)
      switchTo([...this.#uncommitted].at(-1) ?? this.#committed)
    }
  }
}
