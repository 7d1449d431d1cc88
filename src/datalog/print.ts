import { formatDuration } from '../base/duration.js'
import type { Atom, Clause, Expression, Literal, Term } from './syntax.js'
import { endOfExpression } from './tokens.js'

function printTerm(term: Term): string {
  return term.kind === 'variable' ? term.name : JSON.stringify(term.value)
}

function printAtom({ relation, terms }: Atom): string {
  const name = /^[a-z]\w*$/.test(relation) ? relation : `\`${relation}\``
  return `${name}(${terms.map(printTerm).join(', ')})`
}

function printExpression({ text }: Expression): string {
  const inline = `{ ${text} }`
  // A comment at the end would swallow the closing brace.
  return endOfExpression(inline, 0) === undefined ? `{ ${text}\n}` : inline
}

function printLiteral(literal: Literal): string {
  switch (literal.kind) {
    case 'atom':
      return printAtom(literal)
    case 'not':
    case 'latest':
      return `${literal.kind} ${printAtom(literal)}`
    case 'compare':
      return `${printTerm(literal.left)} ${literal.operator} ${printTerm(literal.right)}`
    case 'test':
      return printExpression(literal.expression)
    case 'bind':
      return `${literal.variable} ${literal.each ? 'in' : '='} ${printExpression(literal.expression)}`
    case 'within':
      return `${literal.variable} within ${formatDuration(literal.ms)}`
    case 'aggregate': {
      const of = literal.of && literal.fold !== 'count' ? `${printTerm(literal.of)} : ` : ''
      return `${literal.variable} = ${literal.fold}(${of}${literal.body.map(printLiteral).join(', ')})`
    }
  }
}

/** Text that parses back to the same clause. */
export function printClause({ head, body }: Clause): string {
  return `${printAtom(head)}${body.length > 0 ? ' :- ' : ''}${body.map(printLiteral).join(', ')}.`
}
