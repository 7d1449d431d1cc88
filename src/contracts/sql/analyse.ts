import type {
  InsertStmt,
  MergeStmt,
  Node,
  RangeVar,
  ReturningClause,
  SelectStmt,
  UpdateStmt,
} from 'libpg-query'
import { ALL, type Database, foldName, isCatalogue, isSecretColumn } from './database.js'
import { respell } from './dialects.js'
import { itemsOf, namesIn, spreads } from './expressions.js'
import {
  type Analysis,
  hasPlaces,
  type Literal,
  NOTHING,
  type Output,
  type Source,
  unplaced,
  type Write,
} from './model.js'
import { parseStatements, Unreadable } from './parser.js'
import { Queries } from './queries.js'
import { readAll, type Scope, scopeUnder, valueIn } from './scope.js'

const MAX_CHARS = 1_000_000
const HARMLESS_SETTINGS = /^(?:statement_timeout|lock_timeout|timezone|transaction)$/

/** By the type of a statement's node: its verb in SQL, Interlock's verb, and the concern. The first match applies. */
const ADMINISTRATION: readonly [RegExp, string, string, string][] = [
  [/^Truncate/, 'truncate', 'delete', 'it empties a table'],
  [/^Drop/, 'drop', 'delete', 'it drops part of the database'],
  [/Grant|Role|Policy|Owne[dr]|Privileges|UserMapping/, 'grant', 'grant', 'it changes who has access'],
  [
    /Function|Trig|^Rule|Subscription|Publication|Extension/,
    'create',
    'persist',
    'it sets up something that will run later',
  ],
  [
    /^(?:Do|Call|Execute|Prepare|Load|Fetch|Declare)/,
    'call',
    'execute',
    'it runs code that cannot be read here',
  ],
  [/^Copy/, 'copy', 'execute', 'it copies to or from a file or a program'],
  [/^(?:Variable|AlterSystem|Discard)/, 'set', 'write', 'it shows or changes a setting'],
  [/^(?:Create|View|Index|Define|CompositeType|Select)/, 'create', 'write', 'it changes the schema'],
  [/^(?:Alter|Rename|Comment)/, 'alter', 'write', 'it changes the schema'],
  [/^/, 'other', 'write', 'it is neither a query nor a write of rows'],
]
/** These can put data under a table's name. */
const FILLS = /^(?:AlterTable|CreateTableAs|View|Rename|Copy|Select|Refresh|CreateForeignTable)/

/** PostgreSQL takes INTO only in the first part of a query. */
function intoOf(query: SelectStmt) {
  let first = query
  while (first.larg) first = first.larg
  return first.intoClause
}

class Statements extends Queries {
  read(text: string): void {
    if (text.length > MAX_CHARS) throw new Unreadable('it is too large')
    const respelt = respell(text, this.database.dialect)
    this.mixedCase = respelt.mixedCase
    for (const statement of parseStatements(respelt.text)) {
      const outputs = this.#statement(statement)
      this.readUnused()
      if (outputs.length > 0) this.found.results.push(outputs)
    }
  }

  #statement(node: Node): Output[] {
    const written = this.write(node, undefined)
    if (written) return written
    if ('SelectStmt' in node && !intoOf(node.SelectStmt)) {
      this.found.verbs.add('select')
      return this.select(node.SelectStmt, undefined, 'result')
    }
    // EXPLAIN ANALYZE runs the statement, and a plan tells of the data.
    if ('ExplainStmt' in node)
      return [{ value: readAll(this.#statement(node.ExplainStmt.query as Node), true) }]
    if ('TransactionStmt' in node && !node.TransactionStmt.gid) return []
    if ('VariableSetStmt' in node && HARMLESS_SETTINGS.test(foldName(node.VariableSetStmt.name ?? '')))
      return []
    const shown = 'VariableShowStmt' in node && foldName(node.VariableShowStmt.name ?? '')
    if (shown && this.isPostgres && !/^all$|\.|conninfo|command/.test(shown) && !isSecretColumn(shown))
      return [{ value: NOTHING }]
    this.#administer(node)
    return [{ value: NOTHING }]
  }

  protected write(node: Node, parent: Scope | undefined): Output[] | undefined {
    if ('InsertStmt' in node) return this.#insert(node.InsertStmt, parent)
    if ('UpdateStmt' in node) return this.#change('update', node.UpdateStmt, parent)
    if ('MergeStmt' in node) return this.#merge(node.MergeStmt, parent)
    if (!('DeleteStmt' in node)) return undefined
    return this.#change('delete', { ...node.DeleteStmt, fromClause: node.DeleteStmt.usingClause }, parent)
  }

  #target(relation: RangeVar = {}, parent: Scope | undefined): [Source, Scope] {
    const source = this.source(relation)
    if (isCatalogue(source.schema, source.name)) this.found.concerns.add('it writes to a system table')
    const target = this.aliased([{ all: source, namesRow: true }], relation.alias, relation.relname)
    return [source, scopeUnder(parent, [target])]
  }

  #add(write: Write): void {
    this.found.verbs.add(write.verb)
    this.found.writes.push(write)
  }

