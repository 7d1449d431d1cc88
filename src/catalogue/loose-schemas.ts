/** Servers write schemas in older drafts of JSON Schema, or in none. Each is read as its author meant it. */
import { isJsonObject, type Json, type JsonObject } from '../base/json.js'

const TYPES = ['string', 'number', 'integer', 'boolean', 'object', 'array', 'null']
const OTHER_TYPE_NAMES: Record<string, string> = {
  ...{ str: 'string', text: 'string', int: 'integer', long: 'integer', float: 'number', double: 'number' },
  ...{ bool: 'boolean', dict: 'object', map: 'object', list: 'array', none: 'null' },
}
const NUMBERS =
  /^(?:(?:exclusiveM|m)(?:in|ax)imum|multipleOf|m(?:in|ax)(?:Length|Items|Properties|Contains))$/
const ONE_SCHEMA =
  /^(?:additional(?:Properties|Items)|unevaluated\w+|items|contains|propertyNames|not|if|then|else)$/
const SCHEMA_LIST = /^(?:(?:all|any|one)Of|prefixItems)$/
const SCHEMA_MAP = /^(?:(?:patternP|p)roperties|definitions|\$defs|dependentSchemas)$/

export interface Tidied {
  schema: JsonObject
  /** Whether it has a list of `items`, which only the older drafts know. */
  hasTuple: boolean
  /** Whether a strict validator could refuse to load it as it was. */
  wasFaulty: boolean
}

function leadsSomewhere(reference: Json, root: JsonObject): boolean {
  if (typeof reference !== 'string') return false
  if (reference !== '#' && !reference.startsWith('#/')) return /"\$(?:anchor|id)"/.test(JSON.stringify(root))
  let node: Json | undefined = root
  for (const step of reference.split('/').slice(1)) {
    const name = step.replace(/%[\da-f]{2}/gi, (code) =>
      String.fromCharCode(Number.parseInt(code.slice(1), 16)),
    )
    const key = name.replaceAll('~1', '/').replaceAll('~0', '~')
    node =
      typeof node === 'object' && node !== null && Object.hasOwn(node, key)
        ? (node as JsonObject)[key]
        : undefined
  }
  return node !== undefined
}

function isPattern(pattern: Json): boolean {
  try {
    return typeof pattern === 'string' && new RegExp(pattern, 'u') !== undefined
  } catch {
    return false
  }
}

/** A keyword that cannot be understood is dropped: the server still checks what it meant by it. */
export function tidy(root: JsonObject): Tidied {
  const tidied = { hasTuple: false, wasFaulty: false }
  const dropped = () => {
    tidied.wasFaulty = true
    return undefined
  }

  function typesOf(written: Json): Json | undefined {
    const types = [written]
      .flat()
      .map((type) => OTHER_TYPE_NAMES[String(type).toLowerCase()] ?? String(type).toLowerCase())
    if (types.length === 0 || !types.every((type) => TYPES.includes(type))) return dropped()
    if (types.join() !== String(written)) dropped()
    return Array.isArray(written) ? [...new Set(types)] : types[0]
  }

  function keywordOf(keyword: string, value: Json): Json | undefined {
    if (keyword === 'type') return typesOf(value)
    if (keyword === 'items' && Array.isArray(value)) tidied.hasTuple = true
    if (SCHEMA_LIST.test(keyword) || (keyword === 'items' && Array.isArray(value)))
      return Array.isArray(value) && value.length > 0 ? value.map(schemaOf) : dropped()
    if (ONE_SCHEMA.test(keyword)) return schemaOf(value)
    if (SCHEMA_MAP.test(keyword))
      return isJsonObject(value)
        ? Object.fromEntries(Object.entries(value).map(([name, each]) => [name, schemaOf(each)]))
        : dropped()
    if (NUMBERS.test(keyword)) {
      if (typeof value === 'number') return value
      dropped()
      return /^-?\d+(?:\.\d+)?(?:e[-+]?\d+)?$/i.test(String(value)) ? Number(String(value)) : undefined
    }
    if (keyword === 'pattern' && !isPattern(value))
      return dropped() ?? (typeof value === 'string' ? value : undefined)
    const isSound: Record<string, () => boolean> = {
      $ref: () => leadsSomewhere(value, root),
      enum: () => Array.isArray(value) && value.length > 0,
      required: () => Array.isArray(value),
      format: () => typeof value === 'string',
      uniqueItems: () => typeof value === 'boolean',
      id: () => false,
    }
    return Object.hasOwn(isSound, keyword) && !isSound[keyword]?.() ? dropped() : value
  }

  function schemaOf(written: Json): Json {
    if (typeof written === 'boolean') return written
    if (!isJsonObject(written)) return dropped() ?? {}
    const schema: JsonObject = Object.fromEntries(
      Object.entries(written).flatMap(([keyword, value]) => {
        const kept = keywordOf(keyword, value)
        return kept === undefined ? [] : [[keyword, kept]]
      }),
    )
    for (const [flag, bound] of [
      ['exclusiveMinimum', 'minimum'],
      ['exclusiveMaximum', 'maximum'],
    ] as const)
      if (written[flag] === true && schema[bound] !== undefined) schema[flag] = schema[bound]
    if (schema.nullable !== undefined) {
      if (schema.type === undefined) dropped()
      else if (schema.nullable === true) schema.type = [...new Set([schema.type, 'null'].flat())]
      delete schema.nullable
    }
    // Draft 3 says `required` on the property. A server that gives a default does not need the argument.
    const properties = Object.entries(isJsonObject(written.properties) ? written.properties : {})
    const having = (test: (property: JsonObject) => boolean) =>
      properties.filter(([, property]) => isJsonObject(property) && test(property)).map(([name]) => name)
    const defaulted = having((property) => property.default !== undefined)
    const required = [
      ...((schema.required as Json[]) ?? []),
      ...having((property) => property.required === true),
    ]
    if (required.length > 0)
      schema.required = [...new Set(required)].filter(
        (name) => typeof name === 'string' && !defaulted.includes(name),
      )
    return schema
  }

  return { schema: schemaOf(root) as JsonObject, ...tidied }
}
