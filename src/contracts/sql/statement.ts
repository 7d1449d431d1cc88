/** A text of SQL as a contract: what `describeAction` adds for a tool that takes one. */
import { isJsonObject, type JsonObject } from '../../base/json.js'
import type { Action } from '../action.js'
import { REVERSIBILITIES, type Terms } from '../contract.js'
import { keysTouched } from '../resources.js'
import { awaiting } from '../rows.js'
import { analyse } from './analyse.js'
import { columnsOf, trustIn } from './columns.js'
import { ADMINISTER, covers, type SqlTerms } from './database.js'
import { keysRead, keysWritten, presenceKey, tableKey } from './keys.js'
import { marksOf } from './labels.js'
import type { Analysis, Literal, Source } from './model.js'
import { Ownership } from './owners.js'
import { changesOwner, isBounded, openCells, recipientsOf, spendOf, steeringOf } from './writes.js'

/** What rules see as `call.sql`. It holds names, and none of the statement's values. */
export interface SqlSummary {
  verbs: readonly string[]
  /** `table.column`, with `*` for all columns; a table alone when only its rows are counted, added or removed. */
  reads: readonly string[]
  writes: readonly string[]
  bounded: boolean
  /** Why it does `administer`, in words. */
  concerns: readonly string[]
}

/** Where a statement puts data: the owners of the rows, and the labels that every read of those columns has anyway. */
export interface Deposit {
  owners: readonly string[]
  labels: readonly string[]
}

const distinct = <Item>(items: Iterable<Item>) => [...new Set(items)]

const namesOf = ({ name }: Source, columns: readonly string[]) =>
  columns.length > 0 ? columns.map((column) => `${name}.${column}`) : [name]

function parametersIn(given: JsonObject[string] | undefined): (Literal | undefined)[] {
  return (Array.isArray(given) ? given : []).map((value) => {
    if (value === null || typeof value === 'boolean') return value
    return isJsonObject(value) || Array.isArray(value) ? undefined : String(value)
  })
}

export class Statement {
  readonly #text: string
  readonly #found: Analysis
  readonly #does: string[]

  constructor(
    private readonly sql: SqlTerms,
    args: JsonObject,
    private readonly holdsSecret = false,
  ) {
    const text = args[sql.argument] ?? ''
    if (typeof text !== 'string') throw new Error(`"${sql.argument}" must be one text of SQL.`)
    this.#text = text
    this.#found = analyse(text, sql.database, parametersIn(args[sql.parameters ?? '']))
    const { writes, concerns, does } = this.#found
    for (const write of writes) {
      const { verb, source } = write
      if (!isBounded(write))
        concerns.add(`its ${verb} in ${source.name} is not kept to rows that it names by a key`)
      if (changesOwner(write)) concerns.add(`it changes whose a row of ${source.name} is`)
      for (const each of [verb === 'delete' ? 'delete' : 'write', ...(source.table?.does ?? [])])
        does.add(each)
      // Storing data shows it to the organisation, which a secret may not be shown to.
      if (verb !== 'delete') does.add('send')
    }
    this.#does = [...does, ...(concerns.size > 0 ? [ADMINISTER] : [])]
  }

  /** The terms by which the tool's other arguments are read. */
  over(terms: Terms & { does: readonly string[] }): typeof terms {
    const { argument, parameters = argument } = this.sql
    const deletesRows = this.#found.writes.some(({ verb }) => verb === 'delete')
    return {
      ...{ reads: [], writes: [], ...terms },
      does: this.#does.length > 0 ? distinct([...terms.does, 'write']) : terms.does,
      trusted: undefined,
      inert: [...(terms.inert ?? []), argument, parameters],
      asked: deletesRows ? ['delete'] : terms.asked,
    }
  }

