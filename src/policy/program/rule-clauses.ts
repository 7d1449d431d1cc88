import type { Clause, Literal } from '../../datalog/syntax.js'
import type { Call } from '../../history/call.js'
import type { Rule, Step, StepFormula } from '../policy.js'
import { areOrdered, completionsOf, mayShareCall } from './completions.js'
import { atom, condition, members, type Naming, nativeTest, taskOf, variable } from './conditions.js'
import { selectorTests } from './selectors.js'
import { type StepKey, StepRelations, variableFor } from './step-relations.js'

export interface RuleClauses {
  /** The goal's rows are the call being decided, and then one call for each step. */
  clauses: Clause[]
  pendingSteps: Step[]
  pastSteps: Step[]
  stepOf: ReadonlyMap<string, Step>
}

const stepOf = (side: StepFormula) => side.uses.keys().next().value as string
const keyFor = (pairIndex: number) => `Same${pairIndex + 1}`

/** One clause for each way in which a call can complete the rule. Each starts from that call. */
export function clausesOfRule(rule: Rule, goal: string): RuleClauses {
  const relations = new StepRelations(rule, goal)
  const completions = completionsOf(rule)
  const requirement =
    rule.requires.length > 0 ? requirementOf(rule, `${goal}_required`, relations) : undefined

  const goals = completions.map((pending): Clause => {
    const call = variableFor((pending[0] as Step).name)
    const naming: Naming = (name) => (pending.some((step) => step.name === name) ? call : variableFor(name))
    const past = rule.steps.filter((step) => !pending.includes(step))
    const body = [
      ...pendingTests(pending, call, naming),
      ...(rule.scope === 'task' && past.length + rule.requires.length > 0 ? [taskOf(call)] : []),
      ...joinSteps(rule, pending, past, naming, relations),
      ...distinctCalls(rule, past),
      ...sequence(rule, naming, (names) => !names.some((name) => isRequired(rule, name)), call),
      ...(rule.where ? [condition(rule.where, naming, 'deny')] : []),
      ...(requirement?.absence(naming) ?? []),
    ]
    const terms = [call, ...rule.steps.map(({ name }) => naming(name))].map(variable)
    return { head: { relation: goal, terms }, body }
  })
  return {
    clauses: [...goals, ...(requirement ? [requirement.clause] : []), ...relations.clauses],
    pendingSteps: [...new Set(completions.flat())],
    pastSteps: [...relations.pastSteps],
    stepOf: relations.stepOf,
  }
}

function isRequired(rule: Rule, name: string): boolean {
  return rule.requires.some((step) => step.name === name)
}

function pendingTests(pending: Step[], call: string, naming: Naming): Literal[] {
  return [
    ...(pending.length > 1 ? [nativeTest(`combines(${call})`, [call], ([each]) => combines(each))] : []),
    ...pending.flatMap((step) => selectorTests(step, call)),
    ...pending.flatMap(({ when }) => (when ? [condition(when, naming, 'deny')] : [])),
  ]
}

const combines = (call: Call | undefined) => call?.record.combines === true

/** Looks each past step up by the `same` values of the steps that are already bound. */
function joinSteps(
  rule: Rule,
  pending: Step[],
  past: Step[],
  naming: Naming,
  relations: StepRelations,
): Literal[] {
  const bound = new Set(pending.map(({ name }) => name))
  const probe = (index: number, side: StepFormula, probes: boolean) =>
    members(keyFor(index), side, naming, { exact: false, probes, onError: 'deny' })
  // The call being decided has no result yet, so a side that reads it may turn out to meet anything.
  const isOpen = (side: StepFormula) =>
    pending.some(({ name }) => ['result', 'status'].some((field) => side.uses.get(name)?.has(field)))
  const pairs = [...rule.same.entries()].filter(([, sides]) => !sides.some(isOpen))
  const joins = (step: Step) =>
    pairs.flatMap(([index, [left, right]]) => {
      const [known, own] = stepOf(left) === step.name ? [right, left] : [left, right]
      return stepOf(own) === step.name && bound.has(stepOf(known)) ? [{ index, known, own }] : []
    })

  const literals = pairs.flatMap(([index, sides]) =>
    sides.every((side) => bound.has(stepOf(side))) ? sides.map((side) => probe(index, side, false)) : [],
  )
  for (const waiting = [...past]; waiting.length > 0; ) {
    waiting.sort((first, second) => joins(second).length - joins(first).length)
    const step = waiting.shift() as Step
    const keyed = joins(step)
    const keys = keyed.map(({ index, own }) => ({ name: keyFor(index), side: own }))
    literals.push(
      ...keyed.map(({ index, known }) => probe(index, known, true)),
      ...relations.lookUp(step, keys),
    )
    bound.add(step.name)
  }
  return literals
}

