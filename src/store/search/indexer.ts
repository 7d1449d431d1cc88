import { setTimeout as pause } from 'node:timers/promises'
import { digestOf, foundIn, packed, type SearchIndex, type Segment } from './index.js'
import { FIELDS, TERMS } from './terms.js'

export const SEGMENT_RECEIPTS = 2048
/** Calls with thousands of targets end a segment early, which bounds its memory and its commit. */
const SEGMENT_TERMS = 16_384
/** Calls wait while a slice is read, which takes under a millisecond. */
const SLICE_RECEIPTS = 64
/** A burst of calls is usually over by then. */
const DELAY_MS = 1000

/** Stores a segment with its postings, which are a JSON object by digest. False if another node has stored it. */
export type AddSegment = (segment: Segment, postings: string) => Promise<boolean>

/** Extends the index between calls. After a failure it tries again later, and searches are only slower meanwhile. */
export class Indexer {
  #unseenReceipts = 0
  #timer: NodeJS.Timeout | undefined
  #running: Promise<void> | undefined
  #isClosed = false

  constructor(
    private readonly index: SearchIndex,
    private readonly add: AddSegment,
  ) {
    this.#wake()
  }

  noteReceipts(count: number): void {
    this.#unseenReceipts += count
    if (this.#unseenReceipts >= SEGMENT_RECEIPTS) this.#wake()
  }

  #wake(): void {
    this.#timer ??= setTimeout(async () => {
      this.#unseenReceipts = 0
      await this.catchUp().catch(() => {})
      this.#timer = undefined
      this.noteReceipts(0)
    }, DELAY_MS).unref()
  }

  /** Settles once less than a segment of the log is left. */
  catchUp(): Promise<void> {
    this.#running ??= this.#addSegments().finally(() => {
      this.#running = undefined
    })
    return this.#running
  }

  async #addSegments(): Promise<void> {
    while (!this.#isClosed) {
      const built = await this.#build(await this.index.indexedSeq(), await this.index.settledSeq())
      if (!built || this.#isClosed || !(await this.add(...built))) return
    }
  }

  async #build(afterSeq: number, settledSeq: number): Promise<Parameters<AddSegment> | undefined> {
    if (settledSeq - afterSeq < SEGMENT_RECEIPTS) return undefined
    const segment = { afterSeq, lastSeq: afterSeq, firstTime: Infinity, lastTime: 0 }
    const fields = FIELDS.map((field) => ({
      field,
      termsOf: TERMS[field],
      seqsByTerm: new Map<string, number[]>(),
    }))
    let terms = 0
    for (let receipts = 0; receipts < SEGMENT_RECEIPTS && terms < SEGMENT_TERMS; receipts += SLICE_RECEIPTS) {
      await pause()
      if (this.#isClosed) return undefined
      const range = { afterSeq: segment.lastSeq, beforeSeq: settledSeq + 1 }
      const rows = await this.index.rows({ ...range, limit: SLICE_RECEIPTS, termsOnly: true })
      if (rows.length < SLICE_RECEIPTS) return undefined
      for (const { receipt, call } of rows.map(foundIn)) {
        segment.lastSeq = receipt.seq
        segment.firstTime = Math.min(segment.firstTime, receipt.time)
        segment.lastTime = Math.max(segment.lastTime, receipt.time)
        for (const { termsOf, seqsByTerm } of fields) {
          for (const term of termsOf(receipt, call)) {
            const seqs = seqsByTerm.get(term)
            if (!seqs) terms++
            if (!seqs) seqsByTerm.set(term, [receipt.seq])
            else if (seqs.at(-1) !== receipt.seq) seqs.push(receipt.seq)
          }
        }
      }
    }
    const postings = fields.flatMap(({ field, seqsByTerm }) =>
      Array.from(seqsByTerm, ([term, seqs]) => `"${digestOf(field, term)}":"${packed(seqs, afterSeq)}"`),
    )
    return [segment, `{${postings.join()}}`]
  }

  close(): void {
    this.#isClosed = true
    clearTimeout(this.#timer)
  }
}
