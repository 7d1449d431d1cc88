import type { JsonObject } from '../../base/json.js'
import { labelOf } from '../../contracts/marks.js'
import { SECRET } from '../../contracts/sql/database.js'
import type { Call } from '../../history/call.js'
import { WITHHELD } from '../../history/evidence.js'
import { showsSecret } from '../../history/rows.js'
import { resultViews } from '../../history/values/parse-result.js'
import type { Parts } from '../parts.js'
import type { Mask } from './mask.js'
import { secretValuesIn } from './secret-values.js'
import { keepTrace } from './traces.js'

const MAX_KEPT_DIGESTS = 256

/** A result is withheld if it is labelled secret, or may echo secret arguments that only another process saw. */
export function isWithheld({ ledger, secrets }: Parts, call: Call, marks = call.record.marks): boolean {
  const { local, seq } = call.record
  if (marks.some((mark) => ledger.policy.labels.get(labelOf(mark))?.secret)) return true
  return local !== undefined && call.evidence.secret !== undefined && !secrets.held.has(String(seq))
}

/** The call's marks, and the one that the names in its result may add. */
export const marksWith = ({ record }: Call, result: JsonObject) =>
  showsSecret(record, result) ? [...record.marks, SECRET] : record.marks

/** What history keeps of a result: the same object, unless it holds secrets. Runs inside a transaction. */
export function keptResult(parts: Parts, call: Call, result: JsonObject, searchedWith?: Mask): JsonObject {
  const { ledger, secrets } = parts
  const { request } = call.record
  const marks = marksWith(call, result)
  let kept: JsonObject
  if (isWithheld(parts, call, marks)) {
    // Parsing can change how a value is spelt, so the text is read as well.
    const found = secretValuesIn([...resultViews(result), result.content ?? null])
    const values = [...new Set(found)].slice(0, MAX_KEPT_DIGESTS)
    const { digestOf } = secrets.learn(request, values)
    // By their digests, the values of a trusted result still have it as their origin.
    kept = { [WITHHELD]: true, isError: result.isError === true, structuredContent: values.map(digestOf) }
  } else {
    const mask = secrets.maskFor(request)
    kept = mask === searchedWith ? result : mask.json(result)
  }
  if (kept !== result && marks.length > 0 && result.isError !== true)
    keepTrace(parts, { record: call.record, marks }, resultViews(result), ledger.now())
  return kept
}
