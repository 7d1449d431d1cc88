import { allConditions, type Relation } from './rules.js'
import type { Mistake } from './syntax.js'

/** Planning and top-down evaluation both recurse once for each level. */
const MAX_LEVELS = 100

/** Tarjan's components, each after all that it reads. It keeps its own stack, since a chain can be long. */
function components(relations: Iterable<Relation>): Relation[][] {
  const found: Relation[][] = []
  const open: Relation[] = []
  const positions = new Map<Relation, number>()
  const path: { relation: Relation; position: number; lowest: number; unread: Relation[] }[] = []
  const enter = (relation: Relation) => {
    const position = open.push(relation) - 1
    positions.set(relation, position)
    path.push({ relation, position, lowest: position, unread: [...relation.reads] })
  }
  for (const root of relations) {
    if (!positions.has(root)) enter(root)
    for (let visit = path.at(-1); visit; visit = path.at(-1)) {
      const read = visit.unread.pop()
      if (read) {
        const position = positions.get(read)
        if (position === undefined) enter(read)
        else visit.lowest = Math.min(visit.lowest, position)
        continue
      }
      path.pop()
      const caller = path.at(-1)
      if (caller) caller.lowest = Math.min(caller.lowest, visit.lowest)
      if (visit.lowest < visit.position) continue
      const component = open.splice(visit.position)
      for (const member of component) positions.set(member, Number.POSITIVE_INFINITY)
      found.push(component)
    }
  }
  return found
}

function checkCycle(cycle: ReadonlySet<Relation>, mistakes: Mistake[]): void {
  for (const { relation, body } of [...cycle].flatMap((member) => member.rules)) {
    for (const condition of body) {
      if (condition.kind === 'atom') continue
      if (!allConditions([condition]).some((each) => 'relation' in each && cycle.has(each.relation))) continue
      const through = condition.kind === 'aggregate' ? condition.fold : condition.kind
      mistakes.push({
        message: `"${relation.name}" depends on itself through "${through}".`,
        help: `"${through}" needs a relation that is complete first, so it cannot be part of a recursion.`,
        span: condition.span,
      })
    }
  }
}

/** The defined relations in groups, each after those that it reads. Undefined if they nest too deeply to check. */
export function stratify(relations: Iterable<Relation>, mistakes: Mistake[]): Relation[][] | undefined {
  const strata = components(relations).filter(([first]) => first?.mode === 'asked')
  const levels = new Map<Relation, number>()
  for (const stratum of strata) {
    const reads = stratum.flatMap((relation) => [...relation.reads])
    const level = 1 + reads.reduce((highest, read) => Math.max(highest, levels.get(read) ?? 0), 0)
    const members = new Set(stratum)
    const cycle = reads.some((read) => members.has(read)) ? members : undefined
    if (cycle) checkCycle(cycle, mistakes)
    for (const relation of stratum) {
      relation.cycle = cycle
      levels.set(relation, level)
      if (level <= MAX_LEVELS) continue
      mistakes.push({
        message: `"${relation.name}" rests on more than ${MAX_LEVELS} levels of other relations.`,
        help: 'Merge some of them, or use recursion.',
        span: relation.rules[0]?.span,
      })
      return undefined
    }
  }
  return strata
}
