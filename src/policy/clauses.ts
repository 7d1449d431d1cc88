import { suggest } from '../base/suggest.js'
import { parseProgram } from '../datalog/parse.js'
import type { Clause, Expression, Literal, Mistake, Span } from '../datalog/syntax.js'
import type { Call } from '../history/call.js'
import { compileDatalogExpression } from './cel/datalog.js'
import type { Scope } from './cel/formulas.js'
import type { Document, Reader } from './documents.js'
import { Inspector, subjectOf } from './inspect.js'
import { problemIn } from './problem.js'
import { atomsIn } from './program/datalog-needs.js'
import type { Names } from './site.js'
import type { RuleContext } from './steps.js'
import type { Vocabulary } from './vocabulary.js'

/** Parses the policy's Datalog files. Whether the clauses make a sound program is checked when it is compiled. */
export function readClauses(
  main: Document,
  reader: Reader,
  { vocabulary, contracts }: RuleContext,
): Clause[] {
  const inspector = new Inspector(vocabulary, main)
  const anyCall = subjectOf([...contracts.keys()], contracts)
  const scope: Omit<Scope, 'variables'> = {
    compiler: vocabulary.compiler,
    inspect: (reference, report) => inspector.call(reference, anyCall, report),
  }
  const spans = new Map<Expression, Span>()
  const compile = (cel: string, span: Span, settled?: ReadonlySet<string>) => {
    const expression = compileDatalogExpression(cel, span, scope, settled)
    spans.set(expression, span)
    return expression
  }
  const recompile: Recompile = (expression, settled) =>
    compile(expression.text, spans.get(expression) as Span, settled)

  return (main.written.datalog ?? []).flatMap((file, index) => {
    const text = reader.read(file)
    if (text === undefined) {
      main.site
        .at('datalog', index)
        .error(`The file "${file}" cannot be read`, "A path starts from the policy's folder.")
      return []
    }
    const { clauses, mistakes } = parseProgram(file, text, compile)
    for (const { span, message, help } of [...mistakes, ...unknownNames(clauses, vocabulary)])
      reader.problems.push(problemIn(file, text, span?.start ?? 0, message, help))
    return clauses.map((clause) => ({ ...clause, body: settle(clause.body, recompile) }))
  })
}

/** A misspelt constant would make a clause that silently cannot hold. */
function unknownNames(clauses: readonly Clause[], { tools, verbs, labels, agents }: Vocabulary): Mistake[] {
  const choices = new Map<string, [kind: string, known: Names]>([
    ['tool', ['tool', tools]],
    ['answered', ['tool', tools]],
    ['does', ['verb', new Set([...verbs, 'effect'])]],
    ['label', ['label', labels]],
    ['agent', ['agent', agents]],
  ])
  return clauses
    .flatMap(({ body }) => atomsIn(body))
    .flatMap(({ relation, terms: [, term], span }) => {
      const [kind, known] = choices.get(relation) ?? []
      const name = term?.kind === 'constant' ? term.value : undefined
      if (!known || typeof name !== 'string' || known.has(name)) return []
      return [{ message: `Unknown ${kind} "${name}"`, help: suggest(name, known.keys()), span }]
    })
}

type Recompile = (expression: Expression, settled: ReadonlySet<string>) => Expression

/**
 * Beside `answered(C, _)`, what an expression reads of C cannot change, so the clause can be stored and
 * indexed. The join may still try the expression on a running call first: that has no result, and no row.
 */
function settle(body: readonly Literal[], recompile: Recompile): Literal[] {
  const answered = new Set(
    body.flatMap((literal) => {
      const call = literal.kind === 'atom' && literal.relation === 'answered' ? literal.terms[0] : undefined
      return call?.kind === 'variable' ? [call.name] : []
    }),
  )
  return body.map((literal) => {
    if (literal.kind === 'aggregate') return { ...literal, body: settle(literal.body, recompile) }
    if (!('expression' in literal) || !literal.expression.inputs.some((name) => answered.has(name)))
      return literal
    const expression = recompile(literal.expression, answered)
    const nothing = literal.kind === 'test' ? false : undefined
    const evaluate: Expression['evaluate'] = (values) =>
      expression.inputs.some((name, at) => answered.has(name) && !(values[at] as Call).outcome)
        ? nothing
        : expression.evaluate(values)
    return { ...literal, expression: { ...expression, evaluate } }
  })
}
