import type { Alias, JoinExpr, Node, RangeVar, ResTarget, SelectStmt, WithClause } from 'libpg-query'
import { ALL, foldName } from './database.js'
import { Expressions, isStar, itemsOf, namesIn, spreads } from './expressions.js'
import {
  type Cell,
  hasPlaces,
  madeFrom,
  NOTHING,
  type Output,
  type Source,
  unplaced,
  type Value,
} from './model.js'
import { Unreadable } from './parser.js'
import {
  detached,
  levelsOf,
  mergedValue,
  type NamedQuery,
  type Relation,
  readAll,
  readColumn,
  relationsNamed,
  renamed,
  type Scope,
  scopeUnder,
  valueIn,
} from './scope.js'

const MAX_PINNED_VALUES = 100
const DEFAULT_SCHEMAS = ['public', 'main']

/** The sources whose rows a condition leaves out, by their places in the list. */
type Span = readonly [first: number, end: number]

const within = ({ index }: Source, [first, end]: Span) => index >= first && index < end

/** The name that the database gives a column with no alias, where that is sure. */
function nameOf({ name, val }: ResTarget): string | undefined {
  if (name !== undefined) return name
  if (val && 'ColumnRef' in val) return namesIn(val.ColumnRef.fields).at(-1)
  return val && 'FuncCall' in val ? namesIn(val.FuncCall.funcname).at(-1) : undefined
}

const isWrite = ({ definition: { ctequery } }: NamedQuery) =>
  ctequery !== undefined && !('SelectStmt' in ctequery)

const isSameCell = (first: Cell | undefined, second: Cell | undefined) =>
  first !== undefined && first.source === second?.source && first.column === second.column

/** Follows stored columns through joins, sub-selects, set operations and named queries. */
export abstract class Queries extends Expressions {
  protected mixedCase: ReadonlySet<string> = new Set()
  private readonly namedQueries: NamedQuery[] = []

  /** Analyses a statement that writes rows, and gives what it returns. Undefined for any other. */
  protected abstract write(statement: Node, parent: Scope | undefined): Output[] | undefined

  protected select(query: SelectStmt, parent: Scope | undefined, use?: 'result' | 'test'): Output[] {
    return this.nested(() => {
      const scope = scopeUnder(this.withQueries(query.withClause, parent))
      const outputs = query.larg ? this.#combined(query, scope) : this.#plain(query, scope, use)
      const sortKeys = (query.sortClause ?? []).filter((key) => {
        const node = 'SortBy' in key ? key.SortBy.node : undefined
        const [name, more] = node && 'ColumnRef' in node ? namesIn(node.ColumnRef.fields) : []
        return !name || more || !outputs.some((output) => 'value' in output && output.name === name)
      })
      this.value([sortKeys, query.limitCount, query.limitOffset], scope)
      this.spend(outputs.length)
      return outputs
    })
  }

