import { InterlockError } from '../base/errors.js'
import type { Condition, Slot } from './rules.js'
import type { Emit, Run } from './run.js'
import type { Row, Value } from './syntax.js'
import { SeenRows } from './table.js'
import { COMPARISONS, FOLDS, toValue, wrongResult } from './values.js'

export interface Frame {
  values: Value[]
  run: Run
  emit: Emit
}

/**
 * Runs the rest of a body. It returns STOP, or its *blame*: a bit for each earlier scan that could lead to
 * something new by moving to another row. A scan that is not blamed gives up at once, so a failure that has
 * nothing to do with it is not repeated for each of its rows.
 */
export type Step = (frame: Frame) => number

export const STOP = -1
export const BLAME_ALL = 2 ** 30 - 1

/** A condition's place in its body. */
export interface Link {
  /** Those of its slots that have a value when it starts. */
  known: ReadonlySet<Slot>
  /** The scans that those values came from. */
  blame: number
  /** Its own bit, if it scans. */
  bit: number
  next: Step
}

type Of<Kind> = Extract<Condition, { kind: Kind }>

export function reader(slots: readonly Slot[]): (values: Row) => Value[] {
  const places = slots.map((slot) => slot.index)
  return (values) => places.map((place) => values[place] as Value)
}

/** Gives `target` a value, or compares it with the one that it has. */
function assigner(target: Slot, { known, blame, next }: Link): (frame: Frame, value?: Value) => number {
  const { index } = target
  if (known.has(target)) return (frame, value) => (frame.values[index] === value ? next(frame) : blame)
  return (frame, value) => {
    if (value === undefined) return blame
    frame.values[index] = value
    return next(frame)
  }
}

function evaluator({ expression, inputs }: Of<'test' | 'bind'>): (frame: Frame) => unknown {
  const read = reader(inputs)
  return (frame) => expression.evaluate(read(frame.values))
}

export function compareStep({ operator, left, right }: Of<'compare'>, link: Link): Step {
  const { known, blame, next } = link
  if (operator === '=') {
    const [source, target] = known.has(left) ? [left, right] : [right, left]
    const assign = assigner(target, link)
    return (frame) => assign(frame, frame.values[source.index])
  }
  const holds = COMPARISONS[operator]
  return (frame) =>
    holds(frame.values[left.index] as Value, frame.values[right.index] as Value) ? next(frame) : blame
}

export function withinStep({ subject, ms }: Of<'within'>, { blame, next }: Link): Step {
  return (frame) => {
    const { host } = frame.run
    return host.now - host.timeOf(frame.values[subject.index] as Value) <= ms ? next(frame) : blame
  }
}

export function testStep(test: Of<'test'>, { blame, next }: Link): Step {
  const evaluate = evaluator(test)
  return (frame) => {
    let result: unknown = false
    try {
      result = evaluate(frame)
    } catch (error) {
      frame.run.passOver(error)
    }
    if (typeof result !== 'boolean') throw wrongResult(test.expression, 'true or false')
    return result ? next(frame) : blame
  }
}

export function bindStep(bind: Of<'bind'>, link: Link): Step {
  const { expression, target } = bind
  const evaluate = evaluator(bind)
  const assign = assigner(target, link)
  if (!bind.each) return (frame) => assign(frame, toValue(evaluate(frame), expression))
  const isKnown = link.known.has(target)
  return (frame) => {
    const list = evaluate(frame) ?? []
    if (!Array.isArray(list)) throw wrongResult(expression, 'a list')
    let blame = link.blame
    for (const member of list) {
      frame.run.step()
      const value = toValue(member, expression)
      if (value === undefined || (isKnown && value !== frame.values[target.index])) continue
      const outcome = assign(frame, value)
      if (outcome === STOP || (outcome & link.bit) === 0) return outcome
      blame |= outcome
    }
    return blame
  }
}

/** `body` emits the frame's values once for each way that it holds. */
export function aggregateStep(
  { fold, of, target, body: conditions }: Of<'aggregate'>,
  body: Step,
  link: Link,
): Step {
  const assign = assigner(target, link)
  const readBinding = reader(conditions.flatMap((condition) => condition.outputs))
  // Everything else gives each of its rows once.
  const canRepeat = conditions.some(
    (c) => (c.kind === 'bind' && c.each) || (c.kind === 'atom' && c.relation.computed),
  )
  return (frame) => {
    const folded = FOLDS[fold]()
    const seen = canRepeat ? new SeenRows() : undefined
    const emit: Emit = (values) => {
      if (seen && !seen.isNew(readBinding(values))) return false
      const value = of && fold !== 'count' ? values[of.index] : 1
      if (typeof value !== 'number' || !Number.isFinite(value)) {
        throw new InterlockError(
          'invalid',
          `"${fold}" met a value of ${of?.name} that is not a finite number.`,
        )
      }
      folded.add(value)
      return false
    }
    frame.run.exhaustively(() => body({ values: frame.values, run: frame.run, emit }))
    return assign(frame, folded.result())
  }
}
