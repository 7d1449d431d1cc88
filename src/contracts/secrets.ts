import { isJsonObject, type Json, type JsonObject } from '../base/json.js'
import type { Contract } from './contract.js'

export const DIGEST = /secret:[0-9a-f]{32}/

/** How a secret is written down, given its keyed hash. */
export const digestText = (hex: string) => `secret:${hex.slice(0, 32)}`

export const holdsDigest = (text: string) => DIGEST.test(text)

/** Most names fail this, and are spared the exact test. */
const MAY_BE_SECRET = /pass|secret|pin|cv[vc]|key|token/i
/** At the end of a name, because `secret_name` and `password_hint` are no secrets. */
const SECRET_WORDS =
  /(?:^| )(?:pass ?(?:word|phrase)|passwd|secret|pin|cv[vc]2?|(?:api|private|secret access) ?key|(?:access|api|auth|bearer|refresh) ?token)s?(?: (?:code|confirmation|key|number|value))?$/
const PAGING = /page|cursor|continuation|^next/i
const MAX_NAME_CHARS = 128

/** The words of a name, in lower case and with spaces between them. */
export function wordsOf(name: string): string {
  const words = name.slice(-MAX_NAME_CHARS).replace(/([a-z\d])([A-Z])/g, '$1 $2')
  return words.replace(/[\W_]+/g, ' ').toLowerCase()
}

export const saysSecret = (name: string) => MAY_BE_SECRET.test(name) && SECRET_WORDS.test(wordsOf(name))

/** Tells the secrets among one tool's arguments, by its contract, its schema and their names. */
export class SecretArguments {
  readonly #stated: ReadonlySet<string>
  /** At any depth. */
  readonly #inSchema = new Set<string>()
  /** Rules and the graph join calls by these, so their names alone do not hide them. */
  readonly #naming: ReadonlySet<string>

  /** Without a contract, as for a tool that does not exist, names are all there is. */
  constructor(contract?: Contract, schema?: JsonObject) {
    this.#stated = new Set(contract?.secret)
    this.#naming = new Set(contract && namingArguments(contract))
    this.#readSchema(schema)
  }

  isSecret(name: string, isTopLevel: boolean): boolean {
    if (isTopLevel && this.#stated.has(name)) return true
    return (this.#inSchema.has(name) || saysSecret(name)) && !(isTopLevel && this.#naming.has(name))
  }

  #readSchema(schema: Json | undefined): void {
    if (typeof schema !== 'object' || schema === null) return
    const properties = isJsonObject(schema) && isJsonObject(schema.properties) ? schema.properties : {}
    for (const [name, property] of Object.entries(properties))
      if (isMarked(property) && !PAGING.test(name)) this.#inSchema.add(name)
    for (const member of Object.values(schema)) this.#readSchema(member)
  }
}

function isMarked(schema: Json | undefined): boolean {
  if (Array.isArray(schema)) return schema.some(isMarked)
  if (!isJsonObject(schema)) return false
  const { format, writeOnly, items, anyOf, oneOf, allOf } = schema
  return format === 'password' || writeOnly === true || [items, anyOf, oneOf, allOf].some(isMarked)
}

/** The arguments that name a target or a resource. */
export function namingArguments({ terms, cases }: Pick<Contract, 'terms' | 'cases'>): string[] {
  return [terms, ...cases.map((each) => each.terms)]
    .flatMap(({ target = [], reads = [], writes = [] }) => [...target, ...reads, ...writes])
    .flatMap(({ selector }) => selector.arguments)
}
