import { InterlockError } from '../base/errors.js'
import type { Expression, Value } from './syntax.js'

type Comparison = (left: Value, right: Value) => boolean

export function wrongResult({ text }: Expression, wanted: string): InterlockError {
  return new InterlockError('invalid', `{ ${text} } did not give ${wanted}.`)
}

/** An expression's result as a value that joins with stored ones. Undefined binds nothing. */
export function toValue(result: unknown, expression: Expression): Value | undefined {
  if (typeof result === 'bigint')
    return Number.isSafeInteger(Number(result)) ? Number(result) : String(result)
  if (Number.isNaN(result)) throw wrongResult(expression, 'a number')
  return result ?? undefined
}

/** Values with no order between them throw: to call the comparison false could let a call through. */
function ordered(holds: Comparison): Comparison {
  return (left, right) => {
    const type = typeof left
    if (type === typeof right && (type === 'number' || type === 'string')) return holds(left, right)
    throw new InterlockError('invalid', `Values of type ${type} and ${typeof right} have no order.`)
  }
}

export const COMPARISONS = {
  '=': (left, right) => left === right,
  '!=': (left, right) => left !== right,
  '<': ordered((left, right) => left < right),
  '<=': ordered((left, right) => left <= right),
  '>': ordered((left, right) => left > right),
  '>=': ordered((left, right) => left >= right),
} satisfies Record<string, Comparison>

export interface Fold {
  add(value: number): void
  result(): number | undefined
}

/** Adds numbers as the decimals that they print as, and rounds once at the end. */
class DecimalSum implements Fold {
  /** Ordinary amounts are whole millionths, which a double adds exactly. */
  #millionths = 0
  #digits = 0n
  #exponent = 0

  add(value: number): void {
    const millionths = Math.round(value * 1e6)
    const sum = this.#millionths + millionths
    if (millionths / 1e6 === value && Math.abs(millionths) < 1e15 && Number.isSafeInteger(sum)) {
      this.#millionths = sum
      return
    }
    const [mantissa = '', exponent] = value.toExponential().split('e')
    const [whole, fraction = ''] = mantissa.split('.')
    this.#addDigits(BigInt(whole + fraction), Number(exponent) - fraction.length)
  }

  result(): number {
    if (this.#digits === 0n) return this.#millionths / 1e6
    this.#addDigits(BigInt(this.#millionths), -6)
    this.#millionths = 0
    return Number(`${this.#digits}e${this.#exponent}`)
  }

  #addDigits(digits: bigint, exponent: number): void {
    const lowest = Math.min(exponent, this.#exponent)
    this.#digits =
      this.#digits * 10n ** BigInt(this.#exponent - lowest) + digits * 10n ** BigInt(exponent - lowest)
    this.#exponent = lowest
  }
}

function extreme(pick: (one: number, other: number) => number): Fold {
  let best: number | undefined
  return {
    add(value) {
      best = pick(best ?? value, value)
    },
    result: () => best,
  }
}

/** A count is a sum of ones. */
export const FOLDS = {
  count: () => new DecimalSum(),
  sum: () => new DecimalSum(),
  min: () => extreme(Math.min),
  max: () => extreme(Math.max),
} satisfies Record<string, () => Fold>