  #returning({ exprs, options }: ReturningClause = {}, scope: Scope): Output[] {
    if (options) throw new Unreadable('RETURNING renames the row')
    const outputs = scope.relations[0]?.outputs ?? []
    const versions = ['old', 'new'].map((name) => ({ name, outputs }))
    const around = this.isPostgres && exprs ? scopeUnder(scope.parent, versions) : scope.parent
    const usesVersions = /"sval":"(?:old|new)"/.test(JSON.stringify(exprs ?? ''))
    return this.outputs(exprs, usesVersions ? { ...scope, parent: around } : scope, 'result')
  }

  #assignments(targets: readonly Node[] | undefined, scope: Scope): Write['cells'] {
    return (targets ?? []).flatMap((node) => {
      const { name = '', val, indirection } = 'ResTarget' in node ? node.ResTarget : {}
      const several = val && 'MultiAssignRef' in val ? val.MultiAssignRef : undefined
      const row = several?.source && 'RowExpr' in several.source ? several.source.RowExpr.args : undefined
      const isSpread = row?.length === several?.ncolumns && !row?.some(spreads)
      const value = this.value((isSpread && row?.[(several?.colno ?? 0) - 1]) || val, scope)
      if (!indirection) return { column: foldName(name), value }
      // `a.b` is a field of the column `a` in PostgreSQL, and the column `b` of the table `a` in MySQL.
      const last = namesIn(indirection).slice(-1).map(foldName)
      if (this.database.dialect === 'mysql') return last.map((column) => ({ column, value }))
      const part = { from: [...value.from, ...this.value(indirection, scope).from] }
      return [foldName(name), ...(this.isPostgres ? [] : last)].map((column) => ({ column, value: part }))
    })
  }

  #change(verb: 'update' | 'delete', statement: UpdateStmt, parent: Scope | undefined): Output[] {
    const [source, scope] = this.#target(statement.relation, this.withQueries(statement.withClause, parent))
    const [, end] = this.from(statement.fromClause, scope)
    // In MySQL's DELETE … USING, the target is whichever table has that alias.
    const [target, ...others] = scope.relations
    if (others.some(({ name = '' }) => foldName(name) === foldName(target?.name ?? '')))
      throw new Unreadable('another table goes by the name of its target')
    this.filter(statement.whereClause, scope, [source.index, end])
    this.#add({ verb, source, cells: this.#assignments(statement.targetList, scope), boundedBy: [source] })
    return this.#returning(statement.returningClause, scope)
  }

  #cells(targets: readonly Node[] | undefined, values: readonly Write['cells'][number]['value'][]) {
    const columns = (targets ?? []).map((node) =>
      foldName(('ResTarget' in node && node.ResTarget.name) || ALL),
    )
    return values.map((value, at) => ({ column: columns[at] ?? ALL, value }))
  }

  #insert(statement: InsertStmt, parent: Scope | undefined): Output[] {
    const { sources } = this.found
    const around = this.withQueries(statement.withClause, parent)
    const [first, rowMakers] = [sources.length, this.rowMakers]
    const { cols, selectStmt, onConflictClause: conflict } = statement
    const query = selectStmt && 'SelectStmt' in selectStmt ? selectStmt.SelectStmt : undefined
    const isList =
      !query ||
      (query.valuesLists && !query.withClause && !query.sortClause && !query.limitCount && !query.limitOffset)
    const outputs = isList ? [] : this.select(query, around)
    const mixed = readAll(outputs, false)
    const selected = hasPlaces(outputs) ? outputs.map(valueIn) : (cols ?? [ALL]).map(() => mixed)
    const rows = isList ? this.valuesOf(query ?? {}, scopeUnder(around)) : [selected]
    const boundedBy = isList ? [] : this.rowMakers > rowMakers ? undefined : sources.slice(first)
    const cells = rows.flatMap((row) => this.#cells(cols, row))

    const [source, scope] = this.#target(statement.relation, around)
    const byColumn = new Map<string, Write['cells'][number]['value'][]>()
    for (const { column, value } of cells) byColumn.get(column)?.push(value) ?? byColumn.set(column, [value])
    this.value(cols, scope)
    this.#add({ verb: 'insert', source, cells, boundedBy, isList: Boolean(isList) })
    // A new row can take any key, so only its other columns say whose it is.
    for (const [column, values] of byColumn)
      if (column !== source.table?.key && column !== ALL) this.restrict({ source, column }, values)
    if (!conflict) return this.#returning(statement.returningClause, scope)

    const [existing, seen] = this.#target(statement.relation, around)
    const keys = (conflict.infer?.indexElems ?? []).map((node) => ('IndexElem' in node ? node.IndexElem : {}))
    this.value([keys.map(({ expr }) => expr), conflict.infer?.whereClause], seen)
    for (const column of keys.flatMap(({ name }) => (name ? foldName(name) : []))) {
      existing.columns.add(column)
      this.restrict({ source: existing, column }, byColumn.get(column) ?? [NOTHING])
    }
    if (conflict.action !== 'ONCONFLICT_UPDATE') return this.#returning(statement.returningClause, scope)
    const excluded = [...byColumn].map(([name, values]) => ({
      name,
      value: values.length === 1 && values[0] ? values[0] : { from: values.flatMap(({ from }) => from) },
    }))
    const both = scopeUnder(scopeUnder(around, [{ name: 'excluded', outputs: excluded }]), seen.relations)
    this.value(conflict.whereClause, both)
    this.#add({
      verb: 'update',
      source: existing,
      cells: this.#assignments(conflict.targetList, both),
      boundedBy,
    })
    // Each returned row is a new one or an old one, so none of its columns says whose it is.
    const returned = [scope, seen].flatMap((each) => this.#returning(statement.returningClause, each))
    return returned.length > 0 ? [...returned, unplaced(readAll(returned, true))] : []
  }

  #merge(statement: MergeStmt, parent: Scope | undefined): Output[] {
    const [source, scope] = this.#target(statement.relation, this.withQueries(statement.withClause, parent))
    this.from([statement.sourceRelation as Node], scope)
    this.value(statement.joinCondition, scope)
    const verbs = { CMD_INSERT: 'insert', CMD_UPDATE: 'update', CMD_DELETE: 'delete' } as const
    for (const node of statement.mergeWhenClauses ?? []) {
      const {
        commandType,
        condition,
        targetList,
        values = [],
      } = 'MergeWhenClause' in node ? node.MergeWhenClause : {}
      this.value(condition, scope)
      const verb = verbs[commandType as keyof typeof verbs]
      // A new row's values cannot see the target, so a name that it has may still be the source's.
      const offered = scopeUnder(scope.parent, scope.relations.slice(1))
      const inserted = values.map((value) => this.value(value, offered))
      const cells =
        verb === 'insert' ? this.#cells(targetList, inserted) : this.#assignments(targetList, scope)
      if (verb) this.#add({ verb, source, cells, boundedBy: undefined })
    }
    return this.#returning(statement.returningClause, scope)
  }

  /** A person decides, so all that matters is to name the tables, and to follow data into new ones. */
  #administer(node: Node): void {
    const { found } = this
    const [kind = ''] = Object.keys(node)
    const [, verb, does, concern] = ADMINISTRATION.find(([kinds]) =>
      kinds.test(kind),
    ) as (typeof ADMINISTRATION)[0]
    found.verbs.add(verb)
    found.does.add(does)
    found.concerns.add(concern)
    if (does === 'execute' || does === 'persist') found.reachesAnywhere = true
    const alter = (name = '') => found.altered.push({ name: foldName(name), fills: FILLS.test(kind) })
    if ('DropStmt' in node)
      for (const name of node.DropStmt.objects ?? []) alter(namesIn(itemsOf(name)).at(-1))
    if ('RenameStmt' in node && node.RenameStmt.relation) {
      const { relation, subname, newname } = node.RenameStmt
      const source = this.source(relation)
      if (subname) source.columns.add(foldName(subname))
      else readAll([{ all: source, namesRow: false }], true)
      if (!subname) alter(newname)
    }
    const visit = (tree: unknown, key: string): void => {
      if (typeof tree !== 'object' || tree === null) return
      const inner = tree as Node
      if (key === 'intoClause' || !('SelectStmt' in inner)) {
        if ('relname' in tree) alter(String(tree.relname))
        if ('behavior' in tree && tree.behavior === 'DROP_CASCADE' && verb === 'truncate')
          found.reachesAnywhere = true
        if ('subtype' in tree && tree.subtype === 'AT_DropColumn') found.does.add('delete')
        if (this.write(inner, undefined)) return
        this.nested(() => Object.entries(tree).map(([name, member]) => visit(member, name)))
        return
      }
      readAll(this.select(inner.SelectStmt, undefined), false)
      visit(intoOf(inner.SelectStmt), 'intoClause')
    }
    visit(node, '')
    if ('CopyStmt' in node && node.CopyStmt.relation && !node.CopyStmt.is_from)
      readAll([{ all: this.source(node.CopyStmt.relation), namesRow: false }], false)
  }
}

/** Never throws for what the text holds: a text that cannot be read may do anything. */
export function analyse(
  text: string,
  database: Database,
  parameters: readonly (Literal | undefined)[] = [],
): Analysis {
  const statements = new Statements(database, parameters)
  try {
    statements.read(text)
    return statements.found
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error
    const { found } = new Statements(database, [])
    found.does.add('execute')
    found.concerns.add(`it cannot be read, because ${error.message}`)
    return { ...found, results: [[{ value: NOTHING }]], reachesAnywhere: true }
  }
}
