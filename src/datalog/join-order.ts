import {
  type Condition,
  fullPattern,
  inPattern,
  isBound,
  isWildcard,
  patternOf,
  type Relation,
  type Rule,
  type Slot,
} from './rules.js'
import type { Mistake, Span } from './syntax.js'

/** Each way of asking a relation gets its own plan, and their number could grow exponentially. */
const MAX_PATTERNS = 256

type Bound = ReadonlySet<Slot>

function unbound({ name }: Slot, span: Span | undefined, help?: string): Mistake {
  return {
    message: `Nothing gives ${name} a value.`,
    help: help ?? `Use ${name} in a relation that is not negated, or set it with "=".`,
    span,
  }
}

function whyNeeded(condition: Condition): string | undefined {
  if (condition.kind === 'latest') return '"latest" picks the first column. The others must be known, or "_".'
  if (condition.kind === 'aggregate')
    return 'It is also used outside the aggregate, so it must be bound there.'
  if (condition.kind !== 'atom') return undefined
  return `"${condition.relation.name}" cannot list its values, so another condition must bind it.`
}

/** Decides in which order a body's conditions run, and so whether they can run at all. */
export class JoinOrder {
  readonly #answerable = new Map<Relation, Map<number, boolean>>()

  /** Whether the relation can be answered when only the columns in `pattern` are known. */
  canAnswer(relation: Relation, pattern: number): boolean {
    if (relation.mode !== 'asked') return true
    const known = this.#answerable.get(relation) ?? new Map<number, boolean>()
    this.#answerable.set(relation, known)
    let answer = known.get(pattern)
    if (answer === undefined) {
      if (known.size >= MAX_PATTERNS) return false
      answer = relation.rules.every((rule) => !this.mistakeIn(rule, pattern))
      known.set(pattern, answer)
    }
    return answer
  }

  mistakeIn(rule: Rule, pattern: number): Mistake | undefined {
    const bound = new Set(rule.head.filter((_, column) => inPattern(pattern, column)))
    return this.#mistakeInBody(rule.body, bound, rule.head, rule.span)
  }

  /** The conditions that can run, in the order to run them. Adds what they bind to `bound`. */
  arrange(body: readonly Condition[], bound: Set<Slot>): Condition[] {
    const waiting = new Set(body)
    const arranged: Condition[] = []
    for (let next = this.#pick(waiting, bound); next; next = this.#pick(waiting, bound)) {
      waiting.delete(next)
      arranged.push(next)
      for (const slot of next.outputs) bound.add(slot)
    }
    return arranged
  }

  /**
   * Filters go first and in written order. That also keeps an expression behind its guards: a condition
   * that mentions only the expression's inputs is a filter by the time the expression can run.
   */
  #pick(waiting: Iterable<Condition>, bound: Bound): Condition | undefined {
    const ready = [...waiting].filter((condition) => !this.#missing(condition, bound))
    const isFilter = ({ outputs }: Condition) =>
      outputs.every((slot) => isWildcard(slot) || isBound(slot, bound))
    const cheap = ready.find(isFilter) ?? ready.find(({ kind }) => kind !== 'atom' && kind !== 'aggregate')
    if (cheap) return cheap
    // An aggregate scans, so the atoms written before it get their chance to fail first.
    if (ready[0]?.kind !== 'atom') return ready[0]
    const score = ({ kind, outputs }: Condition) =>
      kind === 'atom' ? outputs.filter((slot) => isBound(slot, bound)).length : -1
    return ready.reduce((best, condition) => (score(condition) > score(best) ? condition : best))
  }

  /** A variable that keeps the condition from running. */
  #missing(condition: Condition, bound: Bound): Slot | undefined {
    const isFree = (slot: Slot) => !isBound(slot, bound)
    if (condition.kind === 'compare' && condition.operator === '=' && !condition.inputs.every(isFree)) {
      return undefined
    }
    const input = condition.inputs.find(isFree)
    if (input || !('relation' in condition)) return input
    const { relation, slots } = condition
    const full = fullPattern(relation)
    const pattern = patternOf(slots, bound)
    // A relation that nobody can answer has a mistake of its own, which callers need not repeat.
    if (!this.canAnswer(relation, full) || this.canAnswer(relation, pattern)) return undefined
    const isNeeded = (slot: Slot, column: number) =>
      isFree(slot) && !this.canAnswer(relation, full ^ (1 << column))
    return slots.find(isNeeded) ?? slots.find(isFree)
  }

  #mistakeInBody(
    body: Condition[],
    bound: Set<Slot>,
    wanted: Slot[],
    span: Span | undefined,
  ): Mistake | undefined {
    this.arrange(body, bound)
    for (const condition of body) {
      const missing = this.#missing(condition, bound)
      if (missing) return unbound(missing, condition.span, whyNeeded(condition))
      if (condition.kind !== 'aggregate') continue
      const { of, inputs } = condition
      const inner = this.#mistakeInBody(condition.body, new Set(inputs), of ? [of] : [], condition.span)
      if (inner) return inner
    }
    const missing = wanted.find((slot) => !isBound(slot, bound))
    return missing && unbound(missing, span)
  }
}
