import { isJsonObject, type Json, type JsonObject } from '../base/json.js'
import { membersOf } from './cel-values.js'
import type { Terms } from './contract.js'

/** `$.message.to` names the member `to` of the argument `message`. Lists on the way are passed through. */
const NESTED = /^\$(?:\.[\p{L}\p{N}_$@-]+){2,}$/u

/** The names along the path of a nested argument. Undefined for any other text. */
export function stepsOfNested(text: string): string[] | undefined {
  return NESTED.test(text) ? text.split('.').slice(1) : undefined
}

/** The values at the end of the steps, in arguments as CEL sees them. */
export function valuesAt(args: unknown, steps: readonly string[]): unknown[] {
  const memberOf = (holder: unknown, name: string) => {
    if (holder instanceof Map) return holder.get(name)
    return isJsonObject(holder) && Object.hasOwn(holder, name) ? holder[name] : undefined
  }
  return steps.reduce((found, name) => found.flatMap((each) => membersOf(memberOf(each, name))), [args])
}

/**
 * The arguments under the names by which the terms know them. An argument with a member that the terms name is
 * taken apart, so that a member which they forgot is as unmentioned as a forgotten argument.
 */
export function argumentsByName(
  args: JsonObject,
  { target = [], content, inert, steers }: Terms,
): JsonObject {
  const isNested = (name: string) => name.startsWith('$.')
  const lists = [content, inert, steers]
  if (!target.some(({ selector }) => isNested(selector.text)) && !lists.some((list) => list?.some(isNested)))
    return args
  const paths = [...target.map(({ selector }) => selector.text), ...lists.flatMap((list) => list ?? [])]
  const isOpened = (path: string) => paths.some((each) => each.startsWith(`${path}.`))
  // A key with a dot in it must not pass for a path.
  const step = (key: string) => (key.includes('.') ? JSON.stringify(key) : key)
  const found = new Map<string, Json>()
  const add = (path: string, value: Json): void => {
    if (Array.isArray(value)) for (const item of value) add(path, item)
    else if (isJsonObject(value) && isOpened(path))
      for (const [key, member] of Object.entries(value)) add(`${path}.${step(key)}`, member)
    else if (value === null || value === '') return
    else if (found.has(path)) (found.get(path) as Json[]).push(value)
    else found.set(path, [value])
  }
  for (const [name, value] of Object.entries(args)) {
    if (isOpened(`$.${step(name)}`)) add(`$.${name}`, value)
    else found.set(isNested(name) ? step(name) : name, value)
  }
  return Object.fromEntries(found)
}
