/** A JSON number that a double would round, kept as it was written. */
export class ExactNumber {
  constructor(readonly text: string) {}

  toString(): string {
    return this.text
  }
}

export type Json = null | boolean | number | string | ExactNumber | Json[] | JsonObject
export type JsonObject = { [key: string]: Json }

export function isJsonObject(value: unknown): value is JsonObject {
  return (
    typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber)
  )
}

const NEEDS_NO_ESCAPE = /^[ !#-[\]-~]*$/

const quoted = (text: string) =>
  text.length < 200 && NEEDS_NO_ESCAPE.test(text) ? `"${text}"` : JSON.stringify(text)

function write(value: unknown, sortKeys: boolean): string {
  if (typeof value === 'string') return quoted(value)
  if (Number.isFinite(value)) return String(value)
  if (typeof value !== 'object' || value === null) return JSON.stringify(value) ?? 'null'
  if (value instanceof ExactNumber) return value.text
  if (Array.isArray(value)) return `[${value.map((item) => write(item, sortKeys)).join(',')}]`
  const keys = Object.keys(value)
  if (sortKeys) keys.sort()
  let members = ''
  for (const key of keys) {
    const member = (value as Record<string, unknown>)[key]
    if (member !== undefined) members += `${members && ','}${quoted(key)}:${write(member, sortKeys)}`
  }
  return `{${members}}`
}

/** `JSON.stringify`, with exact numbers written as they came. */
export function writeJson(value: unknown): string {
  return holdsExactNumber(value) ? write(value, false) : (JSON.stringify(value) ?? 'null')
}

/** RFC 8785 text. Exact numbers, which that form cannot carry, keep their digits. */
export function canonicalJson(value: unknown): string {
  return write(value, true)
}

/** The value with each exact number replaced, or the same object when it holds none. */
export function replaceExactNumbers(value: Json, replace: (exact: ExactNumber) => unknown): unknown {
  if (!holdsExactNumber(value)) return value
  if (value instanceof ExactNumber) return replace(value)
  if (Array.isArray(value)) return value.map((item) => replaceExactNumbers(item, replace))
  const members = Object.entries(value as JsonObject)
  return Object.fromEntries(members.map(([key, member]) => [key, replaceExactNumbers(member, replace)]))
}

function holdsExactNumber(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false
  if (value instanceof ExactNumber) return true
  if (Array.isArray(value)) return value.some(holdsExactNumber)
  for (const key in value) if (holdsExactNumber((value as JsonObject)[key])) return true
  return false
}

export type Scalar = boolean | number | string | ExactNumber

/** Every string, number and boolean in the value, in order. */
export function scalarsIn(value: Json | undefined, found: Scalar[] = []): Scalar[] {
  if (value === null || value === undefined) return found
  if (typeof value !== 'object' || value instanceof ExactNumber) found.push(value)
  else for (const member of Object.values(value)) scalarsIn(member, found)
  return found
}
