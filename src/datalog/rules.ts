import type { Clock, ColumnType, ComputedRelation, Expression, Literal, Span, Value } from './syntax.js'

/** A place in a rule's array of values: a variable, or a constant that is there from the start. */
export interface Slot {
  index: number
  /** As written. */
  name: string
  constant: Value | undefined
  type: ColumnType | undefined
}

/**
 * Where a relation's rows come from. `facts` are shared by all databases, `stored` rows are derived as
 * base rows arrive, `asked` ones top-down when needed, and `recomputed` ones bottom-up, once in a find.
 */
export type Mode = 'base' | 'computed' | 'facts' | 'stored' | 'asked' | 'recomputed'

export interface Relation {
  name: string
  columns: (ColumnType | undefined)[]
  mode: Mode
  computed?: ComputedRelation<Clock>
  isGoal: boolean
  rules: Rule[]
  reads: Set<Relation>
  /** The relations that it is recursive with, itself included. */
  cycle?: ReadonlySet<Relation>
}

type Of<Kind> = Extract<Literal, { kind: Kind }>

/** A literal with its names resolved. It can run once its `inputs` are bound, and then binds its `outputs`. */
export type Condition = { span: Span | undefined; inputs: Slot[]; outputs: Slot[] } & (
  | { kind: 'atom' | 'not' | 'latest'; relation: Relation; slots: Slot[] }
  | { kind: 'compare'; operator: Of<'compare'>['operator']; left: Slot; right: Slot }
  | { kind: 'test'; expression: Expression; result?: ExpressionResult }
  | { kind: 'bind'; target: Slot; each: boolean; expression: Expression; result?: ExpressionResult }
  | { kind: 'within'; subject: Slot; ms: number }
  | {
      kind: 'aggregate'
      target: Slot
      fold: Of<'aggregate'>['fold']
      of: Slot | undefined
      body: Condition[]
    }
)

export type ExpressionResult = ReturnType<Expression['check']>
export type AtomCondition = Extract<Condition, { relation: Relation }>

export interface Rule {
  relation: Relation
  head: Slot[]
  body: Condition[]
  slots: Slot[]
  span: Span | undefined
}

export function isStored({ mode }: Relation): boolean {
  return mode === 'base' || mode === 'facts' || mode === 'stored'
}

export function isBound(slot: Slot, bound: { has(slot: Slot): boolean }): boolean {
  return slot.constant !== undefined || bound.has(slot)
}

export function isWildcard(slot: Slot): boolean {
  return slot.name === '_'
}

/** The conditions of a body and of the aggregates in it. */
export function allConditions(body: readonly Condition[]): Condition[] {
  return body.flatMap((each) => (each.kind === 'aggregate' ? [each, ...allConditions(each.body)] : [each]))
}

export function atomsOf(body: readonly Condition[]): AtomCondition[] {
  return body.filter((condition): condition is AtomCondition => condition.kind === 'atom')
}

/** A binding pattern has a bit set for each column that is known. */
export function patternOf(slots: readonly Slot[], bound: { has(slot: Slot): boolean }): number {
  return slots.reduce(
    (pattern, slot, column) => (isBound(slot, bound) ? pattern | (1 << column) : pattern),
    0,
  )
}

export function inPattern(pattern: number, column: number): boolean {
  return (pattern & (1 << column)) !== 0
}

export function fullPattern(relation: Relation): number {
  return (1 << relation.columns.length) - 1
}
