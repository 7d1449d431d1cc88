import { InterlockError } from '../../base/errors.js'
import { isJsonObject, type Json, type JsonObject } from '../../base/json.js'

const MAX_FIELDS = 16
const KEYWORDS = [
  'type',
  'enum',
  'minimum',
  'maximum',
  'properties',
  'required',
  'additionalProperties',
  'description',
]

/** Throws unless the schema leaves no room for an instruction: booleans, enums, bounded numbers, or an object of those. */
export function checkClosedSchema(schema: JsonObject): void {
  const fields = fieldsOf(schema)
  const leaves = fields?.map(([, field]) => field) ?? [schema]
  const unknown = [schema, ...leaves]
    .flatMap((each) => Object.keys(each ?? {}))
    .find((key) => !KEYWORDS.includes(key))
  if (unknown === undefined && leaves.length <= MAX_FIELDS && leaves.every(isClosed)) return
  throw new InterlockError(
    'invalid',
    `An answer's schema must be closed: a boolean, an enum, a number with "minimum" and "maximum", or an object of up to ${MAX_FIELDS} of those.${unknown === undefined ? '' : ` It cannot use "${unknown}".`}`,
  )
}

export function fitsClosedSchema(schema: Json, answer: Json | undefined): boolean {
  if (!isJsonObject(schema)) return false
  const fields = fieldsOf(schema)
  if (fields) {
    if (!isJsonObject(answer) || Object.keys(answer).length !== fields.length) return false
    return fields.every(
      ([name, field]) => Object.hasOwn(answer, name) && fitsClosedSchema(field, answer[name]),
    )
  }
  if (Array.isArray(schema.enum)) return schema.enum.includes(answer as Json)
  if (schema.type === 'boolean') return typeof answer === 'boolean'
  if (typeof answer !== 'number' || (schema.type === 'integer' && !Number.isInteger(answer))) return false
  return answer >= Number(schema.minimum) && answer <= Number(schema.maximum)
}

function fieldsOf({ type, properties }: JsonObject): [string, Json][] | undefined {
  return type === 'object' && isJsonObject(properties) ? Object.entries(properties) : undefined
}

function isClosed(schema: Json): boolean {
  if (!isJsonObject(schema) || schema.type === 'object') return false
  if (Array.isArray(schema.enum))
    return schema.enum.every((choice) => choice === null || typeof choice !== 'object')
  const isBounded = typeof schema.minimum === 'number' && typeof schema.maximum === 'number'
  return schema.type === 'boolean' || ((schema.type === 'integer' || schema.type === 'number') && isBounded)
}
