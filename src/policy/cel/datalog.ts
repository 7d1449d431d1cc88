import type { ColumnType, Expression, Mistake, Span } from '../../datalog/syntax.js'
import { OUTCOME_FIELDS } from '../../history/fields.js'
import { type Compiled, Compiler, type Report } from './compiler.js'
import type { Scope } from './formulas.js'

const CEL_TYPES = new Map([
  ['call', 'Call'],
  ['message', 'Message'],
  ['string', 'string'],
  ['number', 'double'],
  ['bool', 'bool'],
])
const COLUMN_TYPES = new Map([...CEL_TYPES].map(([column, cel]) => [cel, column])).set('int', 'number')

/** Datalog has one kind of number. */
function toColumn(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(toColumn)
  return typeof value === 'bigint' ? Number(value) : value
}

/**
 * CEL between braces in a Datalog file. Without a policy's scope, it has no `values`. The `settled` variables
 * stand for calls whose outcome is recorded, so that nothing about them can change.
 */
export function compileDatalogExpression(
  text: string,
  span: Span,
  { compiler, inspect }: Omit<Scope, 'variables'> = { compiler: new Compiler(new Map()), inspect() {} },
  settled: ReadonlySet<string> = new Set(),
): Expression {
  const inputs = compiler.freeVariables(text).filter((name) => /^[A-Z]/.test(name))
  let compiled: Compiled | undefined

  function compile(types: readonly ColumnType[], report: Report): Compiled {
    const variables = inputs.map((name, index) => [name, CEL_TYPES.get(types[index] ?? 'any') ?? 'dyn'])
    return compiler.compile(text, Object.fromEntries(variables), report)
  }

  return {
    text,
    inputs,
    check(types) {
      const mistakes: Mistake[] = []
      const report: Report = (offset, message, help) =>
        void mistakes.push({ message, help, span: { ...span, start: span.start + offset } })
      compiled = compile(types, report)
      let volatile = false
      for (const reference of compiled.references) {
        const type = types[inputs.indexOf(reference.variable)]
        const field = reference.path[0]?.name
        if (type === 'call') inspect(reference, report)
        // A column of any type may hold a call, and a call that is passed along whole may have any field read.
        if (
          field === undefined
            ? type === 'call' && text !== reference.variable
            : OUTCOME_FIELDS.includes(field)
        ) {
          volatile ||= (type === 'call' || type === 'any') && !settled.has(reference.variable)
        }
      }
      const member = /^(?:list|optional)<(\w+)>$/.exec(compiled.type)?.[1] ?? compiled.type
      return { type: COLUMN_TYPES.get(member) ?? 'any', volatile, mistakes }
    },
    evaluate(values) {
      compiled ??= compile([], () => {})
      const variables: Record<string, unknown> = {}
      for (const [index, name] of inputs.entries()) variables[name] = values[index]
      return toColumn(compiled.evaluate(variables))
    },
  }
}
