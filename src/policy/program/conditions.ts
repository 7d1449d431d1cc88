import { foldAliases } from '../../contracts/aliases.js'
import { membersOf } from '../../contracts/cel-values.js'
import type { ColumnType, Expression, Literal, Term, Value } from '../../datalog/syntax.js'
import { type Call, MissingEvidence } from '../../history/call.js'
import { OUTCOME_FIELDS } from '../../history/fields.js'
import type { StepFormula } from '../policy.js'

/** The member of a `same` side that could not be evaluated. It meets every member of the other side. */
const UNKNOWN_MEMBER = '\u0000unknown'
/** Stands for an empty side, so that a requirement is still looked for, and is not found. */
const NO_MEMBER = '\u0000none'

const NAMING_FIELDS = ['target', 'outsiders', 'reads', 'writes']

/** How a condition that cannot be evaluated is settled. Each way makes the rule more likely to fire. */
export type OnError = 'deny' | 'match' | 'no-match'

/** Says which Datalog variable stands for each step. */
export type Naming = (step: string) => string

export const variable = (name: string): Term => ({ kind: 'variable', name })
export const constant = (value: string): Term => ({ kind: 'constant', value })
export const atom = (relation: string, ...terms: Term[]): Literal => ({ kind: 'atom', relation, terms })

export function readsOutcome(formula: StepFormula | undefined, step: string): boolean {
  const fields = formula?.uses.get(step)
  return OUTCOME_FIELDS.some((field) => fields?.has(field))
}

function expression(
  text: string,
  inputs: string[],
  type: ColumnType,
  evaluate: Expression['evaluate'],
): Expression {
  return { text, inputs, evaluate, check: () => ({ type, volatile: false, mistakes: [] }) }
}

/** A test that needs no CEL. The text says the same in CEL, for `check --explain`. */
export function nativeTest(
  text: string,
  inputs: string[],
  holds: (calls: readonly Call[]) => boolean,
): Literal {
  return { kind: 'test', expression: expression(text, inputs, 'bool', holds as Expression['evaluate']) }
}

export function taskOf(callVariable: string): Literal {
  const task = expression(`${callVariable}.task`, [callVariable], 'string', ([call]) => (call as Call).task)
  return { kind: 'bind', variable: 'SameTask', each: false, expression: task }
}

/** `view` gives another view of each step's call. */
type Evaluate = (view?: (call: Call) => Call) => unknown

function overSteps(
  formula: StepFormula,
  naming: Naming,
  type: ColumnType,
  use: (evaluate: Evaluate, calls: readonly Call[]) => unknown,
  wrapper = (text: string) => text,
): Expression {
  const steps = [...formula.uses.keys()]
  const inputs = [...new Set(steps.map(naming))]
  const slots = steps.map((step) => ({
    step,
    slot: inputs.indexOf(naming(step)),
    readsStatus: formula.uses.get(step)?.has('status'),
    readsNames: NAMING_FIELDS.some((field) => formula.uses.get(step)?.has(field)),
  }))
  const text = formula.text
    .replace(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\.?\b[A-Za-z_]\w*/g, (word) => {
      const step = word === 'call' && steps.length === 1 ? steps[0] : word
      return step && steps.includes(step) ? naming(step) : word
    })
    .replace(/\s*\n\s*/g, ' ')
  return expression(wrapper(text), inputs, type, (calls) => {
    const evaluate: Evaluate = (view) => {
      const variables: Record<string, Value | undefined> = {}
      for (const { step, slot, readsStatus, readsNames } of slots) {
        const call = view ? view(calls[slot] as Call) : (calls[slot] as Call)
        if (readsNames && call.record.veiled) throw new MissingEvidence(`Call ${call.id} named a secret.`)
        variables[step] = readsStatus ? call.unsettled : call
      }
      return formula.evaluate(variables)
    }
    return use(evaluate, calls as readonly Call[])
  })
}

export function condition(formula: StepFormula<boolean>, naming: Naming, onError: OnError): Literal {
  const settled = (evaluate: () => unknown) => {
    try {
      return evaluate()
    } catch (error) {
      if (onError === 'deny' && !(error instanceof MissingEvidence)) throw error
      return onError !== 'no-match'
    }
  }
  return { kind: 'test', expression: overSteps(formula, naming, 'bool', settled) }
}

export interface MembersOptions {
  /** Aliases widen what a rule catches, so a requirement, which excuses a call, compares exactly. */
  exact: boolean
  /** Whether the other side is stored, and so may hold the unknown member. */
  probes: boolean
  onError: OnError
}

/** History has secret arguments as digests, so that is how they are compared. */
function comparable(evaluate: Evaluate, call: Call | undefined, exact: boolean): unknown {
  const withDigests = (shown: 'secret-arguments' | 'all') => evaluate((each) => each.withDigests(shown))
  if (!call?.kept) {
    try {
      return evaluate()
    } catch (error) {
      if (error instanceof MissingEvidence) return withDigests('secret-arguments')
      throw error
    }
  }
  const clear = evaluate()
  try {
    return exact ? withDigests('secret-arguments') : [clear, withDigests('all')]
  } catch {
    // The expression needs the value itself, so history could not answer it either.
    return clear
  }
}

/** Binds the key to each member of one side of a `same` pair. */
export function members(key: string, side: StepFormula, naming: Naming, options: MembersOptions): Literal {
  const { exact, probes, onError } = options
  const listed = (evaluate: Evaluate, [call]: readonly Call[]) => {
    try {
      const found = membersOf(comparable(evaluate, call, exact)).map((member) =>
        exact ? String(member) : foldAliases(String(member)),
      )
      if (found.length === 0) return exact && probes ? [NO_MEMBER] : found
      return !exact && probes ? [UNKNOWN_MEMBER, ...new Set(found)] : [...new Set(found)]
    } catch (error) {
      if (onError === 'deny') throw error
      return onError === 'match' ? [UNKNOWN_MEMBER] : []
    }
  }
  const wrapper = (text: string) => `${exact ? 'members' : 'aliases'}(${text})`
  return {
    kind: 'bind',
    variable: key,
    each: true,
    expression: overSteps(side, naming, 'string', listed, wrapper),
  }
}
