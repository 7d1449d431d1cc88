import { decimal, parseDecimal } from '../base/decimal.js'
import { ExactNumber, type Json, type JsonObject } from '../base/json.js'
import type { ArgumentLimit, Limits } from '../policy/policy.js'

/**
 * A folder that lies in another by its name may lead out of it, by a link or by "..", so a narrowed limit
 * keeps each list of folders that it was narrowed from.
 */
type Limit = ArgumentLimit & { alsoUnder?: readonly (readonly string[])[] }

const own = <Value>(record: Readonly<Record<string, Value>> | undefined, key: string) =>
  record && Object.hasOwn(record, key) ? record[key] : undefined

const isUnder = (path: string, folder: string) =>
  path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`)

function merge<Value>(
  first: Readonly<Record<string, Value>>,
  second: Readonly<Record<string, Value>>,
  both: (first: Value, second: Value) => Value,
): Record<string, Value> {
  return Object.fromEntries(
    Object.entries({ ...first, ...second }).map(([key, value]) => {
      const [a, b] = [own(first, key), own(second, key)]
      return [key, a !== undefined && b !== undefined ? both(a, b) : value]
    }),
  )
}

function intersect(first: Limit, second: Limit): Limit {
  const either = <Part>(a: Part | undefined, b: Part | undefined, both: (a: Part, b: Part) => Part) =>
    a !== undefined && b !== undefined ? both(a, b) : (a ?? b)
  const inside = (inner: readonly string[], outer: readonly string[]) =>
    inner.filter((path) => outer.some((folder) => isUnder(path, folder)))
  const under = either(first.under, second.under, (a, b) => [...new Set([...inside(a, b), ...inside(b, a)])])
  const outer = [first, second]
    .flatMap(folderListsOf)
    .filter((folders) => !under?.every((folder) => folders.includes(folder)))
  const alsoUnder = [...new Map(outer.map((folders) => [JSON.stringify(folders), folders])).values()]
  return {
    values: either(first.values, second.values, (a, b) => a.filter((value) => b.includes(value))),
    max: either(first.max, second.max, (a, b) => (decimal(a) <= decimal(b) ? a : b)),
    under,
    alsoUnder: alsoUnder.length > 0 ? alsoUnder : undefined,
  }
}

const folderListsOf = ({ under, alsoUnder = [] }: Limit) => (under ? [under, ...alsoUnder] : [])

/** Allows just what both allow. */
export function intersectLimits(first: Limits, second: Limits): Limits {
  return merge(first, second, (a, b) => merge(a, b, intersect))
}

/** Names an argument for which `wanted` states something that `given` does not allow. */
export function widening(wanted: Limits, given: Limits): string | undefined {
  for (const [tool, limits] of Object.entries(wanted)) {
    for (const [argument, { values, max, under }] of Object.entries(limits)) {
      const bound = own(own(given, tool), argument)
      const wider =
        values?.some((value) => bound?.values?.includes(value) === false) ||
        (max !== undefined && bound?.max !== undefined && decimal(max) > decimal(bound.max)) ||
        under?.some((path) => bound?.under?.every((folder) => !isUnder(path, folder)))
      if (wider) return `"${argument}" of ${tool}`
    }
  }
  return undefined
}

/** Says which limit the arguments break. `realPath` follows links, so that none leads out of a folder. */
export function brokenLimit(
  limits: Limits[string] | undefined,
  args: JsonObject,
  realPath: (text: string) => string,
): string | undefined {
  for (const [argument, limit] of Object.entries(limits ?? {})) {
    const given = own(args, argument)
    // Left out, it would take the upstream's default, which nobody has checked.
    if (given === undefined) return `"${argument}" must be given`
    for (const member of Array.isArray(given) ? given : [given]) {
      const problem = problemWith(member, limit, realPath)
      if (problem) return `"${argument}" must be ${problem}`
    }
  }
  return undefined
}

function problemWith(given: Json, limit: Limit, realPath: (text: string) => string) {
  const { values, max } = limit
  if (values && !values.some((value) => value === given)) return `one of ${JSON.stringify(values)}`
  if (max !== undefined) {
    const isNumeric = typeof given === 'number' || typeof given === 'string' || given instanceof ExactNumber
    const amount = isNumeric ? parseDecimal(String(given)) : undefined
    if (amount === undefined || amount > decimal(max)) return `a number no greater than ${max}`
  }
  const holdsIt = (folder: string) => typeof given === 'string' && isUnder(realPath(given), realPath(folder))
  const missed = folderListsOf(limit).find((folders) => !folders.some(holdsIt))
  return missed && `a path under ${missed.join(' or ')}`
}
