import { sha256 } from '../../receipts/chain.js'
import type { Receipt } from '../../receipts/receipt.js'
import type { Position } from '../log-reader.js'
import type { ReceiptQuery, StoredReceipt } from '../store.js'
import type { Connection } from './connection.js'

const CONDITIONS = {
  seqs: 'seq IN (SELECT value FROM json_each(?))',
  afterSeq: 'seq > ?',
  beforeSeq: 'seq < ?',
  sinceTime: 'time >= ?',
  untilTime: 'time < ?',
  kind: 'kind = ?',
  tenant: 'tenant = ?',
  principal: 'principal = ?',
  agent: 'agent = ?',
  verdict: 'verdict = ?',
  rule: 'rule = ?',
  // For a short span, in which the index would cost more: it lists all of a request.
  scannedRequest: 'request = ?',
  // Outcomes are left out of the request index, which halves its cost; they are found through their calls.
  request: `seq IN (
    WITH own AS (SELECT seq FROM by_request WHERE request = ?)
    SELECT seq FROM own UNION ALL SELECT outcome ->> 'seq' FROM own JOIN events USING (seq))`,
} as const

interface ReceiptRow {
  seq: number
  text: string
  key: string | null
  signature: string
}

/** `what` is the statement between SELECT and WHERE. */
export function selectReceipts<Row>(
  connection: Connection,
  what: string,
  query: ReceiptQuery & { scannedRequest?: string },
): Row[] {
  const stated = (Object.keys(CONDITIONS) as (keyof typeof CONDITIONS)[]).filter(
    (name) => query[name] !== undefined,
  )
  const conditions: string[] = stated.map((name) => CONDITIONS[name])
  // Only refusals name a rule, and saying so lets SQLite use their index.
  if (query.verdict && query.verdict !== 'permit') conditions.push('rule IS NOT NULL')
  const sql = `SELECT ${what}
    WHERE ${conditions.join(' AND ') || 'true'} ORDER BY seq ${query.newestFirst ? 'DESC' : ''} LIMIT ?`
  const values = stated.map((name) => (name === 'seqs' ? JSON.stringify(query.seqs) : query[name]))
  return connection.all<Row>(sql, ...values, query.limit)
}

export function queryReceipts(connection: Connection, query: ReceiptQuery): StoredReceipt[] {
  const what = 'seq, text, key, signature FROM receipts LEFT JOIN seals USING (seq)'
  return selectReceipts<ReceiptRow>(connection, what, query).map(({ seq, text, key, signature }) => ({
    seq,
    text,
    seal: key === null ? undefined : { key, signature },
  }))
}

export function lastPosition(connection: Connection): Position | undefined {
  const [last] = queryReceipts(connection, { newestFirst: true, limit: 1 })
  if (!last) return undefined
  const { log, index, seq, time } = JSON.parse(last.text) as Receipt
  return { head: { log, size: index + 1, hash: sha256(last.text) }, seq, time }
}
