import { randomBytes } from 'node:crypto'
import type { Client } from 'pg'
import type { CallRecord } from '../../history/events.js'
import type { FleetNode, NodeState } from '../fleet.js'
import { connect, PATIENCE_MS, type Statement, sever, unavailable } from './connection.js'

const HEARTBEAT_MS = 500
export const CHANNEL = 'interlock'

// After a restart of PostgreSQL, every node has the same time to come back.
const IS_ALIVE = "greatest(seen, pg_postmaster_start_time()) > clock_timestamp() - interval '6 seconds'"
const BEAT = `INSERT INTO nodes VALUES ($1, $2, clock_timestamp(), $3)
  ON CONFLICT (id) DO UPDATE SET (seen, state) = (excluded.seen, excluded.state)`
const NODES = `SELECT id, state, (extract(epoch FROM seen) * 1000)::bigint AS "lastSeen",
  (extract(epoch FROM clock_timestamp() - seen) * 1000)::bigint AS "silentMs", ${IS_ALIVE} AS "isAlive"
  FROM nodes ORDER BY place`
const HAS_LETTERS = 'SELECT FROM letters WHERE node = $1 LIMIT 1'
const UNATTENDED = `SELECT record, node = $1 AS "isOwn" FROM events WHERE node IS NOT NULL
  AND (node = $1 OR node NOT IN (SELECT id FROM nodes WHERE ${IS_ALIVE})) ORDER BY action LIMIT 10000`

export interface Watcher {
  /** The keys whose marks it wants at each heartbeat. */
  keys: readonly string[]
  onMarks(marks: { key: string; seq: number }[]): void
  /** Letters wait for this node. */
  onLetters(): void
  onLost(error: unknown): void
}

/** A node's heartbeat. It polls for what other nodes did; a notification only brings the next poll forward. */
export class Presence {
  readonly node = `node_${randomBytes(6).toString('hex')}`
  #client: Client | undefined
  #state: (() => NodeState) | undefined
  #timer: NodeJS.Timeout | undefined
  #beating: Promise<void> | undefined
  #isWantedAgain = false
  #isClosed = false

  constructor(
    private readonly url: string,
    private readonly watcher: Watcher,
  ) {}

  async join(state: () => NodeState): Promise<void> {
    const text = "DELETE FROM nodes WHERE place = $1 OR seen < now() - interval '1 hour'"
    await this.#query({ text, values: [state().place] })
    await this.#query({ text: 'DELETE FROM letters WHERE node NOT IN (SELECT id FROM nodes)' })
    this.#state = state
    await this.#tell()
  }

  beat(): Promise<void> {
    if (this.#isClosed) return Promise.resolve()
    this.#isWantedAgain = true
    this.#beating ??= this.#keepBeating()
    return this.#beating
  }

  async #keepBeating(): Promise<void> {
    clearTimeout(this.#timer)
    while (this.#isWantedAgain && !this.#isClosed) {
      this.#isWantedAgain = false
      await this.#beatOnce().catch((error) => this.#lose(error))
    }
    this.#beating = undefined
    if (!this.#isClosed) this.#timer = setTimeout(() => this.beat(), HEARTBEAT_MS)
  }

  async #beatOnce(): Promise<void> {
    if (!this.#client) {
      const client = await connect(this.url, PATIENCE_MS)
      this.#client = client
      client.on('notification', ({ channel }) =>
        channel === CHANNEL ? this.beat() : this.watcher.onLetters(),
      )
      client.on('error', (error) => this.#client === client && this.#lose(error))
      // A lost heartbeat is made up for by the next, so it need not wait for the disk.
      await client.query(`LISTEN ${CHANNEL}; LISTEN ${this.node}; SET synchronous_commit = off`)
    }
    const text = 'SELECT key, seq FROM marks WHERE key = ANY ($1::text[])'
    const [marks, letters] = await Promise.all([
      this.#query<{ key: string; seq: number }>({ name: 'marks', text, values: [this.watcher.keys] }),
      this.#query({ name: 'letters', text: HAS_LETTERS, values: [this.node] }),
      this.#tell(),
    ])
    this.watcher.onMarks(marks)
    if (letters.length > 0) this.watcher.onLetters()
  }

  async #tell(): Promise<void> {
    const state = this.#state?.()
    if (state) await this.#query({ name: 'beat', text: BEAT, values: [this.node, state.place, state] })
  }

  #lose(error: unknown): void {
    const client = this.#client
    this.#client = undefined
    if (client) sever(client)
    if (!this.#isClosed) this.watcher.onLost(error)
  }

  async nodes(): Promise<FleetNode[]> {
    const rows = await this.#query<FleetNode & { state: string }>({ name: 'nodes', text: NODES })
    return rows.map(({ state, ...row }) => ({ ...JSON.parse(state), ...row }))
  }

  async unattended(): Promise<{ record: CallRecord; isOwn: boolean }[]> {
    const statement = { name: 'unattended', text: UNATTENDED, values: [this.node] }
    const rows = await this.#query<{ record: string; isOwn: boolean }>(statement)
    return rows.map(({ record, isOwn }) => ({ record: JSON.parse(record), isOwn }))
  }

  async #query<Row>(statement: Statement): Promise<Row[]> {
    if (!this.#client) throw unavailable('PostgreSQL is out of reach.')
    const { rows } = await this.#client.query(statement).catch((error) => Promise.reject(unavailable(error)))
    return rows
  }

  async close(): Promise<void> {
    this.#isClosed = true
    clearTimeout(this.#timer)
    await this.#beating
    // If it cannot say that it has left, it is listed as dead.
    await this.#query({ text: 'DELETE FROM nodes WHERE id = $1', values: [this.node] }).catch(() => {})
    this.#lose(undefined)
  }
}
