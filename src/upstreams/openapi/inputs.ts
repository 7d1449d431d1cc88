import type { Json, JsonObject } from '../../base/json.js'
import type { OpenApiDocument } from './document.js'
import { listIn, objectOf } from './loose-json.js'
import { type Field, FORM, isJsonType, mediaTypeOf, type Operation } from './operation.js'

const MAX_BODY_PARTS = 256
const SEPARATORS: Record<string, string> = { form: ',', spaceDelimited: ' ', pipeDelimited: '|' }
const HEADER_NAME = /^[A-Za-z0-9_-]+$/
/** These say who calls, where the request goes or how it is framed, so no argument sets them. */
const RESERVED_HEADER =
  /^(?:authorization|host|cookie2?|accept(?:-encoding)?|connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect|forwarded|via|x-real-ip|x-host|(?:content|proxy|x-forwarded|x-original|x-rewrite|x-http-method|x-method)(?:-.*)?)$/
const SEGMENT = '\\.*[^./\\\\%;\\x00-\\x1f\\x7f][^/\\\\%;\\x00-\\x1f\\x7f]*'
/** With `slashes`, each part must be a sound segment too, in case something on the way decodes them. */
export const pathValue = (slashes?: boolean) => (slashes ? `^${SEGMENT}(?:/${SEGMENT})*$` : `^${SEGMENT}$`)
export const HEADER_VALUE = '^[\\x20-\\x7e]*$'

/** One argument before it has its name. */
export interface Input extends Omit<Field, 'argument'> {
  schema: Json
  required: boolean
}

/** Some servers read `X_Key` as `X-Key`. */
export const placeKey = (place: string, name: string) => `${place} ${name.toLowerCase().replaceAll('_', '-')}`

/** The parameters that an agent may give. `credentials` holds the `placeKey` of those that the gateway sets. */
export function parameterInputs(
  document: OpenApiDocument,
  written: Json[],
  credentials: Set<string>,
  slashes?: boolean,
): Input[] {
  // An operation's parameter replaces its path's.
  const parameters = new Map(
    written.map((each) => document.resolve(each)).map((each) => [`${each.in} ${each.name}`, each]),
  )
  return [...parameters.values()]
    .flatMap((parameter) => inputsOf(document, parameter, slashes))
    .filter(({ in: place, name = '' }) => {
      const key = placeKey(place, name)
      if (credentials.has(key)) return false
      return (
        place !== 'header' || (HEADER_NAME.test(name) && !RESERVED_HEADER.test(key.slice('header '.length)))
      )
    })
}

function inputsOf(document: OpenApiDocument, parameter: JsonObject, slashes?: boolean): Input[] {
  const { in: place, description, style = place === 'query' ? 'form' : 'simple' } = parameter
  if (place !== 'path' && place !== 'query' && place !== 'header') return []
  const name = String(parameter.name)
  const required = place === 'path' || parameter.required === true
  // A parameter with `content` is given as the text that is sent.
  const resolved = parameter.content ? { type: 'string' } : document.resolve(parameter.schema)
  const schema: JsonObject = { ...resolved, ...(description && { description }) }
  if (place !== 'query') {
    if (style !== 'simple') throw new Error(`The style "${style}" of "${name}" is not supported.`)
    const pattern = place === 'path' ? pathValue(slashes) : HEADER_VALUE
    const allOf = [...listIn(schema.allOf), schema.type === 'array' ? { items: { pattern } } : { pattern }]
    return [
      {
        in: place,
        name,
        required,
        schema: schema.type === 'integer' ? schema : { ...schema, allOf },
        separator: ',',
      },
    ]
  }
  if (schema.type !== 'object' || style === 'deepObject')
    return [{ in: place, name, required, schema, ...listStyle(parameter) }]
  if (parameter.explode === false)
    throw new Error(`The object "${name}" is neither exploded nor a deepObject.`)
  // Each member is a parameter of its own on the wire, so only the declared ones can be given.
  return Object.entries(objectOf(schema.properties)).map(([member, each]) => ({
    ...{ in: place, name: member, schema: each },
    required: required && listIn(schema.required).includes(member),
  }))
}

function listStyle({
  style = 'form',
  explode = style === 'form',
}: JsonObject): Pick<Field, 'separator' | 'indexed'> {
  if (style === 'deepObject') return { indexed: true }
  return explode ? {} : { separator: SEPARATORS[String(style)] ?? ',' }
}

/** A body with named fields gives one input for each. Any other is one input. */
export function bodyInputs(
  document: OpenApiDocument,
  written: Json | undefined,
): { body?: Operation['body']; inputs: Input[] } {
  const { content, required: isRequired } = document.resolve(written)
  const offered = new Map(
    Object.entries(objectOf(content)).map(([type, media]) => [mediaTypeOf(type), media]),
  )
  const types = [...offered.keys()]
  const required = isRequired === true
  const type = types.find(isJsonType) ?? types.find((each) => each === FORM)
  if (type === undefined && required)
    throw new Error(`Its body is ${types.join(' or ')}, not JSON or a form.`)
  if (type === undefined) return { inputs: [] }

  const { schema = {}, encoding } = objectOf(offered.get(type))
  const body = { type, required }
  const fields = fieldsOf(document, schema)
  if (!fields) return { body, inputs: [{ in: 'body', schema, required }] }
  const inputs = fields.map((field) => ({
    ...field,
    required: required && field.required,
    ...(type === FORM && listStyle(objectOf(objectOf(encoding)[field.name as string]))),
  }))
  return { body, inputs }
}

/** The fields of an object, across all its parts and alternatives. Undefined when they are not all named. */
function fieldsOf(document: OpenApiDocument, whole: Json): Input[] | undefined {
  const found = new Map<string, { always: Json[]; sometimes: Json[] }>()
  const required = new Set<Json>()
  const parts = [{ written: whole, isAlternative: false }]
  let isClosed = false
  for (const { written, isAlternative } of parts) {
    const part = document.resolve(written)
    if (parts.length > MAX_BODY_PARTS || part.additionalProperties || part.patternProperties) return undefined
    isClosed ||= part.additionalProperties === false
    for (const name of isAlternative ? [] : listIn(part.required)) required.add(name)
    for (const [name, schema] of Object.entries(objectOf(part.properties))) {
      if (document.resolve(schema).readOnly) continue
      const schemas = found.get(name) ?? { always: [], sometimes: [] }
      found.set(name, schemas)
      schemas[isAlternative ? 'sometimes' : 'always'].push(schema)
    }
    for (const each of listIn(part.allOf)) parts.push({ written: each, isAlternative })
    for (const each of [...listIn(part.anyOf), ...listIn(part.oneOf)])
      parts.push({ written: each, isAlternative: true })
  }
  if (found.size === 0 && !isClosed) return undefined
  return [...found].map(([name, { always, sometimes }]) => {
    const [keyword, schemas] = always.length > 0 ? ['allOf', always] : ['anyOf', sometimes]
    const schema = schemas.length === 1 ? (schemas[0] as Json) : { [keyword]: schemas }
    return { in: 'body', name, schema, required: required.has(name) }
  })
}
