import { setImmediate as nextTurn } from 'node:timers/promises'
import { isOpen } from '../../authority/hold.js'
import { asErased, namesOwners, withoutOwners } from '../../history/erased.js'
import type { StoredCall, StoredEvent } from '../../history/events.js'
import { mayHaveRun, principalKeyOf } from '../../history/events.js'
import { eraseSketches } from '../../history/origins/sources.js'
import { summaryId } from '../../history/request-view.js'
import { isPayment } from '../../monitor/call/attempts.js'
import { forgetConversation } from '../../monitor/dialogues/forget.js'
import { conversationsIn } from '../../monitor/dialogues/progress.js'
import { forgetTexts } from '../../monitor/dialogues/recurrence.js'
import type { Parts } from '../../monitor/parts.js'
import { keepTrace } from '../../monitor/secrets/traces.js'
import type { Person } from '../../monitor/tokens/rolling.js'
import type { Receipt } from '../../receipts/receipt.js'
import { seqAfter } from '../../store/spans.js'
import type { ReceiptQuery, Store } from '../../store/store.js'

/** Calls wait while a batch is erased, so a batch is small. */
export const BATCH_RECEIPTS = 256
/** No index leads to a principal's receipts, so this is how much of the log one batch looks through. */
const SCANNED_RECEIPTS = 8192
/** Fingerprinting this much of results takes a few milliseconds. */
const TRACED_CHARS_PER_COMMIT = 16_000

export function receiptsOf({ store }: Parts, query: Omit<ReceiptQuery, 'limit'>, limit = BATCH_RECEIPTS) {
  return store.receipts({ ...query, limit }).map(({ text }) => JSON.parse(text) as Receipt)
}

/** One erasure, made batch by batch. Each batch is whole, with its own receipt, so a crash loses nothing. */
export class Erasure {
  /** How many receipts lost their evidence. */
  erased = 0
  closedHolds = 0
  /** Calls that still run, or whose outcome is unknown. They cannot be settled without their arguments. */
  readonly unsettled: number[] = []
  readonly #store: Store
  /** The people whose old texts have been forgotten. */
  readonly #swept = new Set<string>()
  /** By person. It only moves on, so an old value costs no more than a needless trace. */
  readonly #recalledFrom = new Map<string, number>()

  constructor(
    private readonly parts: Parts,
    private readonly stated: Partial<Person> & { by: string },
    /** For retention: all that is older than this goes. */
    private readonly beforeTime?: number,
  ) {
    this.#store = parts.store
  }

