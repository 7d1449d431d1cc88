import type { Atom, Clause, Literal, Row, Term, Value } from '../syntax.js'
import { COMPUTED, clockAt } from './example.js'

type Binding = Readonly<Record<string, Value>>
export type Model = Map<string, Row[]>

function valueIn(binding: Binding, term: Term): Value | undefined {
  return term.kind === 'constant' ? term.value : binding[term.name]
}

function unify(terms: readonly Term[], row: Row, binding: Binding): Binding[] {
  const extended = { ...binding }
  const fits = terms.every((term, column) => {
    if (term.kind === 'constant') return term.value === row[column]
    if (term.name === '_') return true
    extended[term.name] ??= row[column] as Value
    return extended[term.name] === row[column]
  })
  return fits ? [extended] : []
}

function distinct(rows: Iterable<Row>): Row[] {
  return [...new Map([...rows].map((row) => [row.join(), row])).values()]
}

function matches({ relation, terms }: Atom, binding: Binding, model: Model): Binding[] {
  const known = terms.map((term) => valueIn(binding, term))
  const computed = COMPUTED.find(({ name }) => name === relation)?.rows(known, clockAt(0))
  return (computed ? distinct(computed) : (model.get(relation) ?? [])).flatMap((row) =>
    unify(terms, row, binding),
  )
}

function extend(literal: Literal, binding: Binding, model: Model): Binding[] {
  const keepIf = (holds: unknown) => (holds ? [binding] : [])
  const set = (name: string, value: unknown) => unify([{ kind: 'variable', name }], [value as Value], binding)
  switch (literal.kind) {
    case 'atom':
      return matches(literal, binding, model)
    case 'not':
      return keepIf(matches(literal, binding, model).length === 0)
    case 'latest': {
      const agrees = (row: Row) => unify(literal.terms.slice(1), row.slice(1), binding).length > 0
      const row = model.get(literal.relation)?.findLast(agrees)
      return row ? unify(literal.terms, row, binding) : []
    }
    case 'compare': {
      if (literal.operator === '=')
        return unify([literal.left], [valueIn(binding, literal.right) as Value], binding)
      const gap = Number(valueIn(binding, literal.left)) - Number(valueIn(binding, literal.right))
      const holds = {
        '!=': gap !== 0,
        '<': gap < 0,
        '<=': gap <= 0,
        '>': gap > 0,
        '>=': gap >= 0,
      }
      return keepIf(holds[literal.operator])
    }
    case 'test':
    case 'bind': {
      const result = literal.expression.evaluate(
        literal.expression.inputs.map((name) => binding[name] as Value),
      )
      if (literal.kind === 'test') return keepIf(result)
      return [...new Set(literal.each ? (result as Value[]) : [result])].flatMap((v) =>
        set(literal.variable, v),
      )
    }
    case 'aggregate': {
      const { of, fold, body, variable } = literal
      const values = solve(body, binding, model).map((each) => (of ? Number(valueIn(each, of)) : 1))
      if (fold === 'min' || fold === 'max')
        return values.length > 0 ? set(variable, Math[fold](...values)) : []
      const total = values.reduce((sum, value) => sum + value, 0)
      return set(variable, total)
    }
    case 'within':
      throw new Error('The reference evaluator has no clock.')
  }
}

function solve(body: readonly Literal[], start: Binding, model: Model): Binding[] {
  return body.reduce((bindings, literal) => bindings.flatMap((each) => extend(literal, each, model)), [start])
}

/** The naive model: bodies left to right, and each stratum over and over until it adds nothing. */
export function referenceModel(
  strata: readonly (readonly Clause[])[],
  base: readonly [string, Row][],
): Model {
  const model: Model = new Map()
  const add = (relation: string, rows: Row[]) => {
    const before = model.get(relation) ?? []
    const after = distinct([...before, ...rows])
    model.set(relation, after)
    return after.length > before.length
  }
  const apply = ({ head, body }: Clause) => {
    const rows = solve(body, {}, model).map((binding) =>
      head.terms.map((term) => valueIn(binding, term) as Value),
    )
    return add(head.relation, rows)
  }
  for (const [relation, row] of base) add(relation, [row])
  for (const clauses of strata) while (clauses.some(apply));
  return model
}
