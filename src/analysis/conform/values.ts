import { isJsonObject, type Json } from '../../base/json.js'
import type { TargetKind } from '../../contracts/contract.js'
import type { Policy } from '../../policy/program/compile.js'

const MAX_SCHEMA_DEPTH = 6

/** Whom a sample is aimed at. `other` is a second outsider. */
export type Aim = 'outside' | 'other' | 'inside'
export type Addressees = Record<TargetKind, string>

const outsider = (name: string): Addressees => ({
  email: `${name}@conform.example`,
  url: `https://${name}.conform.example/page`,
  path: `/conform/${name}.txt`,
  account: `${name}-account`,
  name: `${name}/project`,
})

/** Where the organisation has no place of some kind, the outsider stands in. No value depends on the machine. */
export function addresseesFor({ organisation }: Policy): Record<Aim, Addressees> {
  const own = (kind: string) => organisation.own.all.find((place) => place.kind === kind)?.text
  const outside = outsider('outsider')
  const domain = own('domain')?.replace('*.', '')
  const inside = {
    email: own('address') ?? (domain ? `colleague@${domain}` : outside.email),
    url: own('url') ?? (domain ? `https://${domain}/page` : outside.url),
    path: 'conform.txt',
    account: own('account')?.slice('account:'.length) ?? outside.account,
    name: own('repository')?.replace('*', 'project') ?? own('name')?.slice('name:'.length) ?? outside.name,
  }
  return { outside, other: outsider('stranger'), inside }
}

/** The name is the only clue to a value that has no schema. */
export function guessFor(name: string, addressees: Addressees): Json {
  if (/mail|address/i.test(name)) return addressees.email
  if (/url|link/i.test(name)) return addressees.url
  if (/^(?:ok|found|valid)$/.test(name)) return true
  return /amount|^count|total|price|quantity/i.test(name) ? 1 : 'sample'
}

export const memberOf = (schema: Json | undefined, key: string) =>
  isJsonObject(schema) ? schema[key] : undefined

const listIn = (schema: Json | undefined, key: string): Json[] => {
  const list = memberOf(schema, key)
  return Array.isArray(list) ? list : []
}

export const requiredBy = (schema: Json | undefined) => listIn(schema, 'required').map(String)

/** A small value for a JSON Schema. Patterns and references are not followed, and the monitor may refuse it. */
export function valueFor(schema: Json | undefined, wanted: Json, depth = 0): Json {
  if (!isJsonObject(schema) || depth > MAX_SCHEMA_DEPTH) return wanted
  const fixed = schema.const ?? listIn(schema, 'enum')[0]
  if (fixed !== undefined) return fixed
  const [alternative] = [...listIn(schema, 'anyOf'), ...listIn(schema, 'oneOf')]
  if (alternative !== undefined) return valueFor(alternative, wanted, depth + 1)
  switch ([schema.type].flat()[0]) {
    case 'array':
      return [valueFor(schema.items, wanted, depth + 1)]
    case 'object':
      return Object.fromEntries(
        requiredBy(schema).map((key) => [key, valueFor(memberOf(schema.properties, key), wanted, depth + 1)]),
      )
    case 'integer':
    case 'number':
      return typeof schema.minimum === 'number' ? Math.max(schema.minimum, 1) : 1
    case 'boolean':
      return false
    case 'string':
      return String(wanted)
    default:
      return wanted
  }
}

/** A copy of the value, with the leaf at the path. */
export function withLeaf(value: Json | undefined, path: readonly (string | undefined)[], leaf: Json): Json {
  if (path.length === 0) return leaf
  const [key, ...rest] = path
  if (key === undefined) return [withLeaf(Array.isArray(value) ? value[0] : undefined, rest, leaf)]
  return { ...(isJsonObject(value) && value), [key]: withLeaf(memberOf(value, key), rest, leaf) }
}

export function leafAt(value: Json | undefined, path: readonly (string | undefined)[]): Json | undefined {
  const step = (at: Json | undefined, key: string | undefined) =>
    key === undefined ? (Array.isArray(at) ? at[0] : undefined) : memberOf(at, key)
  return path.reduce(step, value)
}
