import { createHash } from 'node:crypto'
import { brotliCompressSync, constants } from 'node:zlib'
import type { Evidence } from '../../receipts/chain.js'
import type { Pieces } from '../store.js'
import type { Connection } from './connection.js'

// Long evidence is kept as a body: compressed, and once for all the receipts of one principal that have it. No body
// is shared between principals, so one's erasure leaves nothing behind for another's sake, and one's call is no
// quicker for what another has read. Each receipt keeps its own salt.

/** Shorter evidence shares its page with other rows, and would gain less than it costs. */
const BODY_CHARS = 4000
const QUICKLY = { params: { [constants.BROTLI_PARAM_QUALITY]: 2 } }

interface Owner {
  tenant?: string
  principal?: string
}

/** Counts a use of the owner's body with this content, and returns its id. A trigger deletes it with its last use. */
function claimBody(connection: Connection, { tenant, principal }: Owner, bytes: Buffer): number {
  const digest = createHash('sha256')
    .update(JSON.stringify([tenant, principal]))
    .update(bytes)
    .digest()
  const known = connection.get<{ id: number }>('SELECT id FROM bodies WHERE digest = ?', digest)
  if (known) connection.write('UPDATE bodies SET uses = uses + 1 WHERE id = ?', known.id)
  else {
    const packed = brotliCompressSync(bytes, QUICKLY)
    connection.write('INSERT INTO bodies VALUES (NULL, ?, 1, ?, ?)', digest, bytes.length, packed)
  }
  return (known ?? (connection.get('SELECT last_insert_rowid() AS id') as { id: number })).id
}

export function addEvidence(connection: Connection, seq: number, owner: Owner, evidence: Evidence): void {
  const { salt, text, piecesOf } = evidence
  if (text.length < BODY_CHARS) {
    connection.write('INSERT INTO evidence VALUES (?, ?, ?, ?, NULL)', seq, salt, text, piecesOf)
    return
  }
  const body = claimBody(connection, owner, Buffer.from(text))
  connection.write("INSERT INTO evidence VALUES (?, ?, '', NULL, ?)", seq, salt, body)
}

export const piecesIn = (connection: Connection): Pieces => ({
  add(call, start, bytes) {
    const owner = connection.get<Owner>('SELECT tenant, principal FROM events WHERE seq = ?', call)
    if (!owner) throw new Error(`Receipt ${call} is not a call.`)
    const body = claimBody(connection, owner, bytes)
    connection.write("INSERT INTO pieces VALUES (?, ?, '', ?)", call, start, body)
  },
  drop: (call) => connection.write('DELETE FROM pieces WHERE call = ?', call),
})
