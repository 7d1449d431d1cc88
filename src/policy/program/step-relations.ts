import type { Atom, Clause, Literal } from '../../datalog/syntax.js'
import type { Rule, Step, StepFormula } from '../policy.js'
import {
  atom,
  condition,
  constant,
  members,
  nativeTest,
  readsOutcome,
  taskOf,
  variable,
} from './conditions.js'
import { type Selectors, selectorTests } from './selectors.js'

/** One side of a `same` pair, by which a step's past calls are looked up. */
export interface StepKey {
  name: string
  side: StepFormula
}

export const variableFor = (step: string) => `${step.charAt(0).toUpperCase()}${step.slice(1)}`

/**
 * Defines, for each step of one rule, the relation of past calls that match it. These relations are stored
 * and indexed by their keys, which is why a decision does not grow with history.
 */
export class StepRelations {
  readonly clauses: Clause[] = []
  /** The steps that are looked for in history. */
  readonly pastSteps = new Set<Step>()
  /** The step whose calls each relation holds. */
  readonly stepOf = new Map<string, Step>()
  readonly #rule: Rule
  readonly #prefix: string

  constructor(rule: Rule, prefix: string) {
    this.#rule = rule
    this.#prefix = prefix
  }

  /** Literals that bind the step's variable to a past call with these keys. */
  lookUp(step: Step, keys: readonly StepKey[]): Literal[] {
    this.pastSteps.add(step)
    const name = variableFor(step.name)
    const columns = [
      name,
      ...(this.#rule.scope === 'task' ? ['SameTask'] : []),
      ...keys.map((key) => key.name),
    ]
    const relation = [this.#prefix, step.name, ...keys.map((key) => key.name.toLowerCase())].join('_')
    const head = { relation, terms: columns.map(variable) }
    const required = this.#rule.requires.includes(step)
    const needsOutcome = [step.when, ...keys.map(({ side }) => side)].some((part) =>
      readsOutcome(part, step.name),
    )
    const mayBeRunning = needsOutcome && !required

    if (!this.stepOf.has(relation)) {
      this.stepOf.set(relation, step)
      const conditions = this.#conditions(step, keys, required)
      if (required) this.#storeOnOutcome(head, step, [succeeded(name), ...conditions])
      else if (mayBeRunning) this.#defineWithRunning(head, step, conditions)
      else this.#storeOnCall(head, step, conditions)
    }
    const found: Literal = { kind: step.latest && !mayBeRunning ? 'latest' : 'atom', ...head }
    const { withinMs } = this.#rule
    return withinMs === undefined ? [found] : [found, { kind: 'within', variable: name, ms: withinMs }]
  }

  #conditions(step: Step, keys: readonly StepKey[], required: boolean): Literal[] {
    // The past cannot be denied, so a condition that fails on it counts against the agent.
    const onError = required ? 'no-match' : 'match'
    return [
      ...(step.when ? [condition(step.when, variableFor, onError)] : []),
      ...(this.#rule.scope === 'task' ? [taskOf(variableFor(step.name))] : []),
      ...keys.map(({ name, side }) =>
        members(name, side, variableFor, { exact: required, probes: false, onError }),
      ),
    ]
  }

  #storeOnCall(head: Atom, step: Step, conditions: Literal[]): void {
    const name = variableFor(step.name)
    // A label can arrive with the result, so it has to be the trigger when the step names one.
    const trigger = (['labels', 'tools', 'does'] as const).find((selector) => step[selector])
    const relation = trigger && { labels: 'label', tools: 'tool', does: 'does' }[trigger]
    const triggers = relation
      ? (step[trigger] ?? []).map((value) => atom(relation, variable(name), constant(value)))
      : [atom('call', variable(name))]
    const others: Selectors = trigger ? { ...step, [trigger]: undefined } : step
    for (const first of triggers) {
      this.clauses.push({ head, body: [first, ...selectorTests(others, name), ...conditions] })
    }
  }

  #storeOnOutcome(head: Atom, step: Step, conditions: Literal[]): void {
    const name = variableFor(step.name)
    for (const tool of step.tools?.map(constant) ?? [variable('_')]) {
      const tests = selectorTests({ ...step, tools: undefined }, name)
      this.clauses.push({ head, body: [atom('answered', variable(name), tool), ...tests, ...conditions] })
    }
  }

  /** Settled calls are stored; the few that still run are tried each time, at their worst. */
  #defineWithRunning(head: Atom, step: Step, conditions: Literal[]): void {
    const name = variableFor(step.name)
    const settled = { ...head, relation: `${head.relation}_settled` }
    this.stepOf.set(settled.relation, step)
    this.#storeOnOutcome(settled, step, conditions)
    this.clauses.push(
      { head, body: [{ kind: step.latest ? 'latest' : 'atom', ...settled }] },
      { head, body: [atom('running', variable(name)), ...selectorTests(step, name), ...conditions] },
    )
  }
}

function succeeded(name: string): Literal {
  return nativeTest(
    `${name}.status == "ok"`,
    [name],
    ([call]) => call?.status === 'ok' && !call.record.selfReported,
  )
}
