/** Objects are opaque and compared by identity. */
export type Value = string | number | boolean | object
export type Row = readonly Value[]

/** `string`, `number`, `bool`, `any`, or the host's name for a kind of object. */
export type ColumnType = string

/** Character offsets into a source file. Generated clauses have none. */
export interface Span {
  file: string
  start: number
  end: number
}

export interface Mistake {
  message: string
  help?: string
  span?: Span
}

/** The variable `_` stands for any value, and is a different variable each time. */
export type Term = { kind: 'variable'; name: string } | { kind: 'constant'; value: string | number | boolean }

/** Thrown by an expression that is sound, and lacks what it needs to give a value. */
export class Undecided extends Error {}

/** A computation in the host's own language, written between braces. */
export interface Expression {
  text: string
  /** The variables that it reads. */
  inputs: readonly string[]
  /** Given its inputs' types: the type of its value (of each member, for a list), and whether that can change. */
  check(types: readonly ColumnType[]): { type: ColumnType; volatile: boolean; mistakes: Mistake[] }
  /** `inputs` is only valid during the call. */
  evaluate(inputs: readonly Value[]): unknown
}

export interface Atom {
  relation: string
  terms: readonly Term[]
}

export type Literal = { span?: Span } & (
  | ({ kind: 'atom' } & Atom)
  /** `not r(X, _)` */
  | ({ kind: 'not' } & Atom)
  /** `latest r(X, K)`: of the rows that agree with the other columns, only the one stored last. */
  | ({ kind: 'latest' } & Atom)
  | { kind: 'compare'; operator: '=' | '!=' | '<' | '<=' | '>' | '>='; left: Term; right: Term }
  /** `{ condition }` */
  | { kind: 'test'; expression: Expression }
  /** `X = { value }`, or with `each`, `X in { list }`. */
  | { kind: 'bind'; variable: string; each: boolean; expression: Expression }
  /** `X within 30d` */
  | { kind: 'within'; variable: string; ms: number }
  /** `T = sum(A : body)` or `N = count(body)`, over the distinct bindings of the body's own variables. */
  | { kind: 'aggregate'; variable: string; fold: 'count' | 'sum' | 'min' | 'max'; of?: Term; body: Literal[] }
)

export interface Clause {
  head: Atom
  body: Literal[]
  span?: Span
}

/** A relation whose rows the host inserts. Rows are never removed. */
export interface BaseRelation {
  name: string
  columns: readonly ColumnType[]
}

/** A relation that the host answers on demand. */
export interface ComputedRelation<Host> extends BaseRelation {
  /** The columns that must be known before it can be asked. */
  inputs: readonly number[]
  /** Whether an answer can change as rows arrive or time passes. */
  volatile: boolean
  /** Candidate rows; the evaluator still compares them with the columns that it knows. */
  rows(known: readonly (Value | undefined)[], host: Host): Iterable<Row>
}

/** What `within` needs from the host. `now` never goes back from one insert to the next. */
export interface Clock {
  /** Told before the rows of a base or stored relation are read. */
  onRead?(relation: string): void
  now: number
  timeOf(value: Value): number
}
