import { EventEmitter } from 'node:events'
import type { Owner } from '../../history/feed.js'
import type { Evidence, Head, Seal } from '../../receipts/chain.js'
import type { ReceiptBody, ReceiptStamp } from '../../receipts/receipt.js'
import type { Claim, Fleet, News, NodeState } from '../fleet.js'
import { Indexer } from '../search/indexer.js'
import type { Documents, ReceiptQuery, Store, StoredReceipt } from '../store.js'
import { PostgresArchive } from './archive.js'
import { connect, OnDemand, PATIENCE_MS, sever, unavailable } from './connection.js'
import { PostgresDocuments } from './documents.js'
import { Lane } from './lane.js'
import { LockedBatch, WATCHED } from './locked-batch.js'
import { FLEET, inOrder, keyOf, type Lock, locksFor, nameOf } from './locks.js'
import { Mailbox } from './mailbox.js'
import { Presence } from './presence.js'
import { type Batch, type Job, Queue } from './queue.js'
import { idOf, type Read } from './reads.js'
import { receiptAway, receiptOf, receiptsWhere } from './receipt-query.js'
import { FORMAT_VERSION, migrate, SEQ_BLOCK } from './schema.js'
import { PostgresSearchIndex } from './search-index.js'
import { SyncAccess } from './sync-access.js'

const exclusiveKeys = (locks: readonly Lock[]) =>
  locks.filter(({ mode }) => mode === 'exclusive').map(({ key }) => key)

export class PostgresStore extends PostgresArchive implements Store, Fleet {
  readonly fleet: Fleet = this
  readonly searchIndex: PostgresSearchIndex
  readonly indexer: Indexer
  protected readonly access: SyncAccess
  /** Searches have a connection of their own, so that no call waits behind one. */
  readonly #searching: OnDemand
  readonly #events = new EventEmitter<{ discard: []; work: []; news: [News, number]; letter: [Buffer] }>()
  readonly #presence: Presence
  readonly #mailbox: Mailbox
  readonly #queue = new Queue((batch) => this.#run(batch))
  readonly #lanes = new Set<Lane>()
  #idleLanes: Lane[] = []
  readonly #marks = new Map<string, number>()
  #job: Job | undefined
  #lastTime = 0
  #closing: Promise<void> | undefined

  private constructor(
    private readonly url: string,
    private readonly seal: (head: Head) => Seal,
  ) {
    super()
    this.access = new SyncAccess(url, (error) => this.#lose(error))
    this.#searching = new OnDemand(() => connect(url, PATIENCE_MS))
    this.searchIndex = new PostgresSearchIndex(this.#searching.query, FORMAT_VERSION)
    this.indexer = new Indexer(this.searchIndex, (segment, postings) =>
      this.searchIndex.add(segment, postings),
    )
    this.#presence = new Presence(url, {
      keys: WATCHED,
      onMarks: (marks) => {
        this.access.outage = undefined
        for (const { key, seq } of marks) this.#see(key, seq)
      },
      onLetters: () => void this.#mailbox.collect(),
      onLost: (error) => this.#lose(error),
    })
    this.#mailbox = new Mailbox(url, this.node, (letter) => this.#events.emit('letter', letter))
  }

