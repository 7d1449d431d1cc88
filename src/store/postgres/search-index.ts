import { setTimeout as sleep } from 'node:timers/promises'
import {
  columnsFor,
  type Posting,
  type Range,
  type Row,
  type RowQuery,
  SEGMENT_COLUMNS,
  type SearchIndex,
  type Segment,
} from '../search/index.js'
import type { Statement } from './connection.js'
import { FLEET } from './locks.js'
import { receiptsWhere } from './receipt-query.js'

const POLL_MS = 5
const WRITERS = `SELECT virtualtransaction AS id FROM pg_locks WHERE locktype = 'advisory' AND granted
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND (classid::bigint << 32 | objid::bigint) = hashtextextended('${FLEET}', 0)`
// Nodes that build the same segment at once build it alike, and the first keeps it.
const ADD = `WITH added AS (INSERT INTO search_segments VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING last_seq),
  listed AS (INSERT INTO search_postings SELECT last_seq, key, value FROM added, json_each_text($5))
  SELECT last_seq FROM added`

export type Query = <Result>(statement: Statement) => Promise<Result[]>

/** Commits do not come in the order of `seq`. A follower that did not wait for those under way would skip them. */
export async function outwaitWriters(query: Query): Promise<void> {
  const writers = async () => (await query<{ id: string }>({ text: WRITERS })).map(({ id }) => id)
  for (let earlier = await writers(); earlier.length > 0; ) {
    await sleep(POLL_MS)
    const now = await writers()
    earlier = earlier.filter((id) => now.includes(id))
  }
}

export class PostgresSearchIndex implements SearchIndex {
  constructor(
    private readonly query: Query,
    private readonly format: number,
  ) {}

  async settledSeq(): Promise<number> {
    const seq = await this.#greatest('seq', 'receipts')
    await outwaitWriters(this.query)
    return seq
  }

  async indexedSeq(): Promise<number> {
    return this.format === 1 ? 0 : this.#greatest('last_seq', 'search_segments')
  }

  async #greatest(column: string, table: string): Promise<number> {
    const [row] = await this.query<{ seq: number | null }>({
      text: `SELECT max(${column}) AS seq FROM ${table}`,
    })
    return row?.seq ?? 0
  }

  rows(query: RowQuery): Promise<Row[]> {
    return this.query(receiptsWhere(query, columnsFor(query)))
  }

  segments({ afterSeq, beforeSeq, newestFirst }: Range, limit: number): Promise<Segment[]> {
    const text = `SELECT ${SEGMENT_COLUMNS} FROM search_segments WHERE last_seq > $1 AND after_seq + 1 < $2
      ORDER BY last_seq ${newestFirst ? 'DESC' : ''} LIMIT $3`
    return this.query({ text, values: [afterSeq, beforeSeq, limit] })
  }

  postings(segments: readonly number[], digests: readonly string[]): Promise<Posting[]> {
    const text = `SELECT found.* FROM unnest($1::bigint[]) wanted (segment), LATERAL (
      SELECT * FROM search_postings WHERE segment = wanted.segment AND digest = ANY ($2::text[]) OFFSET 0) found`
    return this.query({ text, values: [segments, digests] })
  }

  async add({ afterSeq, lastSeq, firstTime, lastTime }: Segment, postings: string) {
    const values = [lastSeq, afterSeq, firstTime, lastTime, postings]
    return (await this.query({ text: ADD, values })).length > 0
  }
}
