/** What a name in a statement refers to. */
import type { CommonTableExpr } from 'libpg-query'
import { ALL, foldName } from './database.js'
import { cellValue, hasPlaces, madeFrom, NOTHING, type Output, unplaced, type Value } from './model.js'

/** An item of a FROM clause. */
export interface Relation {
  name?: string
  outputs: readonly Output[]
  isFunction?: true
}

export interface NamedQuery {
  definition: CommonTableExpr
  scope: Scope
  /** What it returns, if it is a write and has been analysed. */
  written?: Output[]
  state: 'unread' | 'reading' | 'read'
}

export interface Scope {
  parent?: Scope
  relations: Relation[]
  queries?: ReadonlyMap<string, NamedQuery>
  /** The names that USING made one column of two. `ALL` after a NATURAL JOIN. */
  merged: Map<string, { relations: readonly Relation[]; value?: Value }>
  hasWindow?: true
}

export const scopeUnder = (parent: Scope | undefined, relations: Relation[] = []): Scope => ({
  parent,
  relations,
  merged: new Map(),
})

export function* levelsOf(scope: Scope | undefined): Generator<Scope> {
  for (let level = scope; level; level = level.parent) yield level
}

interface Candidate {
  value: Value
  /** Whether the relation surely has the column. */
  isSure: boolean
}

function candidatesIn({ outputs }: Relation, name: string): Candidate[] {
  const found: Candidate[] = []
  for (const output of outputs) {
    if ('all' in output) {
      const { all: source, namesRow } = output
      const isSure = source.isDeclared && source.table?.known.has(name) === true
      found.push({ value: cellValue(source, foldName(name), namesRow), isSure })
    } else if (output.name === name) found.push({ value: output.value, isSure: true })
    else if (output.name === undefined) found.push({ value: madeFrom([output.value]), isSure: false })
  }
  // SQLite settles a repeated name in a sub-select by its place, where the others refuse it.
  return found.length > 1 ? found.map(({ value }) => ({ value, isSure: false })) : found
}

/** The stored column that a merged one is, where its join is all that the scope holds. */
export function mergedValue({ merged, relations }: Scope, name: string): Value | undefined {
  const join = merged.has(ALL) ? undefined : merged.get(name)
  const isWhole =
    join?.relations.length === relations.length && relations.every((each) => join.relations.includes(each))
  return isWhole ? join.value : undefined
}

/** Reads a column. Unless one relation must be meant, it reads the name in each that could be. */
export function readColumn(scope: Scope, name: string, qualifier?: string): Candidate | undefined {
  const joined = qualifier === undefined && mergedValue(scope, name)
  if (joined) return { value: joined, isSure: true }
  const all: Candidate[] = []
  let isMerged = false
  for (const { relations, merged } of levelsOf(scope)) {
    const here = relations
      .filter((relation) => qualifier === undefined || relation.name === qualifier)
      .flatMap((relation) => candidatesIn(relation, name))
    isMerged ||= qualifier === undefined && (merged.has(name) || merged.has(ALL))
    const sure = here.filter(({ isSure }) => isSure)
    // Were the column in a neighbour too, the database would refuse the name as ambiguous.
    const isSettled = all.length === 0 && sure.length === 1 && !isMerged
    all.push(...(isSettled ? sure : here))
    if (isSettled) break
  }
  for (const { value } of all) for (const { source, column } of value.stored ?? []) source.columns.add(column)
  if (all.length <= 1) return all[0] && isMerged ? { value: madeFrom([all[0].value]), isSure: false } : all[0]
  return { value: madeFrom(all.map(({ value }) => value)), isSure: false }
}

export const relationsNamed = (scope: Scope, name: string) =>
  [...levelsOf(scope)].flatMap(({ relations }) => relations.filter((relation) => relation.name === name))

export function valueIn(output: Output): Value {
  return 'all' in output ? { from: [{ source: output.all, column: ALL }] } : output.value
}

/** Reads every column. Unless `keepsNames`, the result will not show what a source's columns are called. */
export function readAll(outputs: readonly Output[], keepsNames: boolean): Value {
  for (const output of outputs) {
    if (!('all' in output)) continue
    output.all.columns.add(ALL)
    if (!keepsNames) output.all.hidesNames = true
  }
  return madeFrom(outputs.map(valueIn))
}

/** The output, no longer telling whose row it stands in. */
export function detached(output: Output): Output {
  if ('all' in output) return { all: output.all, namesRow: false }
  return { ...output, value: { ...output.value, equals: undefined, namesRow: false } }
}

/** The outputs under a list of column aliases. Past a `*`, no place can be matched with its name. */
export function renamed(outputs: readonly Output[], names: readonly string[]): readonly Output[] {
  if (names.length === 0) return outputs
  if (hasPlaces(outputs)) {
    const count = Math.max(outputs.length, names.length)
    return Array.from({ length: count }, (_, at) => ({
      name: names[at] ?? outputs[at]?.name,
      value: outputs[at]?.value ?? NOTHING,
    }))
  }
  const value = readAll(outputs, false)
  return [...names.map((name) => ({ name, value })), unplaced(value)]
}
