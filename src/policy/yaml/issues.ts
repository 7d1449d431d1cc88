import type { core } from 'zod'
import { suggest } from '../../base/suggest.js'

/** One way in which a document departs from its schema. */
export interface Departure {
  path: PropertyKey[]
  message: string
  help?: string
  /** Whether the fault is in the last key of the path, not in its value. */
  key?: boolean
  /** Whether that key is one that the schema has no use for. */
  isUnknown?: boolean
}

type Issue = core.$ZodIssue

const TYPE_NAMES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  tuple: 'a list',
  object: 'a map',
  record: 'a map',
}

/** Words an issue while its schema is still at hand. A message that the schema gives comes first. */
export const wordIssue: core.$ZodErrorMap = (issue) => {
  if (issue.code !== 'unrecognized_keys') return undefined
  const definition = (issue.inst as core.$ZodObject | undefined)?._zod.def
  return Object.keys(definition?.shape ?? {}).join('\n') || undefined
}

export function departuresOf(issues: readonly Issue[], base: PropertyKey[] = []): Departure[] {
  return issues.flatMap((issue): Departure[] => {
    const path = [...base, ...issue.path]
    if (issue.code === 'unrecognized_keys') {
      const known = issue.message.split('\n')
      return issue.keys.map((key) => {
        return {
          path: [...path, key],
          key: true,
          isUnknown: true,
          message: `Unknown key "${key}"`,
          help: suggest(key, known),
        }
      })
    }
    if (issue.code === 'invalid_key') {
      return [
        {
          path,
          key: true,
          message: `"${String(path.at(-1))}" cannot be used as a name`,
          help: issue.issues[0]?.message,
        },
      ]
    }
    const name = nameOf(path)
    if (issue.input === undefined && issue.code !== 'custom') return [{ path, message: `${name} is missing` }]
    if (issue.code === 'invalid_union' && issue.errors.length > 0)
      return nearestBranch(issue.errors, issue.input, path)
    if (issue.code === 'invalid_type') return [wrongType(path, [issue], issue.input)]
    if (issue.code === 'invalid_value') {
      const written = typeof issue.input === 'object' ? kindOf(issue.input) : `"${issue.input}"`
      return [
        {
          path,
          message: `${name} cannot be ${written}`,
          help: suggest(String(issue.input), issue.values.map(String)),
        },
      ]
    }
    return [{ path, message: `${name}: ${issue.message}` }]
  })
}

/** The complaints of the alternative that the writer most likely meant. */
function nearestBranch(branches: Issue[][], input: unknown, path: PropertyKey[]): Departure[] {
  const plausible = branches.filter((issues) => !issues.some(isOfAnotherType))
  const [nearest] = plausible.map((issues) => departuresOf(issues, path)).sort((a, b) => a.length - b.length)
  return nearest ?? [wrongType(path, branches.flat(), input)]
}

function isOfAnotherType(issue: Issue): boolean {
  if (issue.path.length > 0) return false
  if (issue.code === 'invalid_union') return issue.errors.every((issues) => issues.some(isOfAnotherType))
  return issue.code === 'invalid_type' || (issue.code === 'invalid_value' && typeof issue.input === 'object')
}

function expectedBy(issue: Issue): string[] {
  if (issue.code === 'invalid_union') return issue.errors.flat().flatMap(expectedBy)
  if (issue.code === 'invalid_value') return issue.values.map((value) => `"${String(value)}"`)
  return issue.code === 'invalid_type' ? [TYPE_NAMES[issue.expected] ?? issue.expected] : []
}

function wrongType(path: PropertyKey[], issues: Issue[], input: unknown): Departure {
  const expected = [...new Set(issues.flatMap(expectedBy))]
  const wantsQuotes = expected.includes('text') && typeof input !== 'object'
  const message = `${nameOf(path)} must be ${expected.join(' or ')}, but is ${kindOf(input)}`
  return { path, message, ...(wantsQuotes && { help: 'Put it in quotes.' }) }
}

function kindOf(value: unknown): string {
  if (value === null) return 'empty'
  if (typeof value === 'boolean') return String(value)
  return TYPE_NAMES[Array.isArray(value) ? 'array' : typeof value] ?? typeof value
}

function nameOf(path: PropertyKey[]): string {
  const key = path.findLast((part) => typeof part === 'string')
  if (key === undefined) return 'The file'
  return typeof path.at(-1) === 'number' ? `An item of "${key}"` : `"${key}"`
}
