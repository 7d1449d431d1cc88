export interface Token {
  kind: 'name' | 'variable' | 'string' | 'number' | 'duration' | 'expression' | 'symbol' | 'unknown' | 'end'
  text: string
  start: number
  end: number
}

const BLANK = /\s+|(?:%|\/\/)[^\r\n]*/y
const PATTERNS: readonly [Token['kind'], RegExp][] = [
  ['name', /[a-z]\w*|`[^`\r\n]+`/y],
  ['variable', /[A-Z_]\w*/y],
  ['duration', /\d+(?:\.\d+)?[a-df-z][a-z]*\b/y],
  ['number', /-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/y],
  ['symbol', /:-|[!<>=]=|[(),.:<>=]/y],
]

function endOfMatch(pattern: RegExp, text: string, start: number): number | undefined {
  pattern.lastIndex = start
  return pattern.test(text) ? pattern.lastIndex : undefined
}

/** A string that is left open ends with its line, so that it does not swallow the clauses after it. */
function endOfString(text: string, start: number, quote: string, raw: boolean): number {
  for (let at = start + quote.length; at < text.length; at++) {
    if (text.startsWith(quote, at)) return at + quote.length
    if (text[at] === '\n' && quote.length === 1) return at
    if (text[at] === '\\' && !raw) at++
  }
  return text.length
}

/** The offset just past the brace that closes the one at `start`. Braces in CEL strings and comments do not count. */
export function endOfExpression(text: string, start: number): number | undefined {
  let depth = 0
  for (let at = start; at < text.length; ) {
    const character = text[at]
    if (character === '"' || character === "'") {
      const triple = character.repeat(3)
      const raw = /(?:r|rb)$/i.test(text.slice(Math.max(start, at - 2), at))
      at = endOfString(text, at, text.startsWith(triple, at) ? triple : character, raw)
    } else if (text.startsWith('//', at)) {
      at = endOfMatch(BLANK, text, at) ?? text.length
    } else {
      at++
      if (character === '{') depth++
      if (character === '}' && --depth === 0) return at
    }
  }
  return undefined
}

function scan(text: string, start: number): [kind: Token['kind'], end: number] {
  if (start === text.length) return ['end', start]
  if (text[start] === '"') return ['string', endOfString(text, start, '"', false)]
  if (text[start] === '{') {
    const end = endOfExpression(text, start)
    return end === undefined ? ['unknown', text.length] : ['expression', end]
  }
  for (const [kind, pattern] of PATTERNS) {
    const end = endOfMatch(pattern, text, start)
    if (end !== undefined) return [kind, end]
  }
  return ['unknown', start + String.fromCodePoint(text.codePointAt(start) ?? 0).length]
}

/** The first token at or after `from`. */
export function tokenAt(text: string, from: number): Token {
  let start = from
  for (let end: number | undefined = from; end !== undefined; end = endOfMatch(BLANK, text, start))
    start = end
  const [kind, end] = scan(text, start)
  return { kind, text: text.slice(start, end), start, end }
}
