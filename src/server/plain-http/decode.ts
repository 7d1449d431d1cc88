import { InterlockError } from '../../base/errors.js'
import { isJsonObject, type Json, type JsonObject } from '../../base/json.js'
import { parseJson } from '../../base/parse-json.js'
import { listIn, objectOf } from '../../upstreams/openapi/loose-json.js'

const MAX_KEY_DEPTH = 16
const MAX_SHAPES = 64
const NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/

/** What a query or form says under one name: its values, and its members (`name[key]`). */
export class Entry {
  readonly texts: string[] = []
  readonly members = new Map<string, Entry>()

  static of(...texts: string[]): Entry {
    const entry = new Entry()
    entry.texts.push(...texts)
    return entry
  }

  member(key: string): Entry {
    const entry = this.members.get(key) ?? new Entry()
    this.members.set(key, entry)
    return entry
  }
}

/** A declared name, such as `page[size]`, is taken whole. In any other, brackets mark members. */
export function readPairs(text: string, declared: readonly (string | undefined)[]): Entry {
  const root = new Entry()
  for (const [name, value] of new URLSearchParams(text)) {
    const isNested = !declared.includes(name) && name.endsWith(']')
    const keys = isNested ? name.split('[').map((key) => key.replace(/\]$/, '')) : [name]
    if (keys.length > MAX_KEY_DEPTH)
      throw new InterlockError('invalid', `A name is nested more than ${MAX_KEY_DEPTH} deep.`)
    if (isNested && keys.at(-1) === '') keys.pop()
    keys.reduce((entry, key) => entry.member(key), root).texts.push(value)
  }
  return root
}

/** Reads text as the types that a tool's schema expects. What does not fit is left for the monitor to refuse. */
export class Decoder {
  /** The names that were given twice, and take one value. */
  readonly repeated: string[] = []

  constructor(private readonly inputSchema: JsonObject) {}

  argument(name: string, entry: Entry, separator?: string): Json {
    return this.#value(name, entry, [objectOf(this.inputSchema.properties)[name]], separator)
  }

  #value(name: string, { texts, members }: Entry, schemas: (Json | undefined)[], separator?: string): Json {
    const shapes = this.#shapes(schemas)
    const types = shapes.flatMap(({ type }) => type ?? [])
    const isList = types.includes('array')
    const item = (entry: Entry) =>
      this.#value(
        name,
        entry,
        shapes.map(({ items }) => items),
      )
    const mayRepeat = isList && separator === undefined
    if ((texts.length > 1 && !mayRepeat) || (texts.length > 0 && members.size > 0)) this.repeated.push(name)

    if (members.size > 0) {
      if (isList && [...members.keys()].every((key, at) => key === String(at)))
        return [...members.values()].map(item)
      const schemasOf = (key: string) =>
        shapes.map((shape) => objectOf(shape.properties)[key] ?? shape.additionalProperties)
      return Object.fromEntries(
        [...members].map(([key, entry]) => [key, this.#value(name, entry, schemasOf(key))]),
      )
    }
    const [text = ''] = texts
    const items = separator === undefined ? texts : text.split(separator)
    if (isList && (items.length > 1 || !types.includes('string')))
      return items.map((each) => item(Entry.of(each)))
    if ((types.includes('integer') || types.includes('number')) && NUMBER.test(text)) return parseJson(text)
    return types.includes('boolean') && /^(?:true|false)$/.test(text) ? text === 'true' : text
  }

  #shapes(schemas: (Json | undefined)[]): JsonObject[] {
    const shapes = new Set(schemas.filter(isJsonObject))
    for (const { $ref, allOf, anyOf, oneOf } of shapes) {
      if (shapes.size > MAX_SHAPES) break
      const referred = objectOf(this.inputSchema.$defs)[String($ref).slice('#/$defs/'.length)]
      for (const part of [referred, ...[allOf, anyOf, oneOf].flatMap(listIn)].filter(isJsonObject))
        shapes.add(part)
    }
    return [...shapes]
  }
}
