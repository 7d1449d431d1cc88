import { EvaluationError } from '@marcbachmann/cel-js'
import type { Proposed, Selector } from '../contracts/contract.js'
import { valuesAt } from '../contracts/nested-arguments.js'
import type { CheckedFormula } from './cel/formulas.js'

export function isArgumentName(selector: string): boolean {
  return /^[\p{L}_$][\p{L}\p{N}_$-]*$/u.test(selector)
}

function argumentOf(variables: Record<string, unknown>, name: string): unknown {
  const args = (variables.call as Proposed).args
  if (args instanceof Map) return args.get(name)
  return Object.hasOwn(args as object, name) ? (args as Record<string, unknown>)[name] : undefined
}

export function argumentSelector(name: string): Selector {
  return { text: name, arguments: [name], evaluate: (variables) => argumentOf(variables, name) }
}

export function nestedSelector(text: string, steps: readonly string[]): Selector {
  const evaluate = ({ call }: Record<string, unknown>) => valuesAt((call as Proposed).args, steps)
  return { text, arguments: steps.slice(0, 1), evaluate }
}

/** Selects nothing when all the arguments that it reads are absent. When only some are, it throws. */
export function formulaSelector({ text, references, evaluate }: CheckedFormula): Selector {
  const read = references.filter(({ variable, path }) => variable === 'call' && path[0]?.name === 'args')
  const names = [...new Set(read.flatMap(({ path }) => path[1]?.name ?? []))]
  return {
    text,
    arguments: names,
    evaluate(variables) {
      try {
        return evaluate(variables)
      } catch (error) {
        const { cause } = error as Error
        const missed =
          cause instanceof EvaluationError && names.some((name) => cause.summary === `No such key: ${name}`)
        if (missed && names.every((name) => argumentOf(variables, name) === undefined)) return undefined
        throw error
      }
    },
  }
}
