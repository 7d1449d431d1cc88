import { ExactNumber, isJsonObject, type Json, type JsonObject, writeJson } from '../../base/json.js'
import { HEADER_VALUE, pathValue } from './inputs.js'
import { type Field, FORM, type Operation } from './operation.js'
import { fillPath } from './path-table.js'

const IS_SEGMENT = new RegExp(pathValue())
const IS_HEADER_VALUE = new RegExp(HEADER_VALUE)

export interface BuiltRequest {
  path: string
  /** The text of each variable in the path, before encoding. */
  variables: Map<string, string>
  query: string[]
  headers: Record<string, string>
  body?: string
}

type Given = Field & { value: Json }

/** The request that the arguments stand for. It throws for any that would reach beyond its own place. */
export function buildRequest(operation: Operation, args: JsonObject, slashes?: boolean): BuiltRequest {
  const givenIn = (place: Field['in']): Given[] =>
    operation.fields
      .filter((field) => field.in === place && Object.hasOwn(args, field.argument))
      .map((field) => ({ ...field, value: args[field.argument] as Json }))

  const inPath = givenIn('path')
  const variables = new Map<string, string>()
  const path = fillPath(operation.path, (name) => {
    const texts = itemsOf(name, inPath.find((field) => field.name === name)?.value ?? '')
    const segments = slashes ? texts.flatMap((text) => text.split('/')) : texts
    if (texts.length === 0 || !segments.every((text) => IS_SEGMENT.test(text)))
      throw new Error(`"${name}" must be one segment of a path.`)
    variables.set(name, texts.join(','))
    return texts.map(encodeURIComponent).join(',')
  })
  const headers: Record<string, string> = {}
  for (const { name = '', value } of givenIn('header').filter((field) => field.value !== null)) {
    const text = itemsOf(name, value).join(',')
    if (!IS_HEADER_VALUE.test(text)) throw new Error(`"${name}" must be printable ASCII.`)
    headers[name.toLowerCase()] = text
  }
  const request = { path, variables, query: givenIn('query').flatMap(pairsOfField), headers }

  const inBody = givenIn('body')
  if (!operation.body || (inBody.length === 0 && !operation.body.required)) return request
  headers['content-type'] = operation.body.type
  return { ...request, body: operation.body.type === FORM ? formOf(inBody) : jsonOf(inBody) }
}

function jsonOf(fields: Given[]): string {
  const whole = fields.find(({ name }) => name === undefined)
  return writeJson(whole ? whole.value : Object.fromEntries(fields.map(({ name, value }) => [name, value])))
}

function formOf(fields: Given[]): string {
  const membersOf = (field: Given): Given[] => {
    if (!isJsonObject(field.value)) throw new Error('The body of a form must be an object.')
    return Object.entries(field.value).map(([name, value]) => ({ ...field, name: plainKey(name), value }))
  }
  return fields
    .flatMap((field) => (field.name === undefined ? membersOf(field) : field))
    .flatMap(pairsOfField)
    .join('&')
}

const isScalar = (value: Json) => typeof value !== 'object' || value instanceof ExactNumber

function itemsOf(name: string, value: Json, separator = ','): string[] {
  const items = Array.isArray(value) ? value : [value]
  if (!items.every(isScalar))
    throw new Error(`"${name}" must be text, a number, a boolean or a list of them.`)
  // The upstream would see two items where one was judged.
  if (Array.isArray(value) && items.some((item) => String(item).includes(separator)))
    throw new Error(`An item of "${name}" cannot hold "${separator}".`)
  return items.map(String)
}

function pairsOfField({ name = '', value, separator, indexed }: Given): string[] {
  if (!Array.isArray(value) || indexed || !value.every(isScalar)) return pairsOf(name, value)
  const texts = separator === undefined ? value : [itemsOf(name, value, separator).join(separator)]
  return value.length === 0 ? [] : texts.flatMap((text) => pairsOf(name, text))
}

/** Members are written `name[key]`, so that none can pass for another parameter. */
function pairsOf(name: string, value: Json): string[] {
  if (value === null) return []
  if (isScalar(value)) return [`${encodeURIComponent(name)}=${encodeURIComponent(String(value))}`]
  return Object.entries(value).flatMap(([key, member]) => pairsOf(`${name}[${plainKey(key)}]`, member))
}

function plainKey(key: string): string {
  if (/[[\]]/.test(key)) throw new Error('A key in a query or a form cannot hold a bracket.')
  return key
}
