import { createRequire } from 'node:module'
import type { JSONPathEnvironment, JSONPathQuery, JSONValue } from 'json-p3'
import { messageOf } from '../../base/errors.js'
import {
  ExactNumber,
  isJsonObject,
  type Json,
  type JsonObject,
  type Scalar,
  scalarsIn,
} from '../../base/json.js'

const MAX_CACHED_PATHS = 4096
/** Deeper than any parsed result. */
const MAX_DESCENT_DEPTH = 256

interface FieldPath {
  query: JSONPathQuery
  selectsKeys: boolean
  /** The member names that it spells out. */
  names: string[]
}

/** The part of a value that paths reached, as a tree. */
interface Selection {
  value?: true
  key?: true
  members?: Map<string | number, Selection>
}

let environment: JSONPathEnvironment | undefined
const compiled = new Map<string, FieldPath>()

/** Loaded on first use, since most commands read no field paths. */
function createEnvironment(): JSONPathEnvironment {
  const library = createRequire(import.meta.url)('json-p3') as typeof import('json-p3')
  const created = new library.JSONPathEnvironment({ maxRecursionDepth: MAX_DESCENT_DEPTH })
  // `match` and `search` would run a backtracking regular expression over a tool's output.
  created.functionRegister.delete('match')
  created.functionRegister.delete('search')
  return created
}

function compile(path: string): FieldPath {
  const known = compiled.get(path)
  if (known) return known
  environment ??= createEnvironment()
  const selectsKeys = path.endsWith('~')
  const query = environment.compile(selectsKeys ? path.slice(0, -1) : path)
  const selectors = query.segments.flatMap((segment) => segment.selectors)
  const names = selectors.flatMap((selector) => ('name' in selector ? [String(selector.name)] : []))
  if (compiled.size >= MAX_CACHED_PATHS) compiled.clear()
  const fieldPath = { query, selectsKeys, names }
  compiled.set(path, fieldPath)
  return fieldPath
}

/** Why a path is not RFC 9535 JSONPath, with an optional final `~` for keys. Undefined when it is. */
export function checkFieldPath(path: string): string | undefined {
  if (path === '$~') return 'the whole result has no key; "$.*~" selects the keys of its members'
  try {
    compile(path)
    return undefined
  } catch (error) {
    const message = messageOf(error)
    return /no such function '(?:match|search)'/.test(message)
      ? 'match() and search() are not supported in field paths; compare with == instead'
      : message
  }
}

/** The nodes that a path selects. */
export function nodesAt(value: Json, path: string): Json[] {
  return Array.from(compile(path).query.lazyQuery(value as JSONValue), (node) => node.value as Json)
}

function select(value: Json, paths: readonly FieldPath[]): Selection {
  const root: Selection = {}
  for (const { query, selectsKeys } of paths) {
    for (const { location } of query.lazyQuery(value as JSONValue)) {
      let selection = root
      for (const step of location) {
        selection.members ??= new Map()
        const member = selection.members.get(step) ?? {}
        selection.members.set(step, member)
        selection = member
      }
      selection[selectsKeys ? 'key' : 'value'] = true
    }
  }
  return root
}

/**
 * The scalars at or under the nodes that the paths select, and whether the value holds nothing else:
 * no other leaf with something in it, and no other key that the paths do not spell out.
 */
export function selectFields(value: Json, paths: readonly string[]): { values: Scalar[]; complete: boolean } {
  const fieldPaths = paths.map(compile)
  const names = new Set(fieldPaths.flatMap((path) => path.names))
  const values: Scalar[] = []
  let complete = true

  function visit(node: Json, selection: Selection | undefined, isInside: boolean): void {
    const isSelected = isInside || selection?.value === true
    if (isSelected && !selection?.members) scalarsIn(node, values)
    else if (node === null || typeof node !== 'object' || node instanceof ExactNumber) {
      if (isSelected) scalarsIn(node, values)
      else if (node !== null && node !== '') complete = false
    } else if (isJsonObject(node)) visitMembers(node, selection, isSelected)
    else for (const [index, item] of node.entries()) visit(item, selection?.members?.get(index), isSelected)
  }

  function visitMembers(node: JsonObject, selection: Selection | undefined, isInside: boolean): void {
    for (const [key, member] of Object.entries(node)) {
      const reached = selection?.members?.get(key)
      if (reached?.key) values.push(key)
      else if (!isInside && !names.has(key)) complete = false
      if (reached || isInside || complete) visit(member, reached, isInside)
    }
  }

  visit(value, select(value, fieldPaths), false)
  return { values, complete }
}
