/** Whose rows a source holds, by the statement's own conditions or else by the columns of its result. */
import { type OwnerField, ownerName, type RowLink, rowPrefix } from '../rows.js'
import type { Columns } from './columns.js'
import type { Database, Table } from './database.js'
import type { Source } from './model.js'

const MAX_LINKS = 32

const NONE = new Map<string, string>()

interface Lineage {
  /** For each table, its columns that name a row or an owner, each with the prefix of those names. */
  identifiers: Map<Table, Map<string, string>>
  /** For the prefix of a table's rows, those of their owners, up to the address. */
  above: Map<string, string[]>
}

const lineages = new WeakMap<Database, Lineage>()

function lineageOf(database: Database): Lineage {
  const known = lineages.get(database)
  if (known) return known
  const prefixOf = (table: string | undefined) => (table ? rowPrefix(database.name, table) : '')
  const ownersOf = (table: Table | undefined): string[] =>
    table?.audience
      ? [prefixOf(table.audience.table), ...ownersOf(database.tables.get(table.audience.table ?? ''))]
      : []
  const lineage: Lineage = { identifiers: new Map(), above: new Map() }
  for (const table of database.tables.values()) {
    const { name, key, audience } = table
    if (!audience) continue
    lineage.identifiers.set(
      table,
      new Map([
        [audience.column, prefixOf(audience.table)],
        ...(key === audience.column ? [] : [[key, prefixOf(name)] as const]),
      ]),
    )
    lineage.above.set(prefixOf(name), ownersOf(table))
  }
  lineages.set(database, lineage)
  return lineage
}

export class Ownership {
  readonly #lineage: Lineage

  constructor(
    private readonly database: Database,
    private readonly columns: Columns,
  ) {
    this.#lineage = lineageOf(database)
  }

  /** The owners that the statement's conditions leave, if they name them. */
  named(source: Source): string[] | undefined {
    return this.#sameOwner(source)
      .flatMap((each) => this.#pinned(each))
      .at(0)?.names
  }

  /** The columns of the result that name the owner in each row. */
  fields(source: Source): { fields: OwnerField[]; nullIsAbsent: boolean } | undefined {
    for (const each of this.#sameOwner(source)) {
      const fields = this.#shown(each)
      const ownPrefix = rowPrefix(this.database.name, each.name)
      if (fields.length > 0)
        return { fields, nullIsAbsent: fields.some(({ prefix }) => prefix === ownPrefix) }
    }
    return undefined
  }

  /** A source that shows in a row has met its conditions, so all that they equate it with has the same owner. */
  links(sources: readonly Source[]): RowLink[] {
    const links = new Map<string, RowLink>()
    for (const source of sources) {
      const [shown] = this.#shown(source).slice(-1)
      const names = (shown ? this.#sameOwner(source) : []).flatMap((each) => [
        ...this.#shown(each).map((field) => ({ prefix: field.prefix, name: field as OwnerField | string })),
        ...this.#pinned(each).flatMap(({ prefix, names: [name, other] }) =>
          name && !other ? { prefix, name } : [],
        ),
      ])
      for (const child of names.slice(0, MAX_LINKS)) {
        for (const parent of names.filter(({ prefix }) =>
          this.#lineage.above.get(child.prefix)?.includes(prefix),
        )) {
          const link: RowLink = { where: shown?.field ?? '', names: [child.name, parent.name] }
          if (links.size < MAX_LINKS) links.set(JSON.stringify(link), link)
        }
      }
    }
    return [...links.values()]
  }

  /** The columns that say whose its rows are, the nearest to an address first. */
  #identifiers({ table, isDeclared }: Source): ReadonlyMap<string, string> {
    return (table && isDeclared && this.#lineage.identifiers.get(table)) || NONE
  }

  /** The source, and then those whose owners its own are among. */
  #sameOwner(source: Source): Source[] {
    const found = new Set([source])
    for (const each of found) {
      for (const { column, to } of each.joins) {
        const prefix = this.#identifiers(each).get(column)
        if (prefix !== undefined && prefix === this.#identifiers(to.source).get(to.column))
          found.add(to.source)
      }
    }
    return [...found]
  }

  #pinned(source: Source): { prefix: string; names: string[] }[] {
    return [...this.#identifiers(source)].flatMap(([identifier, prefix]) =>
      source.pins.flatMap(({ column, values }) => {
        const names = column === identifier ? values.flatMap((value) => ownerName(prefix, value) ?? []) : []
        return names.length > 0 && names.length === values.length ? { prefix, names } : []
      }),
    )
  }

  #shown(source: Source): OwnerField[] {
    return [...this.#identifiers(source)].flatMap(([column, prefix]) => {
      const [field] =
        [...this.columns.named].find(
          ([, { equals, namesRow }]) => namesRow && equals?.source === source && equals.column === column,
        ) ?? []
      return field === undefined ? [] : { field, prefix }
    })
  }
}
