import { createHash } from 'node:crypto'
import { canonicalJson } from '../base/json.js'
import { printClause } from '../datalog/print.js'
import type { Document } from './documents.js'
import type { CheckedPolicy } from './policy.js'

const VERSION_HEX_DIGITS = 32

/** A hash of the parsed sources, and of the places that their relative paths came to mean. */
export function versionOf(
  documents: readonly Document[],
  { organisation, labels, clauses }: Omit<CheckedPolicy, 'version'>,
): string {
  const audiences = Object.fromEntries([...labels].map(([name, { audience }]) => [name, audience.places.all]))
  const meaning = {
    documents: documents.map(({ kind, upstream = '', data }) => canonicalJson([kind, upstream, data])).sort(),
    places: { own: organisation.own.all, endorsed: organisation.endorsed.all, audiences },
    datalog: clauses.map((clause) => printClause(clause).replace(/\r\n?/g, '\n')),
  }
  return createHash('sha256').update(canonicalJson(meaning)).digest('hex').slice(0, VERSION_HEX_DIGITS)
}
