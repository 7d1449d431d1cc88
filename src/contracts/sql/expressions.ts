import type { A_Const, A_Expr, ColumnRef, FuncCall, Node, SelectStmt, SubLink, TypeCast } from 'libpg-query'
import type { Database } from './database.js'
import { AGGREGATES, isBuiltIn, KEEP_NAMES, OF_WHOLE_ROW, QUIET, tellsTime } from './functions.js'
import { type Analysis, type Literal, madeFrom, NOTHING, type Output, type Value } from './model.js'
import { Unreadable } from './parser.js'
import { type Relation, readAll, readColumn, relationsNamed, type Scope } from './scope.js'

/** Far below where any stack ends, so that every machine gives up at the same place. */
const MAX_DEPTH = 300
const MAX_STEPS = 500_000
/** Casts that keep a literal's value, unless they give a length. */
const KEEPING_TYPES = /^(?:int[248]|numeric|text|varchar|uuid|date|timestamp(?:tz)?|interval|jsonb?|bool)$/
const TIME_TYPES = /^(?:date|time|timestamp|interval)$/
/** Operators that do not fail on any value. */
const QUIET_OPERATORS = /^(?:[<>]=?|<>|=|!?~~\*?|\|\||(?:not )?between)$/i
const FUNCTION_COLUMNS = /^(?:key|value|ordinality)$/

export const namesIn = (nodes: readonly Node[] | undefined): string[] =>
  (nodes ?? []).flatMap((node) => ('String' in node ? (node.String.sval ?? '') : []))

export const itemsOf = (node: Node | undefined): Node[] => (node && 'List' in node && node.List.items) || []

export const isStar = ({ fields = [] }: ColumnRef) => fields.some((field) => 'A_Star' in field)

/** Whether an item of a list stands for all the columns of a row, as `t.*` and `(x).*` do. */
export const spreads = (node: Node | undefined): boolean =>
  node !== undefined &&
  (('ColumnRef' in node && isStar(node.ColumnRef)) ||
    ('A_Indirection' in node && isStar({ fields: node.A_Indirection.indirection })))

function literalOf({ isnull, boolval, ival, fval, sval }: A_Const): Literal | undefined {
  if (isnull) return null
  if (boolval) return boolval.boolval ?? false
  if (ival) return String(ival.ival ?? 0)
  return fval?.fval ?? (sval && (sval.sval ?? ''))
}

/** Follows stored columns through expressions. A node that it does not know is made from all that is beneath it. */
export abstract class Expressions {
  readonly found: Analysis = {
    verbs: new Set(),
    does: new Set(),
    sources: [],
    writes: [],
    altered: [],
    results: [],
    concerns: new Set(),
  }
  /** How many calls so far may be aggregates, and how many may make rows. */
  protected aggregates = 0
  protected rowMakers = 0
  protected readonly isPostgres: boolean
  #depth = 0
  #steps = 0

  constructor(
    protected readonly database: Database,
    private readonly parameters: readonly (Literal | undefined)[],
  ) {
    this.isPostgres = database.dialect === 'postgresql'
  }

  protected abstract select(query: SelectStmt, parent: Scope | undefined, use?: 'result' | 'test'): Output[]

  protected spend(steps: number): void {
    this.#steps += steps
    if (this.#steps > MAX_STEPS) throw new Unreadable('it is too large')
  }

  protected nested<Result>(work: () => Result): Result {
    this.spend(1)
    if (++this.#depth > MAX_DEPTH) throw new Unreadable('it is nested too deeply')
    const result = work()
    this.#depth--
    return result
  }

  /** `isResult` says that the value is a column of what the agent gets. */
  protected value(tree: unknown, scope: Scope, isResult = false): Value {
    if (typeof tree !== 'object' || tree === null) return NOTHING
    return this.nested(() => {
      const value = this.#valueIn(tree as Node, scope, isResult)
      this.spend(value.from.length)
      return value
    })
  }

  #valueIn(node: Node, scope: Scope, isResult: boolean): Value {
    if ('A_Const' in node) return { from: [], literal: literalOf(node.A_Const) }
    if ('ColumnRef' in node) return this.#column(node.ColumnRef, scope, false)
    if ('A_Expr' in node) return this.#operation(node.A_Expr, scope)
    if ('FuncCall' in node) return this.#call(node.FuncCall, scope, isResult)
    if ('TypeCast' in node) return this.#cast(node.TypeCast, scope)
    if ('CoalesceExpr' in node)
      return madeFrom((node.CoalesceExpr.args ?? []).map((each) => this.value(each, scope, isResult)))
    if ('SubLink' in node) return this.#subSelect(node.SubLink, scope)
    if ('SelectStmt' in node) return readAll(this.select(node.SelectStmt, scope), false)
    if ('ParamRef' in node) return { from: [], literal: this.parameters[(node.ParamRef.number ?? 0) - 1] }
    if ('SetToDefault' in node || 'SQLValueFunction' in node) return { from: [], isAutomatic: true }
    // PostgreSQL takes `(x).f` for `f(x)`.
    if ('A_Indirection' in node) for (const name of namesIn(node.A_Indirection.indirection)) this.#field(name)
    if ('JsonArrayAgg' in node || 'JsonObjectAgg' in node) this.aggregates++
    if ('over' in node) scope.hasWindow = true
    const parts = Object.values(node).map((part) => this.value(part, scope))
    const kind = Object.keys(node)[0] ?? ''
    if (/^(?:Json|Xml|RangeTableFunc|A_Indirection)/.test(kind)) return this.#quoted(madeFrom(parts))
    return madeFrom(parts)
  }

  #quoted(value: Value): Value {
    for (const { source, column } of value.from) source.quoted.add(column)
    return value
  }

