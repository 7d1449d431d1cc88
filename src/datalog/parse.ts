import { parseDuration } from '../base/duration.js'
import type { Atom, Clause, Expression, Literal, Mistake, Span, Term } from './syntax.js'
import { type Token, tokenAt } from './tokens.js'

type CompileExpression = (text: string, span: Span) => Expression

const MAX_AGGREGATE_DEPTH = 8
const OPERATORS = ['=', '!=', '<', '<=', '>', '>='] as const
const FOLDS = ['count', 'sum', 'min', 'max'] as const
const TERM_HELP = 'Variables start with a capital letter, and strings go in double quotes.'

class SyntaxMistake {
  constructor(readonly mistake: Mistake) {}
}

class Parser {
  #previous: Token
  #token: Token

  constructor(
    readonly file: string,
    readonly text: string,
    readonly compileExpression: CompileExpression,
  ) {
    this.#token = tokenAt(text, 0)
    this.#previous = this.#token
  }

  program(): { clauses: Clause[]; mistakes: Mistake[] } {
    const clauses: Clause[] = []
    const mistakes: Mistake[] = []
    while (this.#token.kind !== 'end') {
      const first = this.#token
      try {
        clauses.push(this.#clause())
      } catch (error) {
        if (!(error instanceof SyntaxMistake)) throw error
        mistakes.push(error.mistake)
        this.#skipClause(first)
      }
    }
    return { clauses, mistakes }
  }

  /** Skips to a full stop, or to a line that opens with a name and does not continue the one before. */
  #skipClause(first: Token): void {
    while (this.#token.kind !== 'end') {
      const opensLine = this.#token.kind === 'name' && this.text[this.#token.start - 1] === '\n'
      if (opensLine && this.#token !== first && ![',', ':-'].includes(this.#previous.text)) return
      if (this.#advance().text === '.' && this.text[this.#previous.end]?.match(/\w/) == null) return
    }
  }

  #clause(): Clause {
    const { start } = this.#token
    const head = this.#atom()
    const body = this.#take(':-') ? this.#body(0) : []
    if (!this.#take('.')) this.#expected(body.length > 0 ? '"," or "."' : '":-" or "."')
    return { head, body, span: this.#spanFrom(start) }
  }

  #body(depth: number): Literal[] {
    if (depth > MAX_AGGREGATE_DEPTH) {
      this.#fail(
        `Aggregates nest more than ${MAX_AGGREGATE_DEPTH} deep.`,
        'Give the inner one its own relation.',
      )
    }
    const body: Literal[] = []
    do {
      const { start } = this.#token
      body.push({ ...this.#literal(depth), span: this.#spanFrom(start) })
    } while (this.#take(','))
    return body
  }

  #literal(depth: number): Literal {
    const { kind, text, end } = this.#token
    if (kind === 'expression') return { kind: 'test', expression: this.#expression() }
    if (kind === 'name') {
      const following = tokenAt(this.text, end)
      if ((text === 'not' || text === 'latest') && following.kind !== 'symbol') {
        this.#advance()
        return { kind: text, ...this.#atom() }
      }
      if (following.text === '(' || !this.#atBoolean()) return { kind: 'atom', ...this.#atom() }
    }
    const left = this.#term('a condition')
    const operator = OPERATORS.find((symbol) => this.#take(symbol))
    const about = left.kind === 'variable' ? this.#aboutVariable(left.name, operator, depth) : undefined
    if (about) return about
    if (operator) return { kind: 'compare', operator, left, right: this.#term('a variable or a constant') }
    return this.#expected(
      'a comparison, "in" or "within"',
      'Compare with =, !=, <, <=, > or >=. Anything else goes between braces, as in { X.size > 1 }.',
    )
  }

  #aboutVariable(variable: string, operator: string | undefined, depth: number): Literal | undefined {
    if (operator === undefined) {
      if (this.#take('in')) return { kind: 'bind', variable, each: true, expression: this.#expression() }
      return this.#take('within') ? { kind: 'within', variable, ms: this.#durationMs() } : undefined
    }
    if (operator !== '=') return undefined
    if (this.#token.kind === 'expression') {
      return { kind: 'bind', variable, each: false, expression: this.#expression() }
    }
    const fold = FOLDS.find((name) => this.#take(name))
    if (!fold) return undefined
    if (!this.#take('(')) this.#expected('"("')
    const of = fold === 'count' ? undefined : this.#term('the variable to aggregate')
    if (of && !this.#take(':')) this.#expected('":"', `Write ${fold}(Amount : conditions).`)
    const body = this.#body(depth + 1)
    if (!this.#take(')')) this.#expected('"," or ")"')
    return { kind: 'aggregate', variable, fold, ...(of && { of }), body }
  }

  #atom(): Atom {
    if (this.#token.kind !== 'name') this.#expected('a relation', 'Its name starts with a lower-case letter.')
    const relation = this.#advance().text.replaceAll('`', '')
    const terms: Term[] = []
    if (this.#take('(') && !this.#take(')')) {
      do terms.push(this.#term('a variable or a constant'))
      while (this.#take(','))
      if (!this.#take(')')) this.#expected('"," or ")"')
    }
    return { relation, terms }
  }

  #term(wanted: string): Term {
    if (this.#token.kind === 'variable') return { kind: 'variable', name: this.#advance().text }
    const value = this.#constant() ?? this.#expected(wanted, TERM_HELP)
    this.#advance()
    return { kind: 'constant', value }
  }

  #constant(): string | number | boolean | undefined {
    const { kind, text } = this.#token
    if (this.#atBoolean()) return text === 'true'
    if (kind === 'number') {
      const value = Number(text)
      const rounded = /^-?\d+$/.test(text) && !Number.isSafeInteger(value) && String(value) !== text
      if (Number.isFinite(value) && !rounded) return value
      this.#fail('This number is too large to hold exactly.', 'Write it as a string.')
    }
    if (kind !== 'string') return undefined
    try {
      return JSON.parse(text) as string
    } catch {
      return this.#fail(
        'This string is not closed, or holds a bad escape.',
        'Strings are written as in JSON.',
      )
    }
  }

  #atBoolean(): boolean {
    return this.#token.text === 'true' || this.#token.text === 'false'
  }

  #durationMs(): number {
    const ms =
      parseDuration(this.#token.text) ?? this.#expected('a duration', 'Write one like 45s, 2h or 30d.')
    this.#advance()
    return ms
  }

  #expression(): Expression {
    if (this.#token.kind !== 'expression') this.#expected('an expression between braces')
    const token = this.#advance()
    const inner = token.text.slice(1, -1).trimStart()
    const start = token.end - 1 - inner.length
    const text = inner.trimEnd()
    return this.compileExpression(text, { file: this.file, start, end: start + text.length })
  }

  #advance(): Token {
    this.#previous = this.#token
    this.#token = tokenAt(this.text, this.#token.end)
    return this.#previous
  }

  #take(text: string): boolean {
    if (this.#token.text !== text) return false
    this.#advance()
    return true
  }

  #spanFrom(start: number): Span {
    return { file: this.file, start, end: this.#previous.end }
  }

  #expected(wanted: string, help?: string): never {
    const { kind, text } = this.#token
    if (kind === 'unknown' && text.startsWith('{')) this.#fail('This "{" is never closed.')
    const found = kind === 'end' ? 'the end of the file' : JSON.stringify(text.slice(0, 40))
    this.#fail(`Expected ${wanted}, but found ${found}.`, help)
  }

  #fail(message: string, help?: string): never {
    const { start, end } = this.#token
    throw new SyntaxMistake({ message, ...(help && { help }), span: { file: this.file, start, end } })
  }
}

/** Reads every clause that it can. `compileExpression` must not throw: an expression reports through `check`. */
export function parseProgram(
  file: string,
  text: string,
  compileExpression: CompileExpression,
): { clauses: Clause[]; mistakes: Mistake[] } {
  return new Parser(file, text, compileExpression).program()
}