  #combined({ larg = {}, rarg = {} }: SelectStmt, scope: Scope): Output[] {
    const [left, right] = [this.select(larg, scope), this.select(rarg, scope)]
    const all = readAll([...left, ...right], false)
    const arePaired = hasPlaces([...left, ...right])
    return left.map((output, at) => {
      if ('all' in output) return unplaced(all)
      if (!arePaired) return unplaced(all, output.name)
      const sides = [output.value, valueIn(right[at] ?? { value: NOTHING })]
      const stored = sides.every((side) => side.stored)
        ? sides.flatMap((side) => side.stored ?? [])
        : undefined
      return { name: output.name, value: { ...madeFrom(sides), stored } }
    })
  }

  #plain(query: SelectStmt, scope: Scope, use?: 'result' | 'test'): Output[] {
    if (query.valuesLists) {
      const rows = this.valuesOf(query, scope)
      return (rows[0] ?? []).map((_, at) => ({ value: madeFrom(rows.map((row) => row[at] ?? NOTHING)) }))
    }
    const span = this.from(query.fromClause, scope)
    this.filter(query.whereClause, scope, span)
    const aggregatesBefore = this.aggregates
    const outputs = this.outputs(query.targetList, scope, use)
    const groups = (query.groupClause ?? []).map((key) => {
      const place = 'A_Const' in key ? outputs[(key.A_Const.ival?.ival ?? 0) - 1] : undefined
      return place && hasPlaces(outputs) ? valueIn(place) : this.value(key, scope)
    })
    this.value([query.havingClause, query.windowClause, query.distinctClause], scope)
    const mixesRows = scope.hasWindow || query.groupClause?.some((key) => 'GroupingSet' in key)
    // Only PostgreSQL insists that a column beside an aggregate is the same in the whole group.
    const isLoose = !this.isPostgres && (groups.length > 0 || this.aggregates > aggregatesBefore)
    return outputs.map((output) => {
      const cell = 'all' in output ? undefined : output.value.equals
      const source = 'all' in output ? output.all : cell?.source
      const isGrouped = !isLoose || groups.some(({ equals }) => isSameCell(equals, cell))
      return source && within(source, span) && isGrouped && !mixesRows ? output : detached(output)
    })
  }

  protected valuesOf({ valuesLists = [] }: SelectStmt, scope: Scope): Value[][] {
    if (valuesLists.some((row) => itemsOf(row).some(spreads))) throw new Unreadable('VALUES has a "*"')
    return valuesLists.map((row) => itemsOf(row).map((item) => this.value(item, scope)))
  }

  protected outputs(targets: readonly Node[] | undefined, scope: Scope, use?: 'result' | 'test'): Output[] {
    return (targets ?? []).flatMap((node): readonly Output[] => {
      const target = 'ResTarget' in node ? node.ResTarget : {}
      const { val } = target
      if (!this.database.dialect && use !== 'result') this.#ownName(target.name)
      if (val && 'A_Indirection' in val && spreads(val)) return [unplaced(this.value(val, scope))]
      if (!val || !('ColumnRef' in val) || !isStar(val.ColumnRef))
        return [{ name: nameOf(target), value: this.value(val, scope, use === 'result') }]
      if (use === 'test') return []
      const qualifier = namesIn(val.ColumnRef.fields).at(-1)
      const relations = qualifier === undefined ? scope.relations : relationsNamed(scope, qualifier)
      const outputs = relations.flatMap((relation) => relation.outputs)
      const value = readAll(outputs, true)
      if (qualifier !== undefined) return relations.length === 1 ? outputs : [...outputs, unplaced(value)]
      // A merged column has the value of either side.
      return [
        ...outputs,
        ...[...scope.merged.keys()].map((name) =>
          unplaced(mergedValue(scope, name) ?? value, name === ALL ? undefined : name),
        ),
      ]
    })
  }

  /** A scope in which the named queries can be used. Each use is analysed anew, so that it has sources of its own. */
  protected withQueries(clause: WithClause | undefined, parent: Scope | undefined): Scope | undefined {
    if (!clause) return parent
    const queries = new Map<string, NamedQuery>()
    const whole = { ...scopeUnder(parent), queries }
    const seeEachOther = clause.recursive || this.database.dialect === 'sqlite'
    const definitions = (clause.ctes ?? []).flatMap((node) =>
      'CommonTableExpr' in node ? node.CommonTableExpr : [],
    )
    let earlier = parent
    for (const definition of definitions) {
      const name = this.#ownName(definition.ctename)
      const query: NamedQuery = {
        definition,
        scope: seeEachOther ? whole : scopeUnder(earlier),
        state: 'unread',
      }
      if (queries.has(name)) throw new Unreadable('two queries have one name')
      queries.set(name, query)
      earlier = { ...scopeUnder(earlier), queries: new Map([[name, query]]) }
    }
    for (const query of queries.values()) if (isWrite(query)) this.#named(query)
    this.namedQueries.push(...queries.values())
    return whole
  }

  /** Reads the named queries that nothing has used, in case the database finds a use that was missed here. */
  protected readUnused(): void {
    for (const query of this.namedQueries) if (query.state === 'unread') this.#named(query)
    // SQLite needs no RECURSIVE, so to it a name that comes later in WITH is a query and not a table.
    const names = new Set(this.namedQueries.splice(0).map(({ definition }) => definition.ctename))
    if (!this.database.dialect && this.found.sources.some(({ name }) => names.has(name)))
      throw new Unreadable('a query is named like a table, and the policy states no dialect')
  }

  /** The exact name of an alias or a named query, which can hide a table. */
  #ownName(name = ''): string {
    if (this.mixedCase.has(foldName(name))) throw new Unreadable('it spells one name in two ways')
    return name
  }

  #named(query: NamedQuery): Output[] {
    const { definition, scope, written, state } = query
    if (state === 'reading' || written) this.rowMakers++
    if (state === 'reading') return [unplaced(NOTHING)]
    const isSelect = !isWrite(query)
    // A write happens once, however often its rows are used.
    if (written) return written.map(detached)
    query.state = 'reading'
    const outputs = isSelect
      ? this.rowsOf(definition.ctequery, scope)
      : (this.write(definition.ctequery as Node, scope) ?? [])
    query.state = 'read'
    const result = [...renamed(outputs, namesIn(definition.aliascolnames))]
    if (!isSelect) query.written = result
    return result
  }

  protected source({ schemaname, relname = '' }: RangeVar): Source {
    const name = foldName(relname)
    const schema = schemaname && foldName(schemaname)
    const table = this.database.tables.get(name)
    const isInSchema = table?.schema ? schema === table.schema : !schema || DEFAULT_SCHEMAS.includes(schema)
    const source: Source = {
      ...{
        index: this.found.sources.length,
        schema,
        name,
        table,
        isDeclared: table !== undefined && isInSchema,
      },
      ...{ columns: new Set(), quoted: new Set(), pins: [], joins: [] },
    }
    this.found.sources.push(source)
    return source
  }

  protected aliased(outputs: readonly Output[], alias: Alias | undefined, name?: string): Relation {
    const given = alias ? this.#ownName(alias.aliasname) : name
    return { name: given, outputs: renamed(outputs, namesIn(alias?.colnames)) }
  }

  /** Adds the items to the scope, and gives the span of their sources. */
  protected from(items: readonly Node[] | undefined, scope: Scope): Span {
    const first = this.found.sources.length
    const conditions: (() => void)[] = []
    for (const item of items ?? [])
      scope.relations.push(...this.#item(item, scope, scope.relations, conditions))
    const end = this.found.sources.length
    for (const apply of conditions) apply()
    return [first, end]
  }

  #item(item: Node, scope: Scope, before: Relation[], conditions: (() => void)[]): Relation[] {
    return this.nested(() => {
      const lateral = { ...scope, relations: [...before] }
      this.spend(before.length)
      if ('JoinExpr' in item) return this.#join(item.JoinExpr, scope, before, conditions)
      if ('RangeVar' in item) {
        const { schemaname, relname = '', alias } = item.RangeVar
        const query = schemaname
          ? undefined
          : [...levelsOf(scope)].find((level) => level.queries?.has(relname))
        const named = query?.queries?.get(relname)
        const outputs = named ? this.#named(named) : [{ all: this.source(item.RangeVar), namesRow: true }]
        return [this.aliased(outputs, alias, relname)]
      }
      if ('RangeSubselect' in item) {
        const { subquery, alias } = item.RangeSubselect
        return [
          this.aliased(this.rowsOf(subquery, item.RangeSubselect.lateral ? lateral : scope.parent), alias),
        ]
      }
      if ('RangeTableSample' in item && item.RangeTableSample.relation) {
        const { relation, args, repeatable } = item.RangeTableSample
        this.value([args, repeatable], lateral)
        return this.#item(relation, scope, before, conditions)
      }
      const [{ alias, coldeflist = [] }] = Object.values(item) as [{ alias?: Alias; coldeflist?: Node[] }]
      const value = this.value(item, lateral)
      const defined = coldeflist.flatMap((node) =>
        'ColumnDef' in node ? (node.ColumnDef.colname ?? '') : [],
      )
      const outputs = [...namesIn(alias?.colnames), ...defined, undefined].map((name) =>
        unplaced(value, name),
      )
      this.rowMakers++
      return [{ ...this.aliased([], alias), outputs, isFunction: true }]
    })
  }

  #join(join: JoinExpr, scope: Scope, before: Relation[], conditions: (() => void)[]): Relation[] {
    const { sources } = this.found
    const first = sources.length
    const left = this.#item(join.larg as Node, scope, before, conditions)
    const middle = sources.length
    const right = this.#item(join.rarg as Node, scope, [...before, ...left], conditions)
    // An outer join keeps every row of one side, whatever its condition says.
    const spans: Record<string, Span> = {
      JOIN_INNER: [first, sources.length],
      JOIN_LEFT: [middle, sources.length],
      JOIN_RIGHT: [first, middle],
    }
    const span = spans[join.jointype ?? ''] ?? [0, 0]
    const relations = [...left, ...right]
    const outputs = relations.flatMap((relation) => relation.outputs)
    const sides = [left, right].map((side) => ({ ...scope, parent: undefined, relations: side }))
    for (const name of namesIn(join.usingClause)) {
      const [one = NOTHING, other = NOTHING] = sides.map((side) => readColumn(side, name)?.value)
      this.#equate(one, other, span)
      const kept = join.jointype === 'JOIN_RIGHT' ? other : one
      scope.merged.set(name, { relations, value: join.jointype === 'JOIN_FULL' ? undefined : kept })
    }
    if (join.isNatural) {
      scope.merged.set(ALL, { relations })
      readAll(outputs, false)
    }
    // SQLite lets the condition use any table of the query, even one that comes later.
    const parent = this.isPostgres ? { ...scope, relations: [] } : scope
    const onward = () => scope.relations.filter((relation) => !relations.includes(relation))
    conditions.push(() => {
      const around = this.isPostgres ? parent : { ...parent, relations: onward() }
      this.filter(join.quals, { ...scopeUnder(around, relations), merged: scope.merged }, span)
    })
    if (join.alias) {
      const isMerged = scope.merged.size > 0
      return [
        this.aliased(isMerged ? [...outputs, unplaced(madeFrom(outputs.map(valueIn)))] : outputs, join.alias),
      ]
    }
    if (join.join_using_alias) throw new Unreadable('USING has an alias')
    return relations
  }

  /** Reads a condition, and notes which rows of the span's sources it can let through. */
  protected filter(condition: Node | undefined, scope: Scope, span: Span): void {
    // MySQL reads `||` as OR, which would undo a term beside it.
    const isPlain = this.database.dialect || !JSON.stringify(condition ?? '').includes('"||"')
    const pending = condition ? [condition] : []
    for (const node of pending) {
      if ('BoolExpr' in node && node.BoolExpr.boolop === 'AND_EXPR')
        pending.push(...(node.BoolExpr.args ?? []))
      else if (!isPlain || !this.#equality(node, scope, span)) this.value(node, scope)
    }
  }

  #equality(node: Node, scope: Scope, span: Span): boolean {
    if ('SubLink' in node) {
      const { subLinkType, operName, testexpr, subselect } = node.SubLink
      if (subLinkType !== 'ANY_SUBLINK' || (operName && namesIn(operName).join() !== '=')) return false
      const outputs = this.rowsOf(subselect, scope)
      readAll(outputs, false)
      const among = outputs.length === 1 && outputs[0] ? valueIn(outputs[0]) : NOTHING
      this.#narrow(this.value(testexpr, scope), [among], span)
      return true
    }
    if (!('A_Expr' in node) || namesIn(node.A_Expr.name).join() !== '=') return false
    const { kind, lexpr, rexpr } = node.A_Expr
    if (kind === 'AEXPR_OP') {
      this.#equate(this.value(lexpr, scope), this.value(rexpr, scope), span)
      return true
    }
    const array =
      kind === 'AEXPR_OP_ANY' && rexpr && 'A_ArrayExpr' in rexpr ? rexpr.A_ArrayExpr.elements : undefined
    const items = kind === 'AEXPR_IN' ? itemsOf(rexpr) : array
    if (!items) return false
    const among = items.map((item) => this.value(item, scope))
    this.#narrow(this.value(lexpr, scope), among, span)
    return true
  }

  #equate(one: Value, other: Value, span: Span): void {
    this.#narrow(one, [other], span)
    this.#narrow(other, [one], span)
  }

  #narrow({ equals, namesRow }: Value, among: readonly Value[], span: Span): void {
    if (equals && namesRow && within(equals.source, span)) this.restrict(equals, among)
  }

  /** Notes that the cell has one of these values in every row that takes part. */
  protected restrict({ source, column }: Cell, among: readonly Value[]): void {
    const values = among.flatMap(({ literal }) => (typeof literal === 'string' ? literal : []))
    const distinct = [...new Set(values)]
    const to = among.length === 1 ? among[0]?.equals : undefined
    // MySQL finds every text that does not start with a digit equal to zero.
    const matchesAny = !this.isPostgres && values.some((value) => Number(value) === 0)
    if (to) source.joins.push({ column, to })
    else if (values.length === among.length && distinct.length <= MAX_PINNED_VALUES && !matchesAny)
      source.pins.push({ column, values: distinct })
  }
}
