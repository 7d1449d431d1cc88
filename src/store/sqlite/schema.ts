import type { Database } from 'better-sqlite3'
import { InterlockError } from '../../base/errors.js'

/**
 * Entry N takes a store from format N to N + 1. A released entry is never changed.
 * Readers take an older store as it is, so that it can be backed up, exported and moved before its first start.
 */
const MIGRATIONS = [
  `
  CREATE TABLE receipts (
    seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, kind TEXT NOT NULL,
    tenant TEXT, principal TEXT, agent TEXT, request TEXT, verdict TEXT, rule TEXT,
    text TEXT NOT NULL
  );
  CREATE INDEX receipts_refused ON receipts (seq) WHERE rule IS NOT NULL;

  -- An index by request that is filled in bulk. The view adds the few receipts that it has not reached.
  CREATE TABLE request_index (request TEXT NOT NULL, seq INTEGER NOT NULL, PRIMARY KEY (request, seq)) WITHOUT ROWID;
  CREATE TABLE request_index_end AS SELECT 0 AS seq;
  CREATE VIEW unindexed AS SELECT request, seq FROM receipts
    WHERE seq > (SELECT seq FROM request_index_end) AND request IS NOT NULL AND kind != 'outcome';
  CREATE VIEW by_request AS SELECT request, seq FROM request_index UNION ALL SELECT request, seq FROM unindexed;

  CREATE TABLE seals (seq INTEGER PRIMARY KEY, key TEXT NOT NULL, signature TEXT NOT NULL);
  CREATE TABLE evidence (seq INTEGER PRIMARY KEY, salt TEXT NOT NULL, text TEXT NOT NULL, pieces_of INTEGER);
  CREATE TABLE pieces (call INTEGER NOT NULL, start INTEGER NOT NULL, bytes BLOB NOT NULL, UNIQUE (call, start));
  CREATE VIEW whole_evidence AS SELECT seq, salt, iif(pieces_of IS NULL, text,
    (SELECT group_concat(bytes, '') FROM (SELECT bytes FROM pieces WHERE call = pieces_of ORDER BY start))
  ) AS text FROM evidence;
  CREATE TRIGGER pieces_erased AFTER DELETE ON evidence BEGIN DELETE FROM pieces WHERE call = old.pieces_of; END;

  -- "shape" is set for permitted calls only; "happened" for those and for messages.
  CREATE TABLE events (
    seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, tenant TEXT NOT NULL, principal TEXT NOT NULL,
    happened INTEGER NOT NULL, shape TEXT, outcome TEXT, record TEXT NOT NULL
  );
  CREATE INDEX events_by_shape ON events (tenant, shape, principal, time) WHERE shape IS NOT NULL;
  CREATE INDEX events_running ON events (seq) WHERE shape IS NOT NULL AND outcome IS NULL;

  CREATE TABLE writes (
    tenant TEXT NOT NULL, key TEXT NOT NULL, seq INTEGER NOT NULL, request TEXT NOT NULL, context TEXT NOT NULL,
    PRIMARY KEY (tenant, key, seq)
  ) WITHOUT ROWID;

  CREATE TABLE documents (kind TEXT NOT NULL, id TEXT NOT NULL, grouping TEXT, value TEXT NOT NULL, UNIQUE (kind, id));
  CREATE INDEX documents_by_group ON documents (kind, grouping, id) WHERE grouping IS NOT NULL;
  `,
  `
  -- Filled in the background, as search/index.ts explains.
  CREATE TABLE search_segments (
    last_seq INTEGER PRIMARY KEY, after_seq INTEGER NOT NULL, first_time INTEGER NOT NULL, last_time INTEGER NOT NULL
  );
  CREATE TABLE search_postings (
    segment INTEGER NOT NULL, digest TEXT NOT NULL, seqs TEXT NOT NULL, PRIMARY KEY (segment, digest)
  ) WITHOUT ROWID;

  -- Long evidence, as evidence.ts explains. Each connection defines "unpack".
  CREATE TABLE bodies (
    id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, uses INTEGER NOT NULL, size INTEGER NOT NULL, packed BLOB NOT NULL
  );
  ALTER TABLE evidence ADD COLUMN body INTEGER;
  ALTER TABLE pieces ADD COLUMN body INTEGER;
  DROP VIEW whole_evidence;
  CREATE VIEW whole_evidence AS SELECT seq, salt, CASE
    WHEN body IS NOT NULL THEN (SELECT CAST(unpack(packed, size) AS TEXT) FROM bodies WHERE id = body)
    WHEN pieces_of IS NULL THEN text
    ELSE (SELECT group_concat(bytes, '') FROM (
      SELECT iif(id IS NULL, bytes, unpack(packed, size)) AS bytes FROM pieces LEFT JOIN bodies ON id = pieces.body
      WHERE call = pieces_of ORDER BY start))
  END AS text FROM evidence;
  CREATE TRIGGER evidence_body_left AFTER DELETE ON evidence WHEN old.body IS NOT NULL
    BEGIN UPDATE bodies SET uses = uses - 1 WHERE id = old.body; END;
  CREATE TRIGGER piece_body_left AFTER DELETE ON pieces WHEN old.body IS NOT NULL
    BEGIN UPDATE bodies SET uses = uses - 1 WHERE id = old.body; END;
  CREATE TRIGGER body_unused AFTER UPDATE OF uses ON bodies WHEN new.uses = 0
    BEGIN DELETE FROM bodies WHERE id = new.id; END;
  `,
]

/** Brings the index by request up to the end of the log. */
export const INDEX_REQUESTS = [
  'INSERT INTO request_index SELECT request, seq FROM unindexed ORDER BY request, seq',
  'UPDATE request_index_end SET seq = (SELECT max(seq) FROM receipts)',
]

export const FORMAT_VERSION = MIGRATIONS.length

/** Returns the format that the store then has. */
export function migrate(database: Database): number {
  const version = database.pragma('user_version', { simple: true }) as number
  if (version > FORMAT_VERSION) {
    throw new InterlockError(
      'invalid',
      `${database.name} has format ${version}, and this Interlock reads up to ${FORMAT_VERSION}. Upgrade Interlock.`,
    )
  }
  if (version === FORMAT_VERSION || (database.readonly && version > 0)) return version
  if (database.readonly)
    throw new InterlockError('invalid', `${database.name} holds no store. The first start makes it.`)
  database.transaction(() => {
    for (const migration of MIGRATIONS.slice(version)) database.exec(migration)
    database.pragma(`user_version = ${FORMAT_VERSION}`)
  })()
  return FORMAT_VERSION
}
