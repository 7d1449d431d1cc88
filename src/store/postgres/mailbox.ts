import { connect, OnDemand, unavailable } from './connection.js'

const STATEMENT_PATIENCE_MS = 10_000
const LETTERS_AT_ONCE = 16
export const MAX_UNSENT_BYTES = 32 * 1024 * 1024
/** A letter up to this size is never refused for the sake of others, so answers and cancellations get through. */
const SMALL_LETTER_BYTES = 128 * 1024

const POST = `WITH posted AS (INSERT INTO letters (node, body) VALUES ($1, $2) RETURNING node)
  SELECT pg_notify(node, '') FROM posted`
const COLLECT = `WITH collected AS (
    DELETE FROM letters WHERE node = $1
    AND id = ANY (ARRAY (SELECT id FROM letters WHERE node = $1 ORDER BY id LIMIT ${LETTERS_AT_ONCE}))
    RETURNING id, body
  ) SELECT body FROM collected ORDER BY id`

/** Letters between nodes. They can be large, so they have a connection of their own and never delay a heartbeat. */
export class Mailbox extends OnDemand {
  #unsentBytes = 0
  #isCollecting = false
  #isWantedAgain = false

  constructor(
    url: string,
    private readonly node: string,
    private readonly deliver: (letter: Buffer) => void,
  ) {
    super(async () => {
      const client = await connect(url, STATEMENT_PATIENCE_MS)
      // A crash empties their table anyway. If this fails, so does the statement behind it.
      client.query('SET synchronous_commit = off').catch(() => {})
      return client
    })
  }

  async post(node: string, letter: Buffer): Promise<void> {
    // A letter can outlive the request that it carries, and with it that request's share of memory.
    if (letter.length > SMALL_LETTER_BYTES && this.#unsentBytes >= MAX_UNSENT_BYTES)
      throw unavailable('Too much is waiting to go to other nodes.')
    this.#unsentBytes += letter.length
    try {
      await this.query({ name: 'post', text: POST, values: [node, letter] })
    } finally {
      this.#unsentBytes -= letter.length
    }
  }

  /** Never rejects. */
  async collect(): Promise<void> {
    this.#isWantedAgain = true
    if (this.#isCollecting) return
    this.#isCollecting = true
    try {
      while (this.#isWantedAgain) {
        this.#isWantedAgain = false
        const letters = await this.query<{ body: Buffer }>({
          name: 'collect',
          text: COLLECT,
          values: [this.node],
        })
        if (letters.length === LETTERS_AT_ONCE) this.#isWantedAgain = true
        for (const { body } of letters) this.deliver(body)
      }
    } catch {
      // The next heartbeat finds those that are left, and their senders notice any that were lost.
    }
    this.#isCollecting = false
  }
}
