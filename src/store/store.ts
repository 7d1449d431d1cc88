import type { Archive, Notes } from '../history/archive.js'
import type { CallRecord } from '../history/events.js'
import type { Evidence, Seal } from '../receipts/chain.js'
import type { ReceiptBody, ReceiptStamp, Verdict } from '../receipts/receipt.js'
import type { Erasable } from './erasable.js'
import type { Claim, Fleet } from './fleet.js'
import type { SearchIndex } from './search/index.js'
import type { Indexer } from './search/indexer.js'

/** Small records that change, such as holds and budgets. A value is never changed after it is put. */
export interface Documents<Value> {
  get(id: string): Value | undefined
  /** `group` is the one thing that it can be listed by. */
  put(id: string, value: Value, group?: string): void
  remove(id: string): void
  /** In the order of their ids. */
  list(group: string): Value[]
}

/** A call's result, written ahead of its outcome. Writes run inside a transaction. */
export interface Pieces {
  add(call: number, start: number, bytes: Buffer): void
  /** For those that no receipt will name. */
  drop(call: number): void
}

export interface StoredReceipt {
  seq: number
  text: string
  /** On the last receipt of each commit. */
  seal?: Seal
}

export interface ReceiptQuery {
  seqs?: readonly number[]
  afterSeq?: number
  beforeSeq?: number
  sinceTime?: number
  untilTime?: number
  kind?: ReceiptBody['kind']
  tenant?: string
  principal?: string
  agent?: string
  request?: string
  verdict?: Verdict
  rule?: string
  newestFirst?: boolean
  limit: number
}

/** Everything that Interlock keeps. Writes are made only inside `transact`, and can be read back at once. */
export interface Store extends Archive, Erasable {
  /**
   * Runs the work with nothing else in between, and settles once all that it wrote, and all that it read,
   * is durable. If it rejects, none of the writes were kept, unless the database was lost at the very commit.
   * With no claim, a shared store makes all other work on every node wait for it.
   * Work that may not fit on the disk goes `alone`: it shares its commit with none, so no other fails with it.
   */
  transact<Result>(work: () => Result, claim?: () => Claim, commit?: 'alone'): Promise<Result>
  /** For writes that may be lost in a crash. They go with the next commit, which comes soon. */
  eventually(work: () => void, claim?: () => Claim): void
  /** Told when writes were taken back, so that whatever was cached from them can be dropped. */
  onDiscard(listener: () => void): void

  /** The `seq` that the next receipt must have. */
  nextSeq(): number
  /** The time of the last receipt. */
  lastTime(): number
  addReceipt(receipt: ReceiptBody & ReceiptStamp, evidence?: Evidence): void
  receipts(query: ReceiptQuery): StoredReceipt[]
  saltedEvidence(seq: number): Evidence | undefined
  /** Permitted calls with no outcome. */
  runningCalls(): CallRecord[]
  readonly notes: Notes
  documents<Value>(kind: string): Documents<Value>

  readonly searchIndex: SearchIndex
  readonly indexer: Indexer
  /** Set when a long write would keep every other call waiting. */
  readonly pieces?: Pieces
  /** Set when other nodes write to it too. */
  readonly fleet?: Fleet
  close(): Promise<void>
}
