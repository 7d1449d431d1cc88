import pg, { type Client } from 'pg'
import { InterlockError, messageOf } from '../../base/errors.js'
import { sha256 } from '../../receipts/chain.js'

/** A database that is silent for this long is taken to be out of reach. */
export const PATIENCE_MS = 4000
/** How long a frozen or cut-off node can keep its locks. Others wait a little longer than that. */
const ABANDONED_MS = 10_000
const LONGEST_NAME_CHARACTERS = 200

export interface Statement {
  /** With a name, it is prepared once for each connection. */
  name?: string
  text: string
  values?: unknown[]
}

// Every statement has an index. A plan made while its table was small must not scan it for ever after.
const SETTINGS = `
  SET search_path = interlock; SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
  SET plan_cache_mode = force_generic_plan; SET default_transaction_isolation = 'read committed';
  SET lock_timeout = ${ABANDONED_MS + 2000}; SET idle_in_transaction_session_timeout = ${ABANDONED_MS};
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

export async function connect(url: string, timeoutMs?: number): Promise<Client> {
  const client = new pg.Client({
    connectionString: url,
    application_name: 'interlock',
    connectionTimeoutMillis: PATIENCE_MS,
    query_timeout: timeoutMs,
    keepAlive: true,
    pipeline: true,
  })
  client.setTypeParser(pg.types.builtins.INT8, Number)
  // The statement that was under way, or the next one, reports it.
  client.on('error', () => {})
  try {
    await client.connect()
    await client.query(SETTINGS)
    return client
  } catch (error) {
    sever(client)
    throw new InterlockError('unavailable', `PostgreSQL cannot be reached: ${messageOf(error)}`, {
      cause: error,
    })
  }
}

/** Ends the connection without waiting for a server that may not answer. That rolls back its transaction. */
export function sever(client: Client): void {
  client.connection.stream.destroy()
}

/** A connection that is made when it is first needed, and again after any failure. */
export class OnDemand {
  #client: Promise<Client> | undefined
  #isClosed = false

  constructor(private readonly open: () => Promise<Client>) {}

  readonly query = async <Row>(statement: Statement): Promise<Row[]> => {
    if (this.#isClosed) throw unavailable('It has been closed.')
    this.#client ??= this.open()
    const client = this.#client
    try {
      return (await (await client).query(statement)).rows
    } catch (error) {
      if (this.#client === client) this.hangUp()
      throw unavailable(error)
    }
  }

  hangUp(): void {
    this.#client?.then(sever, () => {})
    this.#client = undefined
  }

  close(): void {
    this.#isClosed = true
    this.hangUp()
  }
}

/** Sends the statements in one packet, and so in one round trip. */
export function together(client: Client, statements: Statement[]) {
  const { stream } = client.connection
  stream.cork()
  const results = statements.map((statement) => client.query(statement))
  stream.uncork()
  return Promise.all(results)
}

/** PostgreSQL takes neither U+0000 nor half a surrogate pair, and an agent can send both. */
export const escaped = (text: string) => JSON.stringify(text).slice(1, -1)

/** Any text, as a value that an index can hold. Different texts stay different. */
export function indexable(text: string): string {
  const safe = escaped(text)
  return safe.length <= LONGEST_NAME_CHARACTERS ? safe : safe.slice(0, LONGEST_NAME_CHARACTERS) + sha256(safe)
}

export function unavailable(cause: unknown): InterlockError {
  return new InterlockError('unavailable', `The store cannot be used: ${messageOf(cause)}`, { cause })
}