  /** Adds the statement to the action of the tool's other arguments. */
  extend(action: Action, tool: string): Action {
    const { database, rows: lists } = this.sql
    const { sources, writes, results, reachesAnywhere } = this.#found
    // Rows of several statements cannot be told apart.
    const columns = columnsOf(results.length === 1 && !reachesAnywhere ? (results[0] ?? []) : [])
    if (this.holdsSecret) for (const source of sources) source.isDeclared = false
    const ownership = new Ownership(database, columns)
    const { marks, ...reading } = marksOf(this.#text, this.#found, this.sql, ownership)
    const recipients = writes.map((write) => recipientsOf(write, ownership))
    const targets = [...new Map(recipients.flat().map((target) => [target.value, target])).values()]
    const isPublic = action.public || this.#does.includes('grant')
    const keys = (access: 'read' | 'write', named: string[]) =>
      keysTouched(tool, access, reachesAnywhere ? undefined : distinct(named))
    const altered = this.#found.altered.map(({ name, fills }) =>
      (fills ? tableKey : presenceKey)(database, name),
    )
    const written = [...altered, ...writes.flatMap((write) => keysWritten(database, write))]
    const reads = distinct([
      ...action.reads,
      ...keys(
        'read',
        sources.flatMap((each) => keysRead(database, each)),
      ),
    ])
    const links = ownership.links(sources)
    return {
      ...action,
      does: distinct([...action.does, ...this.#does]),
      combines: action.combines || action.effect,
      reversibility: this.#reversibility(action),
      targets: [...action.targets, ...targets],
      external: action.external || isPublic || targets.length > 0,
      public: isPublic,
      steering: [...action.steering, ...writes.flatMap(steeringOf)],
      reads,
      writes: distinct([...action.writes, ...keys('write', written), ...(reachesAnywhere ? written : [])]),
      spend: spendOf(writes) ?? action.spend,
      ...awaiting(distinct([...action.marks, ...marks]), {
        ...{ ...reading, ...trustIn(columns, writes, this.sql, tool) },
        ...{ lists, links: links.length > 0 ? links : undefined },
      }),
      sql: this.#summary(),
      deposits: this.#deposits(recipients),
    }
  }

  #reversibility({ effect, reversibility }: Action): Action['reversibility'] {
    const { writes, concerns } = this.#found
    if (concerns.size > 0) return 'irreversible'
    if (!effect || writes.length === 0) return reversibility
    const classes = writes.map(
      ({ verb, source }) => (verb !== 'delete' && source.table?.reversibility) || reversibility,
    )
    return REVERSIBILITIES.findLast((each) => classes.includes(each)) ?? reversibility
  }

  #deposits(recipients: readonly Action['targets'][]): Deposit[] | undefined {
    const { writes, concerns } = this.#found
    if (writes.length === 0 || concerns.size > 0) return undefined
    return writes.flatMap((write, at) => {
      const open = openCells(write)
      const isLabelled = (columns: readonly string[]) => open.every(({ column }) => covers(columns, column))
      const labels = (write.source.table?.labels ?? []).filter(({ columns }) => isLabelled(columns))
      const owners = (recipients[at] ?? []).map(({ value }) => value)
      return open.length > 0 ? { owners, labels: labels.map(({ name }) => name) } : []
    })
  }

  #summary(): SqlSummary {
    const { verbs, sources, writes, altered, concerns, reachesAnywhere } = this.#found
    const isTarget = (source: Source) => writes.some((write) => write.source === source)
    const read = sources.filter((source) => source.columns.size > 0 || !isTarget(source))
    const written = writes.flatMap(({ source, cells }) =>
      namesOf(source, distinct(cells.map(({ column }) => column))),
    )
    return {
      verbs: [...verbs],
      reads: distinct(read.flatMap((source) => namesOf(source, [...source.columns]))),
      writes: distinct([...written, ...altered.map(({ name }) => name)]),
      bounded: !reachesAnywhere && altered.length === 0 && writes.every(isBounded),
      concerns: [...concerns],
    }
  }
}
