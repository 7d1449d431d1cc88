import { suggest } from '../base/suggest.js'
import { checkTypes } from './column-types.js'
import { JoinOrder } from './join-order.js'
import { checkEvaluation, chooseModes } from './modes.js'
import { Plans } from './plans.js'
import { newRelation, resolveClauses } from './resolve.js'
import { isStored, type Relation } from './rules.js'
import type { Query, TablePlan, Trigger } from './run.js'
import { stratify } from './strata.js'
import type { BaseRelation, Clause, Clock, ColumnType, ComputedRelation, Mistake } from './syntax.js'

export interface ProgramOptions<Host extends Clock> {
  clauses: readonly Clause[]
  base: readonly BaseRelation[]
  computed: readonly ComputedRelation<Host>[]
  /** The relations that will be asked, always with their first column given. */
  goals: readonly string[]
  /** The type of that column. */
  goalType: ColumnType
}

/** Checked and compiled clauses. It holds no inserted rows, so any number of databases can share it. */
export interface Program<Host extends Clock> {
  columnsOf(relation: string): readonly ColumnType[] | undefined
  /** Whether a goal can read this base relation. If not, there is no need to insert its rows. */
  uses(baseRelation: string): boolean
  isStored(relation: string): boolean
  /** What a `Database` runs. */
  readonly compiled: {
    goals: ReadonlyMap<string, Query<Host>>
    base: ReadonlyMap<string, { arity: number; plan: TablePlan | undefined }>
    seeds: readonly Trigger[]
  }
}

function declareRelations<Host extends Clock>(options: ProgramOptions<Host>): Map<string, Relation> {
  const relations = new Map<string, Relation>()
  for (const { name, columns } of options.base) relations.set(name, newRelation(name, [...columns], 'base'))
  for (const computed of options.computed) {
    relations.set(computed.name, {
      ...newRelation(computed.name, [...computed.columns], 'computed'),
      computed,
    })
  }
  for (const { relation: name, terms } of options.clauses.map((clause) => clause.head)) {
    const columns = terms.map(() => undefined)
    if (!relations.has(name)) relations.set(name, newRelation(name, columns, 'asked'))
  }
  return relations
}

function markGoals<Host extends Clock>(
  relations: ReadonlyMap<string, Relation>,
  { goals, goalType, clauses }: ProgramOptions<Host>,
  mistakes: Mistake[],
): Relation[] {
  return goals.flatMap((name) => {
    const relation = relations.get(name)
    if (!relation) {
      mistakes.push({ message: `No clause defines "${name}".`, help: suggest(name, relations.keys()) })
      return []
    }
    if (relation.columns.length === 0) {
      const span = clauses.find(({ head }) => head.relation === name)?.span
      mistakes.push({ message: `"${name}" needs a first column.`, help: `Its type is ${goalType}.`, span })
      return []
    }
    relation.isGoal = true
    relation.columns[0] ??= goalType
    return [relation]
  })
}

/** Checks every clause, and compiles those that the goals reach. A program with mistakes answers no goal. */
export function compileProgram<Host extends Clock>(
  options: ProgramOptions<Host>,
): { program: Program<Host>; mistakes: Mistake[] } {
  const mistakes: Mistake[] = []
  const relations = declareRelations(options)
  const goals = markGoals(relations, options, mistakes)
  resolveClauses(relations, options.clauses, mistakes)
  const strata = stratify(relations.values(), mistakes) ?? []
  checkTypes(strata, mistakes)
  const order = new JoinOrder()
  chooseModes(strata, order)
  for (const relation of strata.flat()) checkEvaluation(relation, order, mistakes)

  const plans = new Plans(order, mistakes.length === 0 ? goals : [])
  const base = new Map(
    [...relations.values()]
      .filter((relation) => relation.mode === 'base')
      .map((relation) => [
        relation.name,
        { arity: relation.columns.length, plan: plans.tables.get(relation) },
      ]),
  )
  const program: Program<Host> = {
    columnsOf: (name) => relations.get(name)?.columns.map((type) => type ?? 'any'),
    uses: (name) => base.get(name)?.plan !== undefined,
    isStored(name) {
      const relation = relations.get(name)
      return relation !== undefined && isStored(relation)
    },
    compiled: { goals: plans.goals, base, seeds: plans.seeds },
  }
  return { program, mistakes }
}
