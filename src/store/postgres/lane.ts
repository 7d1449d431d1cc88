import { randomBytes } from 'node:crypto'
import type { Client } from 'pg'
import type { ChainEnd } from './changes.js'
import { connect, type Statement, sever, together } from './connection.js'
import type { Lock } from './locks.js'
import { answersOf, type Read, type ReadRow, reading } from './reads.js'

const STATEMENT_PATIENCE_MS = 60_000

// In one statement, and in this order: a number taken before the locks would not be a serial order.
const ENTER = `WITH taken AS MATERIALIZED (SELECT take($1, $2, $3) AS busy)
  SELECT busy, nextval('blocks') AS seq FROM taken`

export interface Entered {
  busy: Lock[]
  /** The first of its block. */
  seq: number
  answers: Map<string, ReadRow[]>
}

/** One connection, and the chain of receipts that only this connection can add to. Any failure ends it. */
export class Lane {
  isBroken = false

  private constructor(
    private readonly client: Client,
    public end: ChainEnd,
  ) {
    client.on('error', () => this.close())
  }

  static async open(url: string): Promise<Lane> {
    const client = await connect(url, STATEMENT_PATIENCE_MS)
    try {
      return new Lane(client, await takeChain(client))
    } catch (error) {
      sever(client)
      throw error
    }
  }

  /** The reads are a statement of their own, so they see all that the locks' last holders committed. */
  async begin(locks: readonly Lock[], waits: boolean, reads: readonly Read[]): Promise<Entered> {
    const values = [locks.map(({ key }) => key), locks.map(({ mode }) => mode), waits]
    const [, entered, found] = await together(this.client, [
      { text: 'BEGIN' },
      { name: 'enter', text: ENTER, values },
      reading(reads),
    ])
    const [{ busy, seq }] = (entered?.rows ?? []) as [{ busy: number[]; seq: number }]
    return {
      busy: busy.map((place) => locks[place - 1] as Lock),
      seq,
      answers: answersOf(reads, found?.rows ?? []),
    }
  }

  async commit(statements: Statement[]): Promise<void> {
    await together(this.client, [...statements, { text: 'COMMIT' }])
  }

  close(): void {
    this.isBroken = true
    sever(this.client)
  }
}

/**
 * A chain's lock lasts as long as the server keeps the connection. So once it is free, a commit whose answer was
 * lost has either happened or never will, and the end that is read after it cannot fork.
 */
async function takeChain(client: Client): Promise<ChainEnd> {
  const { rows } = await client.query<{ log: string }>('SELECT log FROM chains ORDER BY seq DESC')
  for (const log of [...rows.map((row) => row.log), randomBytes(8).toString('hex')]) {
    const [taken, found] = await together(client, [
      { text: "SELECT WHERE pg_try_advisory_lock(hashtextextended('chain ' || $1, 0))", values: [log] },
      { text: 'SELECT * FROM chains WHERE log = $1', values: [log] },
    ])
    if (taken?.rowCount) return found?.rows[0] ?? { log, size: 0, hash: '', seq: 0, time: 0 }
  }
  throw new Error('No chain of receipts is free.')
}
