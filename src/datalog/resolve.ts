import { suggest } from '../base/suggest.js'
import { counted } from '../base/wording.js'
import { allConditions, type Condition, isWildcard, type Relation, type Rule, type Slot } from './rules.js'
import type { Atom, Clause, Literal, Mistake, Span, Term } from './syntax.js'

const MAX_COLUMNS = 24
const MAX_CONDITIONS = 128

type Scope = Map<string, Slot>

function countLiterals(body: readonly Literal[]): number {
  return body.reduce((sum, each) => sum + 1 + (each.kind === 'aggregate' ? countLiterals(each.body) : 0), 0)
}

/** Turns one clause's names into relations and slots. */
class Resolver {
  readonly #slots: Slot[] = []
  /** Named variables that have been seen only once, and where. */
  readonly #lone = new Map<Slot, Span | undefined>()
  #span: Span | undefined
  #broken = false

  constructor(
    readonly relations: ReadonlyMap<string, Relation>,
    readonly clause: Clause,
    readonly mistakes: Mistake[],
  ) {
    this.#span = clause.span
  }

  rule(): Rule | undefined {
    const { clause } = this
    if (countLiterals(clause.body) > MAX_CONDITIONS || clause.head.terms.length > MAX_COLUMNS) {
      return this.#refuse(
        `This clause of "${clause.head.relation}" is too large to evaluate in bounded work.`,
        `A clause may have ${MAX_CONDITIONS} conditions and ${MAX_COLUMNS} columns. Split it up.`,
      )
    }
    const relation = this.#relation(clause.head)
    if (relation?.mode === 'base' || relation?.mode === 'computed') {
      return this.#refuse(
        `"${relation.name}" is built in, so no clause can define it.`,
        'Choose another name.',
      )
    }
    const scope: Scope = new Map()
    const head = clause.head.terms.map((term) => this.#term(term, scope))
    if (head.some(isWildcard) && !(relation?.isGoal && head.findLastIndex(isWildcard) === 0)) {
      this.#refuse('"_" cannot stand in a head.', 'Use a variable that the body binds, or a constant.')
    }
    const body = this.#body(clause.body, scope)
    if (!relation || this.#broken) return undefined
    if (relation.isGoal && head[0]) this.#lone.delete(head[0])
    // A generated clause has no typing errors.
    if (clause.span) this.#reportLoneVariables()
    return { relation, head, body, slots: this.#slots, span: clause.span }
  }

  #reportLoneVariables(): void {
    for (const [{ name }, span] of this.#lone) {
      const help = 'Check its spelling, or write "_" for a value that does not matter.'
      this.mistakes.push({ message: `The variable ${name} is used only once.`, help, span })
    }
  }

  #body(literals: readonly Literal[], scope: Scope): Condition[] {
    const conditions = literals.map((literal) => this.#condition(literal, scope))
    // Only now is it known which of an aggregate's variables also occur outside it.
    literals.forEach((literal, position) => {
      const aggregate = conditions[position]
      if (literal.kind !== 'aggregate' || aggregate?.kind !== 'aggregate') return
      const inner = new Map(scope)
      this.#span = aggregate.span
      aggregate.of = literal.of && this.#term(literal.of, inner)
      aggregate.body = this.#body(literal.body, inner)
      const mentioned = new Set([aggregate.of, ...aggregate.body.flatMap((c) => [...c.inputs, ...c.outputs])])
      aggregate.inputs = [...scope.values()].filter((slot) => mentioned.has(slot))
    })
    return conditions.filter((condition) => condition !== undefined)
  }

  #condition(literal: Literal, scope: Scope): Condition | undefined {
    const span = literal.span ?? this.clause.span
    this.#span = span
    const variable = (name: string) => this.#term({ kind: 'variable', name }, scope)
    switch (literal.kind) {
      case 'compare': {
        const [left, right] = [this.#term(literal.left, scope), this.#term(literal.right, scope)]
        const outputs = literal.operator === '=' ? [left, right] : []
        return { ...literal, span, left, right, inputs: [left, right], outputs }
      }
      case 'test':
        return { ...literal, span, inputs: literal.expression.inputs.map(variable), outputs: [] }
      case 'bind': {
        const target = variable(literal.variable)
        return {
          ...literal,
          span,
          target,
          inputs: literal.expression.inputs.map(variable),
          outputs: [target],
        }
      }
      case 'within': {
        const subject = variable(literal.variable)
        return { ...literal, span, subject, inputs: [subject], outputs: [] }
      }
      case 'aggregate': {
        const target = variable(literal.variable)
        return { ...literal, span, target, of: undefined, body: [], inputs: [], outputs: [target] }
      }
      default: {
        const relation = this.#relation(literal)
        const slots = literal.terms.map((term) => this.#term(term, scope))
        const { kind } = literal
        const inputs = slots.filter((slot, column) => {
          if (relation?.computed?.inputs.includes(column)) return true
          return !isWildcard(slot) && (kind === 'not' || (kind === 'latest' && column > 0))
        })
        return relation && { kind, span, relation, slots, inputs, outputs: kind === 'not' ? [] : slots }
      }
    }
  }

  #relation({ relation: name, terms }: Atom): Relation | undefined {
    const relation = this.relations.get(name)
    if (!relation) return this.#refuse(`Unknown relation "${name}".`, suggest(name, this.relations.keys()))
    const { columns } = relation
    if (columns.length === terms.length) return relation
    return this.#refuse(
      `"${name}" has ${counted(columns.length, 'column')}, but is given ${terms.length}.`,
      `Write ${name}(${columns.map((type) => type ?? '_').join(', ')}).`,
    )
  }

  #term(term: Term, scope: Scope): Slot {
    if (term.kind === 'constant') {
      const type = typeof term.value === 'boolean' ? 'bool' : typeof term.value
      return this.#add({ name: JSON.stringify(term.value), constant: term.value, type })
    }
    const known = scope.get(term.name)
    if (known) {
      this.#lone.delete(known)
      return known
    }
    const slot = this.#add({ name: term.name, constant: undefined, type: undefined })
    if (!isWildcard(slot)) scope.set(slot.name, slot)
    if (!slot.name.startsWith('_')) this.#lone.set(slot, this.#span)
    return slot
  }

  #add(fields: Omit<Slot, 'index'>): Slot {
    const slot = { index: this.#slots.length, ...fields }
    this.#slots.push(slot)
    return slot
  }

  #refuse(message: string, help: string): undefined {
    this.#broken = true
    this.mistakes.push({ message, help, span: this.#span })
  }
}

export function newRelation(name: string, columns: Relation['columns'], mode: Relation['mode']): Relation {
  return { name, columns, mode, isGoal: false, rules: [], reads: new Set() }
}

/** Gives each relation its rules. A clause whose names do not resolve is left out, so that it causes no more mistakes. */
export function resolveClauses(
  relations: ReadonlyMap<string, Relation>,
  clauses: readonly Clause[],
  mistakes: Mistake[],
): void {
  for (const clause of clauses) {
    const rule = new Resolver(relations, clause, mistakes).rule()
    if (!rule) continue
    rule.relation.rules.push(rule)
    for (const condition of allConditions(rule.body)) {
      if ('relation' in condition) rule.relation.reads.add(condition.relation)
    }
  }
}