function distinctCalls(rule: Rule, steps: readonly Step[]): Literal[] {
  return steps.flatMap((first, index) =>
    steps.slice(index + 1).flatMap((second): Literal[] => {
      const [a, b] = [variableFor(first.name), variableFor(second.name)]
      if (areOrdered(rule, first, second)) return []
      if (!mayShareCall(rule, first, second)) {
        return [{ kind: 'compare', operator: '!=', left: variable(a), right: variable(b) }]
      }
      return [nativeTest(`${a} != ${b} || combines(${a})`, [a, b], ([x, y]) => x !== y || combines(x))]
    }),
  )
}

/** The `order` and `flow` pairs that `takes` picks. All of history is before the pending call. */
function sequence(
  rule: Rule,
  naming: Naming,
  takes: (names: readonly string[]) => boolean,
  pending?: string,
) {
  const related = (relation: string, list: Rule['order'], holdsAnyway: (names: string[]) => boolean) =>
    list
      .filter(takes)
      .map((pair) => pair.map(naming))
      .filter((names) => !holdsAnyway(names))
      .map((names) => atom(relation, ...names.map(variable)))
  return [
    ...related('before', rule.order, ([, second]) => second === pending),
    ...related('flows', rule.flow, ([first, second]) => first === second),
  ]
}

/** The required steps, all together. The rule fires for any member of a `same` side that lacks them. */
function requirementOf(rule: Rule, relation: string, relations: StepRelations) {
  const keysOf = (step: Step): StepKey[] =>
    rule.same.flatMap((sides, index) =>
      sides.filter((side) => stepOf(side) === step.name).map((side) => ({ name: keyFor(index), side })),
    )
  const given = rule.same.flatMap((sides, index) => {
    const outside = sides.filter((side) => !isRequired(rule, stepOf(side)))
    return outside.length === 1 ? [{ name: keyFor(index), side: outside[0] as StepFormula }] : []
  })
  const conditions = [
    ...distinctCalls(rule, rule.requires),
    ...sequence(rule, variableFor, (names) => names.some((name) => isRequired(rule, name))),
    ...rule.requires.flatMap(({ where }) => (where ? [condition(where, variableFor, 'no-match')] : [])),
  ]
  const mentioned = new Set([
    ...[...rule.order, ...rule.flow].filter((pair) => pair.some((name) => isRequired(rule, name))).flat(),
    ...rule.requires.flatMap(({ where }) => [...(where?.uses.keys() ?? [])]),
  ])
  const terms = (naming: Naming) =>
    [
      ...rule.steps.filter(({ name }) => mentioned.has(name)).map(({ name }) => naming(name)),
      ...(rule.scope === 'task' ? ['SameTask'] : []),
      ...given.map(({ name }) => name),
    ].map(variable)

  const found = rule.requires.flatMap((step) => relations.lookUp(step, keysOf(step)))
  return {
    clause: { head: { relation, terms: terms(variableFor) }, body: [...found, ...conditions] },
    absence: (naming: Naming): Literal[] => [
      ...given.map(({ name, side }) =>
        members(name, side, naming, { exact: true, probes: true, onError: 'deny' }),
      ),
      { kind: 'not', relation, terms: terms(naming) },
    ],
  }
}
