import { CORE_SCHEMA, load, mergeTag } from 'js-yaml'
import { messageOf } from '../../base/errors.js'
import { isJsonObject, type Json, type JsonObject } from '../../base/json.js'
import { objectOf } from './loose-json.js'

const MAX_REFERENCE_HOPS = 32

/** An OpenAPI document. Nothing outside its own text is ever read. */
export class OpenApiDocument {
  readonly root: JsonObject

  constructor(text: string) {
    this.root = objectOf(parseText(text))
    const { openapi, swagger, paths } = this.root
    if (swagger !== undefined) throw new Error('It is Swagger 2. Convert it to OpenAPI 3.')
    if (!/^3(?:\.[01](?:\.|$)|$)/.test(String(openapi)))
      throw new Error('It must state "openapi" with a version 3.0 or 3.1.')
    if (!isJsonObject(paths)) throw new Error('It has no "paths".')
  }

  at(reference: string): Json {
    if (!reference.startsWith('#/'))
      throw new Error(`"${reference}" is outside the document. Bundle it into one file.`)
    let value: Json = this.root
    for (const part of decodeURIComponent(reference).slice(2).split('/')) {
      const key = part.replaceAll('~1', '/').replaceAll('~0', '~')
      if (typeof value !== 'object' || value === null || !Object.hasOwn(value, key))
        throw new Error(`"${reference}" points at nothing.`)
      value = (value as JsonObject)[key] as Json
    }
    return value
  }

  /** The object itself, or the one that it refers to, with its own keys on top. */
  resolve(value: Json | undefined): JsonObject {
    let object = objectOf(value)
    for (let hops = 0; typeof object.$ref === 'string'; hops++) {
      const { $ref, ...siblings } = object
      if (hops === MAX_REFERENCE_HOPS) throw new Error(`"${$ref}" refers to itself.`)
      object = { ...objectOf(this.at($ref)), ...siblings }
    }
    return object
  }
}

/** The YAML library that keeps positions for Interlock's own files takes several times as long over a large API. */
function parseText(text: string): Json {
  try {
    return /^\s*\{/.test(text)
      ? JSON.parse(text)
      : (load(text, { schema: CORE_SCHEMA.withTags(mergeTag) }) as Json)
  } catch (error) {
    throw new Error(`It is not valid JSON or YAML: ${messageOf(error).split('\n', 1)[0]}`)
  }
}