  #unknown(kind: string, name: string): void {
    this.found.concerns.add(`it calls the unknown ${kind} ${name}`)
    this.found.does.add('execute')
    this.found.reachesAnywhere = true
  }

  #field(name: string): void {
    if (!FUNCTION_COLUMNS.test(name) && !isBuiltIn(name) && !this.database.functions.has(name))
      this.#unknown('function or field', name)
  }

  #column(reference: ColumnRef, scope: Scope, keepsNames: boolean): Value {
    const names = namesIn(reference.fields)
    const wholeRow = (name: string | undefined, keeps: boolean) =>
      readAll(
        (name === undefined ? scope.relations : relationsNamed(scope, name)).flatMap(
          ({ outputs }) => outputs,
        ),
        keeps,
      )
    if (isStar(reference)) return wholeRow(names.at(-1), keepsNames)
    const [name = '', qualifier] = names.reverse()
    const found = readColumn(scope, name, qualifier)
    const relations = relationsNamed(scope, qualifier ?? name)
    this.spend(scope.relations.reduce((count, { outputs }) => count + outputs.length, 0) >> 2)
    if (found?.isSure) return found.value
    const mayCall = ({ isFunction, outputs }: Relation) =>
      isFunction && !outputs.some((output) => 'name' in output && output.name === name)
    if (qualifier !== undefined && relations.length === 0 && !this.isPostgres)
      throw new Unreadable('a column is named by a table that is not in reach')
    if (qualifier !== undefined && qualifier !== name && relations.some(mayCall)) this.#field(name)
    const mayBeRow = qualifier === undefined ? relations.length > 0 : OF_WHOLE_ROW.test(name)
    const hasRowValues = this.isPostgres || !this.database.dialect
    if (!mayBeRow || !hasRowValues) return found?.value ?? NOTHING
    return madeFrom([found?.value ?? NOTHING, wholeRow(qualifier ?? name, keepsNames)])
  }

  #operation({ name, lexpr, rexpr }: A_Expr, scope: Scope): Value {
    const operator = namesIn(name).join('.')
    if (/\.(?<!^pg_catalog\.)/.test(operator)) this.#unknown('operator', operator)
    const sides = [this.value(lexpr, scope), this.value(rexpr, scope)]
    const value = madeFrom(sides)
    if (!QUIET_OPERATORS.test(operator)) return this.#quoted(value)
    return operator === '||' ? { ...value, parts: sides.flatMap((side) => side.parts ?? side) } : value
  }

  #call({ funcname, args = [], ...clauses }: FuncCall, scope: Scope, isResult: boolean): Value {
    const name = namesIn(funcname)
      .join('.')
      .replace(/^pg_catalog\./, '')
    const isKnown = isBuiltIn(name)
    if (!isKnown && !this.database.functions.has(name.toLowerCase())) this.#unknown('function', name)
    if (!isKnown || AGGREGATES.has(name)) this.aggregates++
    if (!isKnown || /^(?:generate_|unnest$|jsonb?_(?!build)|regexp_(?:matches|split))|_table$/.test(name))
      this.rowMakers++
    if (clauses.over) scope.hasWindow = true
    const keepsNames = isResult && KEEP_NAMES.has(name)
    const values = args.map((argument) =>
      keepsNames && 'ColumnRef' in argument
        ? this.#column(argument.ColumnRef, scope, true)
        : this.value(argument, scope),
    )
    const { agg_order, agg_filter, over } = clauses
    const value = madeFrom([...values, this.value([agg_order, agg_filter, over], scope)])
    const isNow =
      tellsTime(name) || (/^date(?:time)?$/.test(name) && values.every(({ literal }) => literal === 'now'))
    if (isNow && isKnown) return { ...value, isAutomatic: true }
    return QUIET.has(name) ? value : this.#quoted(value)
  }

  #cast({ arg, typeName, location = -1 }: TypeCast, scope: Scope): Value {
    const type = namesIn(typeName?.names).at(-1) ?? ''
    // `token 'x'` is a literal of the type `token` here, and the column `token` under an alias elsewhere.
    if (
      !this.isPostgres &&
      location < 0 &&
      (!TIME_TYPES.test(type) || (type !== 'interval' && typeName?.typmods))
    )
      throw new Unreadable('a name is followed by a string')
    const value = this.value(arg, scope)
    const keeps = KEEPING_TYPES.test(type) && !typeName?.typmods && !typeName?.arrayBounds
    if (keeps && (value.literal !== undefined || value.isAutomatic)) return value
    return type === 'text' ? madeFrom([value]) : this.#quoted(madeFrom([value]))
  }

  #subSelect({ subLinkType, subselect, testexpr }: SubLink, scope: Scope): Value {
    const tested = this.value(testexpr, scope)
    const outputs = this.rowsOf(subselect, scope, subLinkType === 'EXISTS_SUBLINK' ? 'test' : undefined)
    const value = madeFrom([tested, readAll(outputs, false)])
    const [only] = outputs
    if (subLinkType !== 'EXPR_SUBLINK' || !only || !('value' in only)) return value
    return { ...value, stored: only.value.stored, equals: only.value.equals }
  }

  protected rowsOf(query: Node | undefined, scope: Scope | undefined, use?: 'test'): Output[] {
    if (!query || !('SelectStmt' in query)) throw new Unreadable('it does not parse')
    return this.select(query.SelectStmt, scope, use)
  }
}
