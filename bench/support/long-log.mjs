// Fills a SQLite store in bulk with copies of real calls, each for its own target. The copies are not a valid chain.
import Database from 'better-sqlite3'
import { INDEX_REQUESTS } from '../../dist/store/sqlite/schema.js'

/** Stands in the model calls wherever a copy has its own name. */
export const PLACEHOLDER = 'placeholder'
const NAMES = 100_003

/** Each copy is a decision and its outcome, and one in a thousand is another tenant's. The search index is left empty. */
export function fillLog(file, models, receiptCount) {
  const database = new Database(file)
  const { start, time } = database
    .prepare('SELECT max(seq) + 1 AS start, max(time) AS time FROM receipts')
    .get()
  const own = (text) => `json_set(replace(${text}, '${PLACEHOLDER}', name), '$.seq', n, '$.time', at,
    '$.tenant', owner, '$.principal', person, '$.request', work)`
  database.exec(`
    PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
    CREATE TEMP TABLE copies AS
      WITH RECURSIVE calls (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM calls WHERE ${start} + 2 * i + 3 < ${receiptCount})
      SELECT ${start} + 2 * i AS n, ${time} - 5000 * (${receiptCount >> 1} - i) AS at, 'req_' || (i / 20) AS work,
        iif(i / 20 % 1000 = 0, 'other', 'default') AS owner, 'person-' || (i / 20 % 100) AS person,
        'name' || (i * 7919 % ${NAMES}) AS name, '${JSON.stringify(models)}' ->> (i % ${models.length}) AS model
      FROM calls;
    INSERT INTO receipts SELECT n + later, at, kind, owner, person, agent, work, verdict, NULL,
        json_replace(${own('text')}, '$.seq', n + later, '$.call', n)
      FROM copies CROSS JOIN (SELECT 0 AS later UNION ALL SELECT 1) CROSS JOIN receipts ON seq = model + later;
    INSERT INTO evidence SELECT n, salt, replace(text, '${PLACEHOLDER}', name), NULL, NULL FROM copies CROSS JOIN evidence ON seq = model;
    INSERT INTO events SELECT n, at, owner, person, 1, NULL, json_set(outcome, '$.seq', n + 1),
        json_set(${own('record')}, '$.action', name)
      FROM copies CROSS JOIN events ON seq = model;
    ${INDEX_REQUESTS.join(';')};
    DELETE FROM search_segments; DELETE FROM search_postings`)
  database.close()
}
