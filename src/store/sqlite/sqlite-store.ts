import { randomBytes } from 'node:crypto'
import { setTimeout as pause } from 'node:timers/promises'
import { InterlockError, messageOf } from '../../base/errors.js'
import type { StoredEvent } from '../../history/events.js'
import { type Evidence, type Head, link, type Seal } from '../../receipts/chain.js'
import type { DecisionReceipt, ReceiptBody, ReceiptStamp } from '../../receipts/receipt.js'
import type { Erasable } from '../erasable.js'
import type { Position } from '../log-reader.js'
import { Indexer } from '../search/indexer.js'
import type { Documents, ReceiptQuery, Store, StoredReceipt } from '../store.js'
import { SqliteArchive } from './archive.js'
import { Connection, type Opening } from './connection.js'
import { SqliteDocuments } from './documents.js'
import { addEvidence, piecesIn } from './evidence.js'
import { lastPosition, queryReceipts } from './receipt-query.js'
import { INDEX_REQUESTS } from './schema.js'
import { SqliteSearchIndex } from './search-index.js'
import { Syncs } from './syncs.js'

const EVENTUAL_COMMIT_MS = 20
/** A full batch goes to the disk at once, and the next one fills meanwhile. */
const FULL_BATCH = 64
/** Kept up with each commit, the index by request would dirty a page for every call: a third of all that is written. */
const INDEX_EVERY = 512
/** Calls wait while pages are moved, so few are moved at a time. */
const SHRINK_PAGES = 256
const CLEARED_PAGES = 1024
const PURGE_TRIES = 8
const PURGE_PAUSE_MS = 500

/** Transactions that came close together. They are committed, or lost, together. */
interface Batch {
  waiting: { resolve(): void; reject(error: Error): void }[]
  /** Where the log ended before it. */
  start: Position
  isAlone?: boolean
  cancelCommit(): void
}

