import { InterlockError } from '../../base/errors.js'
import type { Receipt } from '../../receipts/receipt.js'
import type { LogEntry } from '../log-reader.js'
import { Connection } from '../sqlite/connection.js'
import { SqliteReader } from '../sqlite/sqlite-reader.js'
import { Changes, documentId, type Write } from './changes.js'
import { connect, indexable, sever, together } from './connection.js'
import { FLEET } from './locks.js'
import { migrate } from './schema.js'

const PAGE_ROWS = 500
const PAGE_CHARACTERS = 8 << 20

export type Moved = Record<'receipts' | 'evidence' | 'events' | 'writes' | 'documents', number>

/** Copies a SQLite store that nobody is writing to into an empty PostgreSQL one, in one transaction. */
export async function copyFromSqlite(file: string, url: string): Promise<Moved> {
  const reader = new SqliteReader(file)
  const { database } = new Connection(file, { readonly: true })
  const client = await connect(url)
  try {
    await migrate(client)
    await client.query(`SET idle_in_transaction_session_timeout = 0;
      BEGIN; SELECT pg_advisory_xact_lock(hashtextextended('${FLEET}', 0))`)
    const [position] = await reader.positions()
    if (!position)
      throw new InterlockError('invalid', `${file} has no receipts, so there is nothing to move.`)
    const end = { ...position.head, seq: position.seq, time: position.time }
    const moved: Moved = { receipts: 0, evidence: 0, events: 0, writes: 0, documents: 0 }
    for (const table of Object.keys(moved) as (keyof Moved)[])
      moved[table] = database.prepare(`SELECT count(*) FROM ${table}`).pluck().get() as number

    const { rows: chains } = await client.query('SELECT hash FROM chains')
    // An earlier try was committed, and stopped before it could put the file aside.
    if (chains.length === 1 && chains[0].hash === end.hash) return moved
    if (chains.length > 0)
      throw new InterlockError(
        'refused',
        'The PostgreSQL store already holds receipts. Use an empty database.',
      )

    let changes = new Changes()
    let characters = 0
    const flush = async () => {
      // No node has the empty name, so calls that were running are recovered at the first start.
      await together(client, changes.statements('', end, [FLEET]))
      changes = new Changes()
      characters = 0
    }
    const copy = async <Row>(rows: Iterable<unknown>, add: (row: Row) => string | undefined) => {
      for (const row of rows) {
        characters += add(row as Row)?.length ?? 0
        if (++changes.count >= PAGE_ROWS || characters >= PAGE_CHARACTERS) await flush()
      }
    }
    const all = (table: string) => database.prepare(`SELECT * FROM ${table}`).iterate()

    await copy<LogEntry>(reader.entries(0), (entry) => {
      const receipt: Receipt = JSON.parse(entry.text)
      changes.receipts.set(entry.seq, { ...entry, log: receipt.log, receipt })
      return entry.evidence?.text
    })
    await copy<{ seq: number; happened: number; record: string; outcome: string | null }>(
      all('events'),
      (row) => {
        const event = {
          record: JSON.parse(row.record),
          outcome: JSON.parse(row.outcome ?? 'null') ?? undefined,
        }
        changes.events.set(row.seq, { event, happened: row.happened === 1 })
        return row.record
      },
    )
    await copy<Write>(all('writes'), (write) => {
      changes.writes.push(write)
      return write.key
    })
    await copy<{ kind: string; id: string; grouping: string | null; value: string }>(
      all('documents'),
      (row) => {
        const { kind, id, grouping } = row
        const value = JSON.parse(row.value)
        if (kind === 'influence') changes.influence.set(indexable(id), value)
        else changes.documents.set(documentId(kind, id), { kind, id, group: grouping ?? undefined, value })
        return row.value
      },
    )
    await flush()

    for (const [table, count] of Object.entries(moved)) {
      const more = table === 'documents' ? '+ (SELECT count(*) FROM influence)' : ''
      const { rows } = await client.query(`SELECT count(*) ${more} AS count FROM ${table}`)
      if (rows[0].count !== count)
        throw new InterlockError(
          'refused',
          `${rows[0].count} of ${count} ${table} arrived, so nothing was moved.`,
        )
    }
    await client.query(`SELECT setval('blocks', ${end.seq + 1}, false); COMMIT`)
    return moved
  } finally {
    sever(client)
    database.close()
    await reader.close()
  }
}
