import type { Client } from 'pg'
import { InterlockError } from '../../base/errors.js'

/** Each transaction takes this many numbers from the sequence. Those that it does not use are gaps. */
export const SEQ_BLOCK = 128

/** Entry N takes a store from format N to N + 1. A released entry is never changed. */
const MIGRATIONS = [
  `
  CREATE SEQUENCE blocks INCREMENT BY ${SEQ_BLOCK};
  CREATE TABLE chains (
    log text PRIMARY KEY, size bigint NOT NULL, hash text NOT NULL, seq bigint NOT NULL, time bigint NOT NULL,
    policy text
  );
  CREATE TABLE receipts (
    seq bigint PRIMARY KEY, log text NOT NULL, time bigint NOT NULL, kind text NOT NULL,
    tenant text, principal text, agent text, request text, verdict text, rule text,
    text text NOT NULL, key text, signature text
  );
  CREATE INDEX ON receipts (log, seq);
  CREATE INDEX ON receipts (seq) WHERE rule IS NOT NULL;
  CREATE INDEX ON receipts (request, seq);
  CREATE TABLE evidence (seq bigint PRIMARY KEY, salt text NOT NULL, text text NOT NULL);

  -- "request" is set for what happened; "owner" and "shape" for permitted calls; "node" while they run.
  -- "changed" is the seq of the outcome, or else of the event.
  CREATE TABLE events (
    seq bigint PRIMARY KEY, changed bigint NOT NULL, time bigint NOT NULL, tenant text NOT NULL,
    request text, owner text, shape text COLLATE "C", node text, action text COLLATE "C",
    outcome text, record text NOT NULL
  );
  CREATE INDEX ON events (request, changed) WHERE request IS NOT NULL;
  CREATE INDEX ON events (owner, changed) WHERE owner IS NOT NULL;
  CREATE INDEX ON events (tenant, changed) WHERE owner IS NOT NULL;
  CREATE INDEX ON events (tenant, shape, owner, time) WHERE shape IS NOT NULL;
  CREATE INDEX ON events (action) WHERE node IS NOT NULL;

  -- "start" is as much of the key as an index can hold.
  CREATE TABLE writes (
    tenant text NOT NULL, start text COLLATE "C" NOT NULL, seq bigint NOT NULL,
    key text NOT NULL, request text NOT NULL, context text NOT NULL
  );
  CREATE INDEX ON writes (tenant, start, seq);
  -- Only ever added to, so that writers need not wait for each other.
  CREATE TABLE influence (resource text NOT NULL, seq bigint NOT NULL, value text NOT NULL);
  CREATE INDEX ON influence (resource, seq);

  CREATE TABLE documents (kind text, id text, listed text, value text NOT NULL, PRIMARY KEY (kind, id))
    WITH (fillfactor = 70);
  CREATE INDEX ON documents (listed) WHERE listed IS NOT NULL;
  CREATE TABLE marks (key text PRIMARY KEY, seq bigint NOT NULL, time bigint NOT NULL) WITH (fillfactor = 70);
  CREATE TABLE nodes (id text PRIMARY KEY, place text NOT NULL, seen timestamptz NOT NULL, state text NOT NULL);

  -- Returns the places, from 1, of the locks that were busy. The modes are explained in locks.ts.
  CREATE FUNCTION take(keys text[], modes text[], waits boolean) RETURNS int[] LANGUAGE plpgsql AS $$
  DECLARE busy int[] := '{}'; id bigint;
  BEGIN
    FOR place IN 1 .. cardinality(keys) LOOP
      id := hashtextextended(keys[place], 0);
      IF waits THEN
        CASE modes[place]
          WHEN 'exclusive' THEN PERFORM pg_advisory_xact_lock(id);
          WHEN 'shared' THEN PERFORM pg_advisory_xact_lock_shared(id);
          ELSE PERFORM pg_advisory_lock(id);
        END CASE;
      ELSIF modes[place] = 'exclusive' THEN
        IF NOT pg_try_advisory_xact_lock(id) THEN busy := busy || place; END IF;
      ELSIF modes[place] = 'shared' THEN
        IF NOT pg_try_advisory_xact_lock_shared(id) THEN busy := busy || place; END IF;
      END IF;
    END LOOP;
    FOREACH id IN ARRAY array_positions(modes, 'free') LOOP
      IF waits OR pg_try_advisory_lock(hashtextextended(keys[id], 0)) THEN
        PERFORM pg_advisory_unlock(hashtextextended(keys[id], 0));
      ELSE
        busy := busy || id::int;
      END IF;
    END LOOP;
    RETURN busy;
  END $$;

  -- Unlogged, so that what nodes pass to each other stays out of the write-ahead log and the replicas.
  CREATE UNLOGGED TABLE letters (
    node text, id bigint GENERATED ALWAYS AS IDENTITY, body bytea NOT NULL, PRIMARY KEY (node, id)
  );
  ALTER TABLE letters ALTER body SET STORAGE EXTERNAL;
  `,
  `
  -- Filled in the background, as search/index.ts explains.
  CREATE TABLE search_segments (
    last_seq bigint PRIMARY KEY, after_seq bigint NOT NULL UNIQUE, first_time bigint NOT NULL, last_time bigint NOT NULL
  );
  CREATE TABLE search_postings (
    segment bigint, digest text COLLATE "C", seqs text NOT NULL, PRIMARY KEY (segment, digest)
  );
  `,
]

export const FORMAT_VERSION = MIGRATIONS.length

/** Zero for a database that holds no store. */
export async function formatOf(client: Client): Promise<number> {
  const found = await client.query(
    "SELECT FROM pg_tables WHERE schemaname = 'interlock' AND tablename = 'format'",
  )
  const version = found.rowCount ? (await client.query('SELECT version FROM format')).rows[0].version : 0
  if (version <= FORMAT_VERSION) return version
  throw new InterlockError(
    'invalid',
    `The PostgreSQL store has format ${version}, and this Interlock reads up to ${FORMAT_VERSION}. Upgrade Interlock.`,
  )
}

export async function migrate(client: Client): Promise<void> {
  if ((await formatOf(client)) === FORMAT_VERSION) return
  // Nodes that start together take turns.
  await client.query("BEGIN; SELECT pg_advisory_xact_lock(hashtextextended('format', 0))")
  const version = await formatOf(client)
  if (version === 0) {
    await client.query(`CREATE SCHEMA IF NOT EXISTS interlock;
      CREATE TABLE interlock.format (version int NOT NULL); INSERT INTO interlock.format VALUES (0)`)
  }
  for (const migration of MIGRATIONS.slice(version)) await client.query(migration)
  await client.query(`UPDATE format SET version = ${FORMAT_VERSION}; COMMIT`)
}
