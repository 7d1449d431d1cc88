import type { Client } from 'pg'
import { InterlockError } from '../../base/errors.js'
import type { LogEntry, LogReader, Position } from '../log-reader.js'
import type { ReceiptQuery, StoredReceipt } from '../store.js'
import type { ChainEnd } from './changes.js'
import { connect, sever, unavailable } from './connection.js'
import { type ReceiptRow, receiptOf, receiptsWhere } from './receipt-query.js'
import { formatOf } from './schema.js'
import { outwaitWriters, PostgresSearchIndex, type Query } from './search-index.js'

const STATEMENT_PATIENCE_MS = 60_000
const PAGE_ENTRIES = 512
const PAGE_BYTES = 8 << 20

// One piece of evidence can be megabytes, so a page ends at a size as well as at a count.
const ENTRIES = `SELECT * FROM (
    SELECT *, sum(octet_length(evidence)) OVER (ORDER BY seq) - octet_length(evidence) AS before FROM (
      SELECT seq, receipts.text, key, signature, salt, coalesce(found.text, '') AS evidence FROM receipts
      LEFT JOIN LATERAL (SELECT salt, text FROM evidence WHERE seq = receipts.seq LIMIT 1) found ON true
      WHERE seq > $1 ORDER BY seq LIMIT ${PAGE_ENTRIES}
    ) page
  ) weighed WHERE before < ${PAGE_BYTES} ORDER BY seq`

export class PostgresReader implements LogReader {
  readonly searchIndex: PostgresSearchIndex
  #isInSnapshot = false
  readonly #rows: Query = async (statement) =>
    (await this.client.query(statement).catch((error) => Promise.reject(unavailable(error)))).rows

  private constructor(
    private readonly client: Client,
    format: number,
  ) {
    this.searchIndex = new PostgresSearchIndex(this.#rows, format)
  }

  static async open(url: string): Promise<PostgresReader> {
    const client = await connect(url, STATEMENT_PATIENCE_MS)
    try {
      const format = await formatOf(client)
      if (format === 0)
        throw new InterlockError('invalid', 'The PostgreSQL database has no store. The first start makes it.')
      await client.query('SET idle_in_transaction_session_timeout = 0')
      return new PostgresReader(client, format)
    } catch (error) {
      sever(client)
      throw error
    }
  }

  async positions(): Promise<Position[]> {
    const ends = await this.#rows<ChainEnd>({ text: 'SELECT * FROM chains ORDER BY log' })
    return ends.map(({ log, size, hash, seq, time }) => ({ head: { log, size, hash }, seq, time }))
  }

  chain(log: string, afterSeq: number, limit: number): Promise<StoredReceipt[]> {
    const text = 'SELECT seq, text FROM receipts WHERE log = $1 AND seq > $2 ORDER BY seq LIMIT $3'
    return this.#rows({ text, values: [log, afterSeq, limit] })
  }

  async receipts(query: ReceiptQuery): Promise<StoredReceipt[]> {
    if (query.beforeSeq !== undefined && !this.#isInSnapshot) await outwaitWriters(this.#rows)
    return (await this.#rows<ReceiptRow>(receiptsWhere(query))).map(receiptOf)
  }

  async *entries(afterSeq: number): AsyncIterable<LogEntry> {
    for (let seq: number | undefined = afterSeq; seq !== undefined; ) {
      const page: (ReceiptRow & { salt: string | null; evidence: string })[] = await this.#rows({
        text: ENTRIES,
        values: [seq],
      })
      for (const { salt, evidence, ...row } of page)
        yield { ...receiptOf(row), evidence: salt === null ? undefined : { salt, text: evidence } }
      seq = page.at(-1)?.seq
    }
  }

  async snapshot<Result>(work: () => Promise<Result>): Promise<Result> {
    await this.#rows({ text: 'BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY' })
    this.#isInSnapshot = true
    try {
      return await work()
    } finally {
      this.#isInSnapshot = false
      await this.#rows({ text: 'ROLLBACK' })
    }
  }

  async close(): Promise<void> {
    await this.client.end()
  }
}
