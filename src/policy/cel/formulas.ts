import { EvaluationError } from '@marcbachmann/cel-js'
import type { Formula } from '../../contracts/contract.js'
import type { Site } from '../site.js'
import { BROKEN, type Compiled, type Compiler, type Report, type Variables } from './compiler.js'
import type { Reference } from './references.js'

/** What the expressions in one part of a policy can see. */
export interface Scope {
  compiler: Compiler
  variables: Variables
  /** Checks a reference against what the policy and the tools declare. */
  inspect(reference: Reference, report: Report): void
}

export type CheckedFormula<Result = unknown> = Formula<Result> & Pick<Compiled, 'type' | 'references'>

/** With `key`, the expression is the key of the site and not its value. */
export function compileFormula(text: string, site: Site, scope: Scope, key = false): CheckedFormula {
  const report: Report = (offset, message, help) => site.error(message, help, { offset, key })
  const { type, references, evaluate } = scope.compiler.compile(text, scope.variables, report)
  for (const reference of references) scope.inspect(reference, report)
  return {
    text,
    type,
    references,
    evaluate(variables) {
      try {
        return evaluate(variables)
      } catch (error) {
        // The library's message draws the source over several lines. Errors from fields pass as they are.
        throw error instanceof EvaluationError
          ? new Error(`${error.summary}, in: ${oneLine(text)}`, { cause: error })
          : error
      }
    },
  }
}

export function compileCondition(text: string, site: Site, scope: Scope): CheckedFormula<boolean> {
  const formula = compileFormula(text, site, scope)
  if (!['bool', 'dyn', BROKEN].includes(formula.type)) {
    const help = formula.type.startsWith('optional')
      ? 'End it with .orValue(false) or .hasValue().'
      : undefined
    site.error(`A condition must be true or false, but this one has the type ${formula.type}`, help)
  }
  return {
    ...formula,
    evaluate(variables) {
      const value = formula.evaluate(variables)
      if (typeof value === 'boolean') return value
      throw new Error(`The condition gave neither true nor false: ${oneLine(text)}`)
    },
  }
}

const oneLine = (text: string) => text.trim().replace(/\s+/g, ' ')
