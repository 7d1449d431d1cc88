import { shapeOf } from '../../history/archive.js'
import type { Influence, StoredCall, StoredEvent } from '../../history/events.js'
import type { Owner } from '../../history/feed.js'
import type { DecisionReceipt, ReceiptBody, ReceiptStamp } from '../../receipts/receipt.js'
import type { LogEntry } from '../log-reader.js'
import { escaped, indexable, type Statement } from './connection.js'
import { keyOf } from './locks.js'

const INDEXED_KEY_CHARACTERS = 500

export const startOf = (key: string) => escaped(key).slice(0, INDEXED_KEY_CHARACTERS)
export const documentId = (kind: string, id: string) => `${kind}\n${id}`
export const listOf = (kind: string, group: string) => indexable(`${kind}\n${group}`)
export const resourceOf = (tenant: string, node: string) => indexable(`${tenant}\n${node}`)

export interface ChangedDocument {
  kind: string
  id: string
  group?: string
  /** Undefined when it was removed. */
  value?: unknown
}

export interface Write {
  tenant: string
  key: string
  seq: number
  request: string
  context: string
}

export interface ChainEnd {
  log: string
  size: number
  hash: string
  seq: number
  time: number
  policy?: string
}

/** The tables that a commit adds to: the type of each column, and what is done with the rows. */
const TABLES = {
  receipts: ['bigint text bigint text text text text text text text text text text', ''],
  evidence: ['bigint text text', ''],
  events: [
    'bigint bigint bigint text text text text text text text text',
    `ON CONFLICT (seq) DO UPDATE
      SET (changed, shape, node, outcome) = (excluded.changed, excluded.shape, excluded.node, excluded.outcome)`,
  ],
  writes: ['text text bigint text text text', ''],
  influence: ['text bigint text', ''],
  documents: [
    'text text text text',
    'ON CONFLICT (kind, id) DO UPDATE SET (listed, value) = (excluded.listed, excluded.value)',
  ],
  marks: [
    'text bigint bigint',
    'ON CONFLICT (key) DO UPDATE SET (seq, time) = (excluded.seq, excluded.time)',
  ],
  chains: [
    'text bigint text bigint bigint text',
    `ON CONFLICT (log) DO UPDATE SET (size, hash, seq, time, policy) =
      (excluded.size, excluded.hash, excluded.seq, excluded.time, excluded.policy)`,
  ],
} as const

type Rows = Record<keyof typeof TABLES, unknown[][]>

let parameters = 2
const inserts = Object.entries(TABLES).map(([table, [types, onConflict]]) => {
  const arrays = types.split(' ').map((type) => `$${++parameters}::${type}[]`)
  return `to_${table} AS (INSERT INTO ${table} SELECT * FROM unnest(${arrays.join()}) ${onConflict})`
})
const APPEND = `WITH ${inserts.join()}
  DELETE FROM documents USING unnest($1::text[], $2::text[]) gone (kind, id)
  WHERE (documents.kind, documents.id) = (gone.kind, gone.id)`

const ERASE = `WITH erased AS (DELETE FROM evidence WHERE seq = ANY ($1::bigint[]))
  UPDATE events SET record = less.record, outcome = less.outcome
  FROM unnest($2::bigint[], $3::text[], $4::text[]) less (seq, record, outcome) WHERE events.seq = less.seq`

const columnsOf = (rows: unknown[][], count: number) =>
  Array.from({ length: count }, (_, column) => rows.map((row) => row[column]))
const named = (text: string | undefined) => (text === undefined ? undefined : indexable(text))

/** What a transaction has written so far. It goes to the database in one statement. */
export class Changes {
  /** Goes up with each write. */
  count = 0
  readonly receipts = new Map<number, LogEntry & { log: string; receipt: ReceiptBody & ReceiptStamp }>()
  readonly events = new Map<number, { event: StoredEvent; happened: boolean }>()
  readonly writes: Write[] = []
  readonly influence = new Map<string, Influence>()
  readonly documents = new Map<string, ChangedDocument>()
  readonly erased = new Set<number>()
  readonly replaced = new Map<number, StoredEvent>()

  /** `node` answers for the calls that have no outcome, and the `marked` keys move to the chain's end. */
  statements(node: string, end: ChainEnd, marked: readonly string[]): Statement[] {
    const receipts = [...this.receipts.values()]
    const documents = [...this.documents.values()]
    const rows: Rows = {
      receipts: receipts.map(({ seq, log, text, seal, receipt }) => {
        const { tenant, principal, agent, request, verdict, rule } = receipt as Partial<DecisionReceipt>
        const fields = [
          tenant,
          principal,
          agent,
          request,
          receipt.kind === 'decision' ? verdict : undefined,
          rule,
        ]
        return [seq, log, receipt.time, receipt.kind, ...fields.map(named), text, seal?.key, seal?.signature]
      }),
      evidence: receipts.flatMap(({ seq, evidence }) =>
        evidence ? [[seq, evidence.salt, evidence.text]] : [],
      ),
      events: Array.from(this.events.values(), ({ event, happened }) => eventRow(event, happened, node)),
      writes: this.writes.map(({ tenant, key, seq, request, context }) => [
        ...[indexable(tenant), startOf(key), seq],
        ...[key, request, context].map((text) => JSON.stringify(text)),
      ]),
      influence: Array.from(this.influence, ([resource, value]) => [
        resource,
        end.seq,
        JSON.stringify(value),
      ]),
      documents: documents
        .filter(({ value }) => value !== undefined)
        .map(({ kind, id, group, value }) => [
          ...[kind, indexable(id), group === undefined ? undefined : listOf(kind, group)],
          JSON.stringify(value),
        ]),
      marks: receipts.length > 0 ? marked.map((key) => [key, end.seq, end.time]) : [],
      chains: receipts.length > 0 ? [[end.log, end.size, end.hash, end.seq, end.time, end.policy]] : [],
    }
    const gone = documents
      .filter(({ value }) => value === undefined)
      .map(({ kind, id }) => [kind, indexable(id)])
    const added = Object.entries(TABLES).flatMap(([table, [types]]) =>
      columnsOf(rows[table as keyof Rows], types.split(' ').length),
    )
    const append = { name: 'append', text: APPEND, values: [...columnsOf(gone, 2), ...added] }
    if (this.erased.size + this.replaced.size === 0) return [append]
    const less = Array.from(this.replaced, ([seq, { record, outcome }]) => [
      seq,
      JSON.stringify(record),
      JSON.stringify(outcome),
    ])
    return [append, { text: ERASE, values: [[...this.erased], ...columnsOf(less, 3)] }]
  }
}

function eventRow(event: StoredEvent, happened: boolean, node: string): unknown[] {
  const { record, outcome } = event
  const row = [record.seq, outcome?.seq ?? record.seq, record.time, indexable(record.tenant)]
  const texts = [JSON.stringify(outcome), JSON.stringify(record)]
  const request = happened ? indexable(record.request) : null
  if (!happened || record.kind !== 'call') return [...row, request, null, null, null, null, ...texts]
  const shape = JSON.stringify(shapeOf(event as StoredCall))
  return [
    ...row,
    request,
    keyOf(record),
    shape,
    outcome ? null : node,
    actionOf(record, record.action),
    ...texts,
  ]
}

export const actionOf = (owner: Owner, action = '') => `${keyOf(owner)}\n${action}`
