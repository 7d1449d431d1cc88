import type { ReceiptQuery, StoredReceipt } from '../store.js'
import { indexable, type Statement } from './connection.js'

const CONDITIONS = {
  afterSeq: 'seq >',
  beforeSeq: 'seq <',
  sinceTime: 'time >=',
  untilTime: 'time <',
  kind: 'kind =',
  tenant: 'tenant =',
  principal: 'principal =',
  agent: 'agent =',
  request: 'request =',
  verdict: 'verdict =',
  rule: 'rule =',
} as const

export interface ReceiptRow {
  seq: number
  text: string
  key: string | null
  signature: string
}

export const receiptOf = ({ seq, text, key, signature }: ReceiptRow): StoredReceipt => ({
  seq,
  text,
  seal: key === null ? undefined : { key, signature },
})

/** A number that no `bigint` holds would be an error, and an error is taken for an outage. */
const whole = (value: number) =>
  Math.max(-Number.MAX_SAFE_INTEGER, Math.min(Math.ceil(value) || 0, Number.MAX_SAFE_INTEGER))

export function receiptAway(seq: number, count: number): Statement {
  const side = count > 0 ? 'seq > $1 ORDER BY seq' : 'seq < $1 ORDER BY seq DESC'
  return {
    text: `SELECT seq FROM receipts WHERE ${side} OFFSET $2 LIMIT 1`,
    values: [whole(seq), Math.abs(count) - 1],
  }
}

export function receiptsWhere(query: ReceiptQuery, columns = 'seq, text, key, signature'): Statement {
  const values: unknown[] = [Math.max(0, whole(query.limit))]
  const conditions = Object.entries(CONDITIONS).flatMap(([name, condition]) => {
    const value = query[name as keyof typeof CONDITIONS]
    if (value === undefined) return []
    return `${condition} $${values.push(typeof value === 'string' ? indexable(value) : whole(value))}`
  })
  if (query.seqs) conditions.push(`seq = ANY ($${values.push(query.seqs)}::bigint[])`)
  // Only refusals name a rule, and saying so lets PostgreSQL use their index.
  if (query.verdict && query.verdict !== 'permit') conditions.push('rule IS NOT NULL')
  const text = `SELECT ${columns} FROM receipts WHERE ${conditions.join(' AND ') || 'true'}
    ORDER BY seq ${query.newestFirst ? 'DESC' : ''} LIMIT $1`
  return { text, values }
}
