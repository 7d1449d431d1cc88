import { ExactNumber, type Json, type JsonObject } from '../base/json.js'

/** JSON as CEL sees it: an integer too large for a double is a CEL `int`. */
export function toCel(value: Json): unknown {
  if (!needsConversion(value)) return value
  if (value instanceof ExactNumber)
    return /^-?\d+$/.test(value.text) ? BigInt(value.text) : Number(value.text)
  if (Array.isArray(value)) return value.map(toCel)
  return new Map(Object.entries(value as JsonObject).map(([key, member]) => [key, toCel(member)]))
}

/** CEL tells an object's type by its `constructor`, so a key of that name would hide the other keys from rules. */
function needsConversion(value: Json): boolean {
  if (typeof value !== 'object' || value === null) return false
  return (
    value instanceof ExactNumber ||
    Object.hasOwn(value, 'constructor') ||
    Object.values(value).some(needsConversion)
  )
}

/** What a CEL expression gave, as JSON. */
export function fromCel(value: unknown): Json {
  if (typeof value === 'bigint') {
    return Number.isSafeInteger(Number(value)) ? Number(value) : new ExactNumber(String(value))
  }
  if (typeof value !== 'object' || value === null) return (value ?? null) as Json
  if (value instanceof ExactNumber) return value
  if (value instanceof Date) return value.toISOString()
  if (Array.isArray(value) || value instanceof Set) return [...value].map(fromCel)
  const members = value instanceof Map ? [...value] : Object.entries(value)
  return Object.fromEntries(members.map(([key, member]) => [String(key), fromCel(member)]))
}

/** The members of a list, or a lone value as a list of one. Nothing for an absent value. */
export function membersOf(value: unknown): unknown[] {
  if (value === undefined || value === null) return []
  return Array.isArray(value) ? value.flatMap(membersOf) : [value]
}
