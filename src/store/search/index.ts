import { hash } from 'node:crypto'
import type { CallRecord, OutcomeRecord } from '../../history/events.js'
import type { Receipt } from '../../receipts/receipt.js'
import type { ReceiptQuery } from '../store.js'
import type { Field } from './terms.js'

// The search index is derived from the log, and is no part of any call's commit. It lists the receipts of each
// term for one run of the log at a time, so it is only ever appended to. What it has not reached is read directly.

/** One run of the log. Its `lastSeq` is its id. */
export interface Segment {
  afterSeq: number
  lastSeq: number
  firstTime: number
  lastTime: number
}

export interface Posting {
  segment: number
  digest: string
  /** The receipts, as `packed` writes them. */
  seqs: string
}

export type Range = Required<Pick<ReceiptQuery, 'afterSeq' | 'beforeSeq'>> & Pick<ReceiptQuery, 'newestFirst'>

export interface RowQuery extends Range, Omit<ReceiptQuery, keyof Range> {
  /** Leaves out all that no term is made from. */
  termsOnly?: true
}

/** A receipt, and for a decision the texts of its event. */
export interface Row {
  text: string
  record: string | null
  outcome?: string | null
  /** For an unknown outcome that has been settled: `true` or `false`. */
  settled?: string | null
  lacksEvidence?: number | boolean | null
}

/** What a store offers to search. It shows only what is durable, and each read is small. */
export interface SearchIndex {
  /** The receipt up to which the log will never change. */
  settledSeq(): Promise<number>
  indexedSeq(): Promise<number>
  rows(query: RowQuery): Promise<Row[]>
  /** The segments that overlap the range. */
  segments(range: Range, limit: number): Promise<Segment[]>
  postings(segments: readonly number[], digests: readonly string[]): Promise<Posting[]>
}

const ofDecision = (query: string) => `CASE WHEN kind = 'decision' THEN ${query} END`
const RECORD = `${ofDecision('(SELECT record FROM events WHERE seq = receipts.seq)')} AS record`
const ENDING = `${ofDecision('(SELECT outcome FROM events WHERE seq = receipts.seq)')} AS outcome,
  ${ofDecision(`(SELECT (SELECT value FROM documents WHERE kind = 'reconciled' AND id = CAST(events.seq AS text))
    FROM events WHERE seq = receipts.seq AND outcome NOT LIKE '%"ok"%')`)} AS settled,
  ${ofDecision('NOT EXISTS (SELECT 1 FROM evidence WHERE seq = receipts.seq)')} AS "lacksEvidence"`

/** The columns of a `Row`, for a query of the table `receipts` in either store. */
export const columnsFor = ({ termsOnly }: RowQuery) => `text, ${RECORD}${termsOnly ? '' : `, ${ENDING}`}`

export const SEGMENT_COLUMNS = `after_seq AS "afterSeq", last_seq AS "lastSeq",
  first_time AS "firstTime", last_time AS "lastTime"`

export interface Found {
  receipt: Receipt
  /** For a decision that got as far as its contract, until it is erased. */
  call?: CallRecord
  outcome?: OutcomeRecord
  /** What an unknown outcome was later settled as. */
  happened?: boolean
  isErased: boolean
}

export function foundIn({ text, record, outcome, settled, lacksEvidence }: Row): Found {
  const receipt: Receipt = JSON.parse(text)
  const isErased = receipt.evidence !== undefined && Boolean(lacksEvidence)
  // Rules still need an erased call's targets. People who browse the log do not get them.
  const call = record && !isErased ? JSON.parse(record) : undefined
  return {
    receipt,
    call,
    outcome: outcome ? JSON.parse(outcome) : undefined,
    happened: settled ? settled === 'true' : undefined,
    isErased,
  }
}

/** Short, and free of anyone's words. A search checks each receipt itself, so a collision shows nothing. */
export const digestOf = (field: Field, term: string) =>
  hash('sha256', `${field}\n${term}`, 'base64url').slice(0, 11)

/** Rising numbers as the steps between them, which are short. */
export const packed = (seqs: readonly number[], afterSeq: number) =>
  JSON.stringify(seqs.map((seq, at) => seq - (seqs[at - 1] ?? afterSeq)))

export function unpacked(text: string, afterSeq: number): number[] {
  const seqs: number[] = JSON.parse(text)
  for (let at = 0; at < seqs.length; at++) seqs[at] = (seqs[at] as number) + (seqs[at - 1] ?? afterSeq)
  return seqs
}
