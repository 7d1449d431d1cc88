import type { JoinOrder } from './join-order.js'
import {
  allConditions,
  atomsOf,
  type Condition,
  fullPattern,
  isBound,
  isStored,
  type Relation,
  type Rule,
  type Slot,
} from './rules.js'
import type { Mistake } from './syntax.js'

function isFact({ head, body }: Rule): boolean {
  return body.length === 0 && head.every((slot) => slot.constant !== undefined)
}

/** A rule that only picks among stored rows about one thing, so that storing its result is cheap. */
function isSelection(rule: Rule): boolean {
  const atoms = atomsOf(rule.body)
  const picks = atoms.every(({ relation, slots }) => isStored(relation) && slots[0] === rule.head[0])
  return isFact(rule) || (atoms.length > 0 && picks)
}

/** Whether what the rules have derived stays true, given that the same goes for the relations that `lasts` takes. */
function isMonotone(rules: readonly Rule[], lasts: (relation: Relation) => boolean): boolean {
  const holds = (condition: Condition) => {
    if (condition.kind === 'atom') return lasts(condition.relation)
    return condition.kind === 'compare' || ('expression' in condition && !condition.result?.volatile)
  }
  return rules.every((rule) => rule.body.every(holds))
}

/** Decides which relations are stored, which are asked, and which are recomputed. */
export function chooseModes(strata: readonly Relation[][], order: JoinOrder): void {
  // A fixed relation never gains a row, so a stored one can ask it without waiting for changes.
  const fixed = new Set<Relation>()
  const storable = new Set<Relation>()
  const isFixed = (read: Relation) => fixed.has(read) || read.computed?.volatile === false
  const lasts = (read: Relation) => read.mode === 'base' || storable.has(read) || isFixed(read)
  for (const stratum of strata) {
    const rules = stratum.flatMap((relation) => relation.rules)
    const monotone = isMonotone(rules, (read) => lasts(read) || read.cycle?.has(stratum[0] ?? read) === true)
    for (const relation of stratum) {
      if (relation.cycle) relation.mode = monotone ? 'stored' : 'recomputed'
      else if (rules.every(isFact)) relation.mode = 'facts'
      if (monotone && order.canAnswer(relation, 0)) storable.add(relation)
      if (!relation.cycle && isMonotone(rules, isFixed)) fixed.add(relation)
    }
  }
  const canStore = (relation: Relation) =>
    relation.mode === 'asked' && storable.has(relation) && !fixed.has(relation)
  const relations = strata.flat()
  for (const relation of relations.toReversed()) {
    if (relation.mode !== 'stored') continue
    for (const read of relation.reads) if (canStore(read)) read.mode = 'stored'
  }
  for (const relation of relations) {
    if (canStore(relation) && !relation.isGoal && relation.rules.every(isSelection)) relation.mode = 'stored'
  }
}

/** A recursion ends if all that it passes on comes from relations with finitely many rows. */
function endlessRecursion({ relation, head, body }: Rule, order: JoinOrder): Mistake | undefined {
  const atoms = atomsOf(body)
  if (!atoms.some((atom) => relation.cycle?.has(atom.relation))) return undefined
  const finite = new Set<Slot>()
  const invents = (condition: Condition) =>
    'relation' in condition
      ? condition.relation.mode === 'computed' || !order.canAnswer(condition.relation, 0)
      : condition.kind !== 'compare'
  const sources = body.filter((condition) => !invents(condition))
  order.arrange(sources, finite)
  const slot = head.find((each) => !isBound(each, finite))
  if (!slot) return undefined
  const isNew = (each: Slot) => !isBound(each, finite)
  const source = body.find((condition) => invents(condition) && condition.outputs.some(isNew))
  const origin = source && 'relation' in source ? `"${source.relation.name}"` : 'a computation'
  return {
    message: `The recursion of "${relation.name}" might never end: ${origin} can keep giving ${slot.name} new values.`,
    help: 'A recursive clause may only pass on values that a stored relation holds. Compute others outside it.',
    span: source?.span,
  }
}

/** Checks that each of the relation's rules can be evaluated in its mode. */
export function checkEvaluation(relation: Relation, order: JoinOrder, mistakes: Mistake[]): void {
  // Whether a helper's callers give it enough is checked at each call.
  const given = relation.isGoal ? 1 : fullPattern(relation)
  for (const rule of relation.rules) {
    const mistake = order.mistakeIn(rule, relation.cycle ? 0 : given) ?? endlessRecursion(rule, order)
    if (mistake) mistakes.push(mistake)
    for (const condition of allConditions(rule.body)) {
      if (condition.kind !== 'latest' || isStored(condition.relation)) continue
      mistakes.push({
        message: `"latest" needs a stored relation, and "${condition.relation.name}" is worked out on demand.`,
        help: 'A relation is stored when its clauses only select from stored ones, all by the same first variable.',
        span: condition.span,
      })
    }
  }
}
