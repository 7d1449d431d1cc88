import type { Archive } from '../history/archive.js'
import type { Evidence, Head } from '../receipts/chain.js'
import type { SearchIndex } from './search/index.js'
import type { ReceiptQuery, StoredReceipt } from './store.js'

/** Where a chain ends, with the `seq` and time of its last receipt. */
export interface Position {
  head: Head
  seq: number
  time: number
}

export interface LogEntry extends StoredReceipt {
  /** Absent when the receipt has none, or it was erased. */
  evidence?: Evidence
}

/** Reads what has been committed, from any process, and never makes a writer wait. */
export interface LogReader {
  readonly searchIndex: SearchIndex
  /** Set where single rows can be read at once, in the midst of `entries`. */
  readonly archive?: Pick<Archive, 'event' | 'evidence'>
  /** The end of every chain, at one moment. */
  positions(): Promise<Position[]>
  /** Part of one chain. A chain's receipts are committed in order, so `afterSeq` skips none. */
  chain(log: string, afterSeq: number, limit: number): Promise<StoredReceipt[]>
  receipts(query: ReceiptQuery): Promise<StoredReceipt[]>
  /** Every chain's receipts after this one, in the order of `seq`, with their evidence. Results may be left unread until asked for. */
  entries(afterSeq: number, results?: 'when-asked'): Iterable<LogEntry> | AsyncIterable<LogEntry>
  /** All that the work reads is of one moment. */
  snapshot<Result>(work: () => Promise<Result>): Promise<Result>
  close(): Promise<void>
}

const PAGE_RECEIPTS = 256

/** One chain in pages, from after one receipt up to and with another. */
export async function* pagesOf(reader: LogReader, log: string, afterSeq: number, lastSeq: number) {
  for (let seq = afterSeq; seq < lastSeq; ) {
    const page = (await reader.chain(log, seq, PAGE_RECEIPTS)).filter((receipt) => receipt.seq <= lastSeq)
    if (page.length === 0) return
    yield page
    seq = (page.at(-1) as StoredReceipt).seq
  }
}
