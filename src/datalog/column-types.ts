import { allConditions, type Condition, type Relation, type Rule, type Slot } from './rules.js'
import type { ColumnType, Mistake } from './syntax.js'

const SCALARS = ['string', 'number', 'bool']

function fits(one: ColumnType = 'any', other: ColumnType = 'any'): boolean {
  return one === other || one === 'any' || other === 'any'
}

function untilSettled(pass: () => boolean): boolean {
  let changed = false
  while (pass()) changed = true
  return changed
}

/** Unlike `some`, visits every item. */
function anyChanged<T>(items: readonly T[], change: (item: T, position: number) => boolean): boolean {
  return items.filter(change).length > 0
}

function narrow(slot: Slot, type: ColumnType | undefined): boolean {
  if (type === undefined || type === slot.type || (slot.type ?? 'any') !== 'any') return false
  slot.type = type
  return true
}

function learnFrom(condition: Condition): boolean {
  switch (condition.kind) {
    case 'atom':
    case 'latest':
      return anyChanged(condition.slots, (slot, column) => narrow(slot, condition.relation.columns[column]))
    case 'compare': {
      const { operator, left, right } = condition
      return operator === '=' && (narrow(left, right.type) || narrow(right, left.type))
    }
    case 'aggregate':
      return narrow(condition.target, 'number')
    default:
      return false
  }
}

function checkExpression(condition: Condition): boolean {
  if (!('expression' in condition) || condition.result) return false
  const result = condition.expression.check(condition.inputs.map((slot) => slot.type ?? 'any'))
  condition.result = result.mistakes.length > 0 ? { ...result, type: 'any' } : result
  if (condition.kind === 'bind') narrow(condition.target, condition.result.type)
  return true
}

function learnRule({ relation, head, body }: Rule): boolean {
  const conditions = allConditions(body)
  const isReady = (condition: Condition) => condition.inputs.every((slot) => slot.type !== undefined)
  const { columns } = relation
  if (relation.isGoal && head[0]) narrow(head[0], columns[0])
  const learnt = untilSettled(
    () =>
      anyChanged(conditions, learnFrom) ||
      conditions.some((condition) => isReady(condition) && checkExpression(condition)) ||
      // What the body leaves open, callers or other clauses may have said.
      anyChanged(head, (slot, column) => slot.type === undefined && narrow(slot, columns[column])),
  )
  const published = anyChanged(head, ({ type }, column) => {
    if (type === undefined || type === columns[column] || (relation.isGoal && column === 0)) return false
    if (columns[column] !== undefined && type !== 'any') return false
    columns[column] = type
    return true
  })
  return learnt || published
}

/** A column that only callers bind has the type that they pass. */
function teachCallees({ body }: Rule): boolean {
  return anyChanged(allConditions(body), (condition) => {
    if (!('relation' in condition)) return false
    const { columns } = condition.relation
    return anyChanged(condition.slots, ({ type }, column) => {
      if (type === undefined || columns[column] !== undefined) return false
      columns[column] = type
      return true
    })
  })
}

function* misfits(relation: Relation, slots: readonly Slot[]): Iterable<Mistake> {
  for (const [column, { name, type }] of slots.entries()) {
    if (fits(type, relation.columns[column])) continue
    yield {
      message: `Column ${column + 1} of "${relation.name}" has type ${relation.columns[column]}, but ${name} has type ${type}.`,
      help: `The columns are ${relation.name}(${relation.columns.map((each) => each ?? 'any').join(', ')}).`,
    }
  }
}

function* mistakesIn(condition: Condition): Iterable<Mistake> {
  function* need({ name, type = 'any' }: Slot, suits: (type: ColumnType) => boolean, help: string) {
    if (type !== 'any' && !suits(type))
      yield { message: `${name} has type ${type}, which does not fit here.`, help }
  }
  switch (condition.kind) {
    case 'compare': {
      const { operator, left, right } = condition
      if (!fits(left.type, right.type)) {
        const message = `${left.name} has type ${left.type}, but ${right.name} has type ${right.type}.`
        yield { message, help: 'Only values of one type can be compared.' }
      } else if (operator !== '=' && operator !== '!=') {
        const typed = (left.type ?? 'any') === 'any' ? right : left
        yield* need(
          typed,
          (type) => type === 'number' || type === 'string',
          'Only numbers and strings have an order.',
        )
      }
      return
    }
    case 'test':
    case 'bind': {
      const { type = 'any', mistakes = [] } = condition.result ?? {}
      yield* mistakes
      if (condition.kind === 'bind') {
        yield* need(condition.target, (own) => fits(own, type), `The expression gives type ${type}.`)
      } else if (!fits(type, 'bool')) {
        yield {
          message: `This condition has type ${type}, not bool.`,
          help: 'To name its value, write X = { … }.',
        }
      }
      return
    }
    case 'within':
      return yield* need(
        condition.subject,
        (type) => !SCALARS.includes(type),
        '"within" needs something that has a time.',
      )
    case 'aggregate':
      for (const slot of [condition.target, condition.of]) {
        if (slot) yield* need(slot, (type) => type === 'number', `"${condition.fold}" works with numbers.`)
      }
      return
    default:
      yield* misfits(condition.relation, condition.slots)
  }
}

/** Infers the type of every column and variable, and checks each expression once. */
export function checkTypes(strata: readonly Relation[][], mistakes: Mistake[]): void {
  const groups = strata.map((stratum) => stratum.flatMap((relation) => relation.rules))
  const learn = (rules: Rule[]) => untilSettled(() => anyChanged(rules, learnRule))
  do for (const rules of groups) learn(rules)
  while (anyChanged(groups.flat(), teachCallees))

  for (const rule of groups.flat()) {
    for (const condition of allConditions(rule.body)) {
      checkExpression(condition)
      for (const mistake of mistakesIn(condition))
        mistakes.push({ ...mistake, span: mistake.span ?? condition.span })
    }
    for (const mistake of misfits(rule.relation, rule.head)) mistakes.push({ ...mistake, span: rule.span })
  }
}