export class SqliteStore extends SqliteArchive implements Store, Erasable {
  readonly pieces = piecesIn(this.connection)
  readonly searchIndex = new SqliteSearchIndex(this.connection, () => this.#durable.seq)
  readonly indexer = new Indexer(this.searchIndex, (segment, postings) =>
    this.transact(() => this.searchIndex.add(segment, postings), undefined, 'alone'),
  )
  readonly #seal: (head: Head) => Seal
  readonly #documents = new Map<string, SqliteDocuments<unknown>>()
  readonly #discardListeners: (() => void)[] = []
  readonly #syncs: Syncs
  #position: Position
  /** The end of the log and the count of writes, as of the last sync. */
  #durable: { seq: number; writeCount?: number }
  #batch: Batch | undefined

  constructor(file: string, seal: (head: Head) => Seal, options?: Opening) {
    super(new Connection(file, options))
    this.#seal = seal
    this.#syncs = new Syncs(file, options?.isScratch)
    this.#position = this.#readPosition()
    this.#durable = { seq: this.#position.seq }
  }

  transact<Result>(work: () => Result, _claim?: unknown, commit?: 'alone'): Promise<Result> {
    return new Promise((resolve, reject) => {
      const { batch, result } = this.#run(work, commit === 'alone')
      const size = batch.waiting.push({ resolve: () => resolve(result), reject })
      if (size === 1) this.#commitOnceQuiet(batch, 1)
      else if (size >= FULL_BATCH && !this.#syncs.isBusy) this.#commit()
    })
  }

  /** A commit costs as much as several calls, so a batch stays open while each turn of the event loop adds to it. */
  #commitOnceQuiet(batch: Batch, sizeSeen: number): void {
    batch.cancelCommit()
    const immediate = setImmediate(() => {
      const size = batch.waiting.length
      // The end of a sync takes up the batch that filled during it.
      if (this.#syncs.isBusy) return
      if (size > sizeSeen) this.#commitOnceQuiet(batch, size)
      else this.#commit()
    })
    batch.cancelCommit = () => clearImmediate(immediate)
  }

  eventually(work: () => void): void {
    try {
      this.#run(work)
    } catch {
      // Losing these writes is allowed, and the next transaction reports a store that stays broken.
    }
  }

  #run<Result>(work: () => Result, isAlone = false): { batch: Batch; result: Result } {
    if (isAlone || this.#batch?.isAlone) this.#commit()
    const batch = this.#batch ?? this.#begin()
    batch.isAlone = isAlone
    const { writeCount } = this.connection
    try {
      return { batch, result: work() }
    } catch (error) {
      if (this.connection.writeCount === writeCount) throw error
      // Half of its writes are in the batch, so the batch cannot be kept.
      throw this.#discard(error)
    }
  }

  #begin(): Batch {
    try {
      if (this.#syncs.failure) throw this.#syncs.failure
      this.connection.run('BEGIN IMMEDIATE')
    } catch (error) {
      throw unavailable(error)
    }
    const timer = setTimeout(() => this.#commit(), EVENTUAL_COMMIT_MS)
    this.#batch = { waiting: [], start: this.#position, cancelCommit: () => clearTimeout(timer) }
    return this.#batch
  }

  #commit(): void {
    const batch = this.#batch
    if (!batch) return
    try {
      if (this.#syncs.failure) throw this.#syncs.failure
      for (const documents of this.#documents.values()) documents.flush()
      if (this.#position !== batch.start) {
        const { key, signature } = this.#seal(this.#position.head)
        this.connection.write('INSERT INTO seals VALUES (?, ?, ?)', this.#position.seq, key, signature)
      }
      if (Math.floor(this.#position.seq / INDEX_EVERY) > Math.floor(batch.start.seq / INDEX_EVERY))
        for (const sql of INDEX_REQUESTS) this.connection.write(sql)
      // A crash before this line loses the whole batch, and nobody has acted on any of it.
      this.connection.run('COMMIT')
    } catch (error) {
      this.#discard(error)
      return
    }
    // A power cut before the sync may still lose it. A crash after this line leaves permits with no outcome, which
    // the next start records as unknown.
    this.#batch = undefined
    batch.cancelCommit()
    const committed = { seq: this.#position.seq, writeCount: this.connection.writeCount }
    if (committed.writeCount === this.#durable.writeCount) for (const { resolve } of batch.waiting) resolve()
    else this.#syncs.afterSync((failure) => this.#settle(batch, committed, failure))
  }

  #settle({ waiting }: Batch, committed: { seq: number; writeCount: number }, failure?: Error): void {
    if (failure) for (const { reject } of waiting) reject(unavailable(failure))
    else {
      this.indexer.noteReceipts(committed.seq - this.#durable.seq)
      this.#durable = committed
      for (const { resolve } of waiting) resolve()
    }
    const next = this.#batch
    if (!next?.waiting.length) return
    // Callers who have just been answered may have more to write. For one alone, it is not worth keeping others waiting.
    if (waiting.length > 1) this.#commitOnceQuiet(next, next.waiting.length)
    else if (!this.#syncs.isBusy) this.#commit()
  }

  #discard(cause: unknown): InterlockError {
    const error = unavailable(cause)
    const batch = this.#batch
    if (!batch) return error
    this.#batch = undefined
    this.#position = batch.start
    batch.cancelCommit()
    for (const { reject } of batch.waiting) reject(error)
    for (const documents of this.#documents.values()) documents.discard()
    if (this.connection.database.inTransaction) this.connection.run('ROLLBACK')
    for (const listener of this.#discardListeners) listener()
    return error
  }

  onDiscard(listener: () => void): void {
    this.#discardListeners.push(listener)
  }

  nextSeq(): number {
    return this.#position.seq + 1
  }

  lastTime(): number {
    return this.#position.time
  }

  addReceipt(receipt: ReceiptBody & ReceiptStamp, evidence?: Evidence): void {
    const { seq, time, kind } = receipt
    const { text, head } = link(receipt, this.#position.head)
    const { tenant, principal, agent, request, verdict, rule } = receipt as Partial<DecisionReceipt>
    const sql = 'INSERT INTO receipts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)'
    const decided = kind === 'decision' ? verdict : undefined
    this.connection.write(sql, seq, time, kind, tenant, principal, agent, request, decided, rule, text)
    if (evidence) addEvidence(this.connection, seq, { tenant, principal }, evidence)
    this.#position = { head, seq, time }
  }

  receipts(query: ReceiptQuery): StoredReceipt[] {
    // A receipt is shown only once it is durable.
    const isAhead = this.#position.seq > this.#durable.seq
    const beforeSeq = Math.min(query.beforeSeq ?? Infinity, isAhead ? this.#durable.seq + 1 : Infinity)
    return queryReceipts(this.connection, {
      ...query,
      beforeSeq: beforeSeq === Infinity ? undefined : beforeSeq,
    })
  }

  saltedEvidence(seq: number): Evidence | undefined {
    return this.connection.get<Evidence>('SELECT salt, text FROM whole_evidence WHERE seq = ?', seq)
  }

  eraseEvidence(seq: number): void {
    this.connection.write('DELETE FROM evidence WHERE seq = ?', seq)
  }

  replaceEvent({ record, outcome }: StoredEvent): void {
    const sql = 'UPDATE events SET record = ?, outcome = ? WHERE seq = ?'
    this.connection.write(sql, JSON.stringify(record), outcome && JSON.stringify(outcome), record.seq)
  }

  async purge(): Promise<void> {
    while (await this.transact(() => this.#shrink(), undefined, 'alone')) await pause(0)
    for (let page = 0, tries = 0; tries < PURGE_TRIES; ) {
      this.#commit()
      const progress = this.connection.clearLeftovers(page, CLEARED_PAGES)
      if (progress === 'done') return
      if (progress === 'more') {
        page += CLEARED_PAGES
        await pause(0)
      } else {
        tries++
        await pause(PURGE_PAUSE_MS)
      }
    }
    throw new InterlockError(
      'unavailable',
      'The evidence is erased, but another program is reading the store, so its files still hold a copy. Erase again when that has ended.',
    )
  }

  /** Gives some free pages back to the file system. False when there were none to give. */
  #shrink(): boolean {
    const { database } = this.connection
    const freePages = () => database.pragma('freelist_count', { simple: true }) as number
    const before = freePages()
    this.connection.noteWrite()
    database.exec(`PRAGMA incremental_vacuum(${SHRINK_PAGES})`)
    return freePages() < before
  }

  get notes(): Documents<unknown> {
    return this.documents('history')
  }

  documents<Value>(kind: string): Documents<Value> {
    let documents = this.#documents.get(kind)
    if (!documents) {
      documents = new SqliteDocuments(this.connection, kind)
      this.#documents.set(kind, documents)
    }
    return documents as Documents<Value>
  }

  async close(): Promise<void> {
    this.indexer.close()
    // The callers whom a sync answers may begin another batch.
    do {
      this.#commit()
      await this.#syncs.close()
    } while (this.#batch)
    this.connection.close()
  }

  #readPosition(): Position {
    const fresh = { head: { log: randomBytes(8).toString('hex'), size: 0, hash: '' }, seq: 0, time: 0 }
    return lastPosition(this.connection) ?? fresh
  }
}

function unavailable(cause: unknown): InterlockError {
  return new InterlockError('unavailable', `The store cannot be written: ${messageOf(cause)}`, { cause })
}
