import { isJsonObject, type Json, type JsonObject } from '../../base/json.js'
import type { OpenApiDocument } from './document.js'
import { listIn, objectOf } from './loose-json.js'

const MAX_DEPTH = 64
/** A few lines of YAML aliases can stand for any number of schemas. */
const MAX_SCHEMAS = 1_000_000
const MAX_DEFINITIONS_PER_TOOL = 1000

const words = (text: string) => new Set(text.split(' '))
const KEPT = words(
  'type enum const description format default pattern minLength maxLength minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minItems maxItems uniqueItems minProperties maxProperties required dependentRequired',
)
const SCHEMAS = words(
  'items additionalProperties unevaluatedProperties propertyNames contains not if then else',
)
const SCHEMA_LISTS = words('allOf anyOf oneOf prefixItems')
const SCHEMA_MAPS = words('properties patternProperties dependentSchemas')

interface Definition {
  name: string
  schema: Json
  references: Set<string>
}

/** Turns a document's schemas into JSON Schema 2020-12. Each shared one is converted once, however many use it. */
export class Schemas {
  readonly #definitions = new Map<string, Definition>()
  #converted = 0

  constructor(private readonly document: OpenApiDocument) {}

  /** The schema, with all that it refers to under `$defs`. */
  standalone(written: JsonObject): JsonObject {
    const references = new Set<string>()
    const schema = this.#convert(written, references, 0) as JsonObject
    const $defs: JsonObject = {}
    for (const reference of references) {
      if (references.size > MAX_DEFINITIONS_PER_TOOL)
        throw new Error(`Its arguments use more than ${MAX_DEFINITIONS_PER_TOOL} schemas.`)
      const definition = this.#definition(reference)
      $defs[definition.name] = definition.schema
      for (const further of definition.references) references.add(further)
    }
    return references.size > 0 ? { ...schema, $defs } : schema
  }

  #definition(reference: string): Definition {
    let definition = this.#definitions.get(reference)
    if (!definition) {
      const references = new Set<string>()
      const schema = this.#convert(this.document.at(reference), references, 0)
      definition = { name: nameOf(reference), schema, references }
      this.#definitions.set(reference, definition)
    }
    return definition
  }

  #convert(written: Json, references: Set<string>, depth: number): Json {
    if (!isJsonObject(written)) return written !== false
    if (depth > MAX_DEPTH) throw new Error(`A schema is nested more than ${MAX_DEPTH} deep.`)
    if (++this.#converted > MAX_SCHEMAS) throw new Error(`The document has more than ${MAX_SCHEMAS} schemas.`)
    const convert = (each: Json) => this.#convert(each, references, depth + 1)
    const schema: JsonObject = {}
    for (const [key, value] of Object.entries(written)) {
      if (KEPT.has(key)) schema[key] = value
      else if (SCHEMAS.has(key)) schema[key] = convert(value)
      // Real documents list alternatives that overlap, and tell them apart by a discriminator.
      else if (SCHEMA_LISTS.has(key))
        schema[key === 'oneOf' && !written.anyOf ? 'anyOf' : key] = listIn(value).map(convert)
      else if (SCHEMA_MAPS.has(key))
        schema[key] = Object.fromEntries(
          Object.entries(objectOf(value)).map(([name, each]) => [name, convert(each)]),
        )
    }
    if (typeof written.$ref === 'string') {
      references.add(written.$ref)
      schema.$ref = `#/$defs/${nameOf(written.$ref)}`
    }
    if ('required' in schema) {
      const isSent = (name: Json) =>
        !this.document.resolve(objectOf(written.properties)[String(name)]).readOnly
      schema.required = listIn(schema.required).filter(isSent)
    }
    moveExclusiveBound(schema, 'exclusiveMinimum', 'minimum')
    moveExclusiveBound(schema, 'exclusiveMaximum', 'maximum')
    return written.nullable === true ? orNull(schema) : schema
  }
}

/** Distinct for distinct references, and in need of no escaping. */
function nameOf(reference: string): string {
  return reference
    .replace('#/components/schemas/', '')
    .replace(/[^\w.-]|^_/g, (character) => `$${character.charCodeAt(0).toString(16)}$`)
}

/** OpenAPI 3.0 marks a bound as exclusive with a boolean beside it. */
function moveExclusiveBound(schema: JsonObject, exclusive: string, inclusive: string): void {
  if (typeof schema[exclusive] !== 'boolean') return
  if (schema[exclusive] && schema[inclusive] !== undefined) schema[exclusive] = schema[inclusive]
  else delete schema[exclusive]
}

function orNull(schema: JsonObject): JsonObject {
  const isSimple =
    typeof schema.type === 'string' && !['$ref', 'allOf', 'anyOf', 'enum'].some((key) => key in schema)
  return isSimple
    ? { ...schema, type: [schema.type as string, 'null'] }
    : { anyOf: [schema, { type: 'null' }] }
}