  static async open(url: string, seal: (head: Head) => Seal): Promise<PostgresStore> {
    const client = await connect(url)
    const found = await migrate(client)
      .then(() => client.query('SELECT coalesce(max(time), 0) AS time FROM chains'))
      .catch((error) => Promise.reject(error.code === 'invalid' ? error : unavailable(error)))
      .finally(() => sever(client))
    const store = new PostgresStore(url, seal)
    store.#lastTime = found.rows[0].time
    await Promise.all([store.access.bridge.started, store.#presence.beat()])
    return store
  }

  transact<Result>(work: () => Result, claiming?: () => Claim, commit?: 'alone'): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.access.outage) throw this.access.outage
      let claim: Claim | undefined
      this.access.prefetch(() => {
        claim = claiming?.()
      })
      const prefetch = () => this.access.prefetch(claim?.prefetch)
      const job = { work, locks: locksFor(claim), isAlone: commit === 'alone', prefetch }
      this.#queue.add({ ...job, resolve: resolve as Job['resolve'], reject })
    })
  }

  eventually(work: () => void, claim?: () => Claim): void {
    this.transact(work, claim).catch(() => {})
  }

  /** One commit, in two round trips. Returns the jobs that must wait for a lock. */
  async #run({ jobs, waits }: Batch): Promise<Job[]> {
    let lane: Lane | undefined
    let locked: LockedBatch | undefined
    try {
      lane = await this.#takeLane()
      const locks = inOrder(jobs.flatMap((job) => job.locks))
      const marks = [...WATCHED, ...exclusiveKeys(locks)].map((name): Read => ({ what: 'mark', name }))
      const reads = new Map(
        [...marks, ...jobs.flatMap((job) => job.prefetch())].map((read) => [idOf(read), read]),
      )
      const entered = await lane.begin(locks, waits, [...reads.values()])
      const busy = new Set(entered.busy.map(nameOf))
      for (const job of jobs) job.blockedBy = job.locks.find((lock) => busy.has(nameOf(lock)))?.key
      const admitted = jobs.filter(({ blockedBy }) => blockedBy === undefined)

      locked = new LockedBatch(
        entered,
        new Set(admitted.flatMap((job) => exclusiveKeys(job.locks))),
        lane.end,
      )
      const settlers = this.#work(locked, admitted)
      // If the answer to this is lost, the batch is refused though it may be durable. Its permits are then
      // found unattended and recorded as unsent, and the next lane to take the chain reads where it ends.
      await lane.commit(locked.statements(this.node, this.seal))
      lane.end = locked.end
      this.#idleLanes.push(lane)
      for (const settle of settlers) settle()
      this.indexer.noteReceipts(locked.changes.receipts.size)
      if (locked.changes.receipts.size > 0) for (const key of locked.moved) this.#see(key, locked.end.seq)
      return jobs.filter(({ blockedBy }) => blockedBy !== undefined)
    } catch (cause) {
      lane?.close()
      if (locked) this.#events.emit('discard')
      for (const { reject } of jobs) reject(unavailable(cause))
      return []
    }
  }

  /** Synchronous, so that no other lane's work comes in between. */
  #work(locked: LockedBatch, jobs: readonly Job[]): (() => void)[] {
    for (const key of WATCHED) this.#see(key, locked.markOf(key).seq)
    if (this.access.outage) throw this.access.outage
    this.#lastTime = Math.max(
      this.#lastTime,
      ...[FLEET, ...locked.keys].map((key) => locked.markOf(key).time),
    )
    return this.access.during(locked, () =>
      jobs.map((job) => {
        this.#job = job
        let count = locked.changes.count
        try {
          this.#events.emit('work')
          count = locked.changes.count
          const result = job.work()
          return () => job.resolve(result)
        } catch (error) {
          // With half of its writes in the batch, the batch cannot be kept.
          if (locked.changes.count !== count) throw error
          return () => job.reject(error)
        }
      }),
    )
  }

  async #takeLane(): Promise<Lane> {
    if (this.access.outage) throw this.access.outage
    this.#idleLanes = this.#idleLanes.filter(({ isBroken }) => !isBroken)
    for (const lane of this.#lanes) if (lane.isBroken) this.#lanes.delete(lane)
    const lane = this.#idleLanes.pop() ?? (await Lane.open(this.url))
    this.#lanes.add(lane)
    return lane
  }

  #see(key: string, seq: number): void {
    if (this.access.outage || seq <= (this.#marks.get(key) ?? 0)) return
    this.#marks.set(key, seq)
    try {
      if (key === 'erasure') this.#events.emit('discard')
      else this.#events.emit('news', key === 'stop' ? 'stop' : 'hold', seq)
    } catch (error) {
      // A node that could not take in the news must not go on without it.
      this.#lose(error)
    }
  }

  /** Everything fails at once from now until a heartbeat gets through. */
  #lose(cause: unknown): void {
    if (this.access.outage) return
    this.access.outage = unavailable(cause)
    this.#queue.rejectAll(this.access.outage)
    for (const lane of this.#lanes) lane.close()
    this.#mailbox.hangUp()
    this.#searching.hangUp()
    // All news is told again afterwards, in case it was the telling that failed.
    this.#marks.clear()
    this.#events.emit('discard')
  }

  get node(): string {
    return this.#presence.node
  }

  get locked(): object | undefined {
    return this.access.locked
  }

  get chainPolicy(): string | undefined {
    return this.access.locked?.end.policy
  }

  settledUpTo(owner: Owner): number {
    const { locked } = this.access
    if (!locked) return 0
    const keys = [FLEET, keyOf(owner)]
    if (keys.some((key) => locked.keys.has(key))) return locked.entered.seq - 1
    throw unavailable('The decision needs history that was not locked for it.')
  }

  nextSeq(): number {
    const numberFrom = (text: string) => this.access.query<{ seq: number }>({ text })[0]?.seq as number
    const { locked } = this.access
    if (!locked) return numberFrom(`SELECT last_value + ${SEQ_BLOCK} AS seq FROM blocks`)
    return locked.nextSeq(() => numberFrom("SELECT nextval('blocks') AS seq"))
  }

  lastTime(): number {
    return this.#lastTime
  }

  addReceipt(receipt: ReceiptBody & ReceiptStamp, evidence?: Evidence): void {
    this.access.write()
    this.access.locked?.addReceipt(receipt, evidence, exclusiveKeys(this.#job?.locks ?? []))
    this.#lastTime = Math.max(this.#lastTime, receipt.time)
  }

  receipts(query: ReceiptQuery): StoredReceipt[] {
    return this.access.query<Parameters<typeof receiptOf>[0]>(receiptsWhere(query)).map(receiptOf)
  }

  seqAway(seq: number, count: number): number | undefined {
    return this.access.query<{ seq: number }>(receiptAway(seq, count))[0]?.seq
  }

  get notes(): Documents<unknown> {
    return this.documents('history')
  }

  documents<Value>(kind: string): Documents<Value> {
    return new PostgresDocuments(this.access, kind)
  }

  onDiscard(listener: () => void): void {
    this.#events.on('discard', listener)
  }

  beforeWork(listener: () => void): void {
    this.#events.on('work', listener)
  }

  onNews(listener: (news: News, mark: number) => void): void {
    this.#events.on('news', listener)
    listener('stop', this.#marks.get('stop') ?? 0)
  }

  join(state: () => NodeState): Promise<void> {
    return this.#presence.join(state)
  }

  report(): void {
    void this.#presence.beat()
  }

  nodes(): ReturnType<Fleet['nodes']> {
    return this.#presence.nodes()
  }

  unattended(): ReturnType<Fleet['unattended']> {
    return this.#presence.unattended()
  }

  post(node: string, letter: Buffer): Promise<void> {
    return this.#mailbox.post(node, letter)
  }

  onLetter(listener: (letter: Buffer) => void): void {
    this.#events.on('letter', listener)
  }

  /** Frees the space for reuse. The write-ahead log, its archives and any replica are the operator's to clear. */
  async purge(): Promise<void> {
    const client = await connect(this.url)
    await client.query('VACUUM evidence, events, documents, letters').finally(() => sever(client))
  }

  close(): Promise<void> {
    this.#closing ??= (async () => {
      this.indexer.close()
      this.#searching.close()
      await this.#queue.idle()
      await this.#presence.close()
      this.#mailbox.close()
      this.access.outage = unavailable('It has been closed.')
      for (const lane of this.#lanes) lane.close()
      await this.access.bridge.close()
    })()
    return this.#closing
  }
}
