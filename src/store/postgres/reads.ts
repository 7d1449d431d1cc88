import type { Statement } from './connection.js'

/** One more than this, and a view is loaded afresh. */
export const MAX_CHANGES = 256

/** The reads that a call makes. Any number of them go in one statement. */
const KINDS = {
  document: 'SELECT value, NULL::text AS more FROM documents WHERE kind = asked.detail AND id = asked.name',
  mark: 'SELECT seq::text, time::text FROM marks WHERE key = asked.name',
  influence: 'SELECT value, seq::text FROM influence WHERE resource = asked.name',
  running: `SELECT record, outcome FROM events
    WHERE action >= asked.name AND action < asked.name || '~' AND node IS NOT NULL`,
  request: 'SELECT record, outcome FROM events WHERE request = asked.name AND changed > asked.seq',
  principal: 'SELECT record, outcome FROM events WHERE owner = asked.name AND changed > asked.seq',
  tenant: `SELECT record, outcome FROM events
    WHERE tenant = asked.name AND owner IS NOT NULL AND changed > asked.seq`,
}
const BOUNDED = ['request', 'principal', 'tenant']

export interface Read {
  what: keyof typeof KINDS
  name: string
  detail?: string
  seq?: number
}

export interface ReadRow {
  /** The place of its read, from 1. */
  place: number
  value: string
  more: string | null
}

const branches = Object.entries(KINDS).map(([what, select]) => {
  const bound = BOUNDED.includes(what) ? `ORDER BY changed LIMIT ${MAX_CHANGES + 1}` : ''
  return `(${select} AND asked.what = '${what}' ${bound})`
})
const READ = `SELECT place, value, more
  FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[]) WITH ORDINALITY asked (what, name, detail, seq, place),
  LATERAL (${branches.join(' UNION ALL ')}) found`

export const idOf = ({ what, name, detail = '', seq = 0 }: Read) => `${what}\n${name}\n${detail}\n${seq}`

export function reading(reads: readonly Read[]): Statement {
  const columns = (['what', 'name', 'detail', 'seq'] as const).map((field) =>
    reads.map((read) => read[field]),
  )
  return { name: 'read', text: READ, values: columns }
}

/** The rows of each read, by its id. */
export function answersOf(reads: readonly Read[], rows: readonly ReadRow[]): Map<string, ReadRow[]> {
  const answers = reads.map((read): [string, ReadRow[]] => [idOf(read), []])
  for (const row of rows) answers[row.place - 1]?.[1].push(row)
  return new Map(answers)
}