  /** All that the person's requests have left, up to now. */
  async ofPerson(person: Person): Promise<void> {
    const endSeq = await this.#store.transact(() => {
      this.parts.endorsements.forget(person)
      forgetTexts(this.#store, principalKeyOf(person))
      const rolling = this.#store.documents<{ goal?: string }>('rolling')
      const id = principalKeyOf(person)
      if (rolling.get(id)?.goal !== undefined) rolling.put(id, { ...rolling.get(id), goal: undefined })
      return this.#store.nextSeq()
    })
    await this.parts.snapshots.forget(person, endSeq)
    for (let afterSeq = 0; afterSeq < endSeq - 1; ) {
      const beforeSeq = Math.min(seqAfter(this.#store, afterSeq, SCANNED_RECEIPTS), endSeq)
      const batch = receiptsOf(this.parts, { ...person, afterSeq, beforeSeq })
      await (batch.length > 0 ? this.take(batch) : nextTurn())
      afterSeq = batch[BATCH_RECEIPTS - 1]?.seq ?? beforeSeq - 1
    }
  }

  async take(batch: readonly Receipt[]): Promise<void> {
    // Traces come first, a few to a commit. One whose result is then not erased does no harm.
    const results = batch.flatMap((each) => (each.kind === 'outcome' && each.status === 'ok' ? each : []))
    for (let traced = 0; traced < results.length; )
      traced += await this.#store.transact(() => {
        let chars = 0
        const last = results.slice(traced).findIndex(({ call, seq }) => {
          chars += this.#trace(call, seq)
          return chars >= TRACED_CHARS_PER_COMMIT
        })
        return last < 0 ? results.length : last + 1
      })
    return this.#store.transact(() => {
      this.#forgetConversations(batch)
      const runs: [number, number][] = []
      for (const receipt of batch) {
        if (!this.#erase(receipt)) continue
        const last = runs.at(-1)
        if (last?.[1] === receipt.seq - 1) last[1] = receipt.seq
        else runs.push([receipt.seq, receipt.seq])
        this.erased++
      }
      const last = runs.at(-1)
      if (!last) return
      const { ledger } = this.parts
      ledger.record({ kind: 'erasure', ...this.stated, erased: runs })
      for (const request of new Set(batch.flatMap((each) => ('request' in each && each.request) || [])))
        eraseSketches(this.#store.notes, request, last[1])
      // Views hold what they read from the evidence.
      ledger.forgetHistory()
    })
  }

  /** Clears the store's journal, and gives its free space back. */
  finish(): Promise<void> {
    return this.#store.purge()
  }

  /** A conversation that goes on needs all of its digests, so retention takes them with its last receipt. */
  #forgetConversations(batch: readonly Receipt[]): void {
    const lasts = new Map(
      batch.flatMap((each) =>
        each.kind === 'token' || each.kind === 'message' || each.kind === 'decision'
          ? [[each.request, each] as const]
          : [],
      ),
    )
    for (const [request, last] of lasts) {
      const conversations = conversationsIn(this.#store).get(request)
      if (!conversations) continue
      const person = principalKeyOf(last)
      if (this.beforeTime !== undefined) {
        if (!this.#swept.has(person)) forgetTexts(this.#store, person, this.beforeTime)
        this.#swept.add(person)
        const later = { request, afterSeq: last.seq, limit: 1 }
        if (
          (['token', 'message', 'decision'] as const).some(
            (kind) => this.#store.receipts({ ...later, kind })[0],
          )
        )
          continue
      }
      for (const conversation of conversations) forgetConversation(this.parts, conversation, request)
    }
  }

  #erase(receipt: Receipt): boolean {
    if (!this.#store.saltedEvidence(receipt.seq)) return false
    if (receipt.kind === 'decision') {
      const call = this.#store.event(receipt.seq) as StoredCall | undefined
      if (call && mayHaveRun(receipt) && !this.#isSettled(call)) {
        this.unsettled.push(receipt.seq)
        return false
      }
      if (call) this.#eraseEvent(call)
      if (call && mayHaveRun(receipt)) this.parts.ledger.history.resources.forgetOwners(call.record)
      if (receipt.verdict === 'hold' && receipt.hold) this.#closeHold(receipt.hold)
    } else if (receipt.kind === 'vote') this.#closeHold(receipt.hold)
    else if (receipt.kind === 'message') {
      const message = this.#store.event(receipt.seq)
      if (message && namesOwners(message)) this.#eraseEvent(message)
    } else if (receipt.kind === 'outcome') {
      const { record, outcome } = (this.#store.event(receipt.call) ?? {}) as StoredCall
      if (outcome?.sketches)
        this.#store.replaceEvent({ record, outcome: { ...outcome, sketches: undefined } })
    }
    this.#store.eraseEvidence(receipt.seq)
    return true
  }

  #eraseEvent(event: StoredEvent): void {
    this.#store.replaceEvent(asErased(event))
    // A saved summary has the same addresses, and is made again from the events.
    if (namesOwners(event)) this.#store.notes.remove(summaryId(event.record.request))
  }

  #isSettled({ record, outcome }: StoredCall): boolean {
    const { attempts } = this.parts
    // A payment that was never answered is known again by what steered it.
    const isOwed = isPayment(record) && attempts.owed(record).some((each) => each.record.seq === record.seq)
    return outcome !== undefined && !isOwed && !attempts.of(record).unknown.includes(record.seq)
  }

  /** Nobody can approve what can no longer be shown. The votes' reasons go too. */
  #closeHold(id: string): void {
    const { holds } = this.parts
    if (isOpen(holds.get(id))) {
      holds.close(holds.get(id), 'void')
      this.closedHolds++
    }
    const hold = holds.get(id)
    if (hold.votes.some(({ reason }) => reason !== undefined))
      holds.save({ ...hold, votes: hold.votes.map((vote) => ({ ...vote, reason: undefined })) })
  }

  /** Returns the size of the result that it read. */
  #trace(callSeq: number, outcomeSeq: number): number {
    const { ledger, attempts } = this.parts
    const { history } = ledger
    const { record, marks } = history.restore(attempts.call(callSeq))
    if (marks.length === 0) return 0
    const person = principalKeyOf(record)
    const recalledFrom = this.#recalledFrom.get(person) ?? history.recalledFrom(record, ledger.now())
    this.#recalledFrom.set(person, recalledFrom)
    const result = callSeq < recalledFrom ? undefined : history.evidence.keptViews(outcomeSeq)
    if (result === undefined) return 0
    keepTrace(this.parts, { record, marks: withoutOwners(marks) }, result, ledger.now())
    return history.evidence.sizeOf(outcomeSeq)
  }
}
