import type { Json } from '../../base/json.js'
import { closingQuote, resolveEscapes } from './quoted-text.js'

const MAX_DEPTH = 64
const ESCAPES = {
  '0': '\0',
  a: '\x07',
  b: '\b',
  t: '\t',
  n: '\n',
  v: '\v',
  f: '\f',
  r: '\r',
  e: '\x1b',
  N: '\x85',
  _: '\xa0',
  L: '\u2028',
  P: '\u2029',
  ' ': ' ',
  '"': '"',
  '/': '/',
  '\\': '\\',
}
const INDICATOR = /^(?:[\s,[\]{}#&*!|>'"%@`]|[-?:](?: |$))/
const NOT_PLAIN = /: |:$| #|\t| $/
const BLOCK_HEADER = /^([|>])([+-]?)$/

const indentOf = (line: string): number => line.search(/[^ ]|$/)
const isItem = (text: string): boolean => text === '-' || text.startsWith('- ')

/** The offset of the quote that closes a scalar opened at the start of the text, or -1. */
function quoteEnd(text: string): number {
  if (text.startsWith('"')) return closingQuote(text, 0)
  let at = text.indexOf("'", 1)
  while (at >= 0 && text[at + 1] === "'") at = text.indexOf("'", at + 2)
  return at
}

/** Joins the lines of a scalar: one break is a space, and each further one a newline. */
function fold(lines: readonly string[], hasEscapes: boolean): string {
  let folded = ''
  let breaks = -1
  let isJoined = true
  for (const [index, line] of lines.entries()) {
    breaks++
    const isLast = index === lines.length - 1
    if (line === '' && index > 0 && !isLast) continue
    folded += breaks > 1 ? '\n'.repeat(breaks - 1) : isJoined ? '' : ' '
    isJoined = hasEscapes && !isLast && line.endsWith('\\') && /(?<!\\)(?:\\\\)*\\$/.test(line)
    folded += isJoined ? line.slice(0, -1) : line
    breaks = 0
  }
  return folded
}

/**
 * Reads only the block style that serialisers write, many times faster than a full parser. Comments,
 * anchors, tags, flow collections and blank lines between entries are refused, since prose has those.
 */
class BlockReader {
  #row = 0

  constructor(readonly lines: readonly string[]) {}

  whole(): Json {
    const value = this.#collection(0, 0)
    return value !== undefined && this.#row === this.lines.length ? value : this.#fail()
  }

  #fail(): never {
    throw new SyntaxError(`Not block YAML at line ${this.#row + 1}`)
  }

  #textAt(column: number): string {
    return this.lines[this.#row]?.slice(column) ?? ''
  }

  #indent(): number {
    const line = this.lines[this.#row]
    return line ? indentOf(line) : -1
  }

  /** The offset of the colon after a key, or -1. */
  #keyEnd(text: string): number {
    const end = /^['"]/.test(text) ? quoteEnd(text) + 1 : text.search(/:(?: |$)/)
    return end > 0 && text[end] === ':' && (text[end + 1] ?? ' ') === ' ' ? end : -1
  }

  #collection(column: number, depth: number): Json | undefined {
    if (depth > MAX_DEPTH) this.#fail()
    const text = this.#textAt(column)
    if (isItem(text)) return this.#sequence(column, depth + 1)
    return this.#keyEnd(text) < 0 ? undefined : this.#mapping(column, depth + 1)
  }

  #sequence(column: number, depth: number): Json {
    const items: Json[] = []
    do {
      items.push(this.#collection(column + 2, depth) ?? this.#value(this.#textAt(column + 2), column, depth))
    } while (this.#indent() === column && isItem(this.#textAt(column)))
    return items
  }

  #mapping(column: number, depth: number): Json {
    const members = new Map<string, Json>()
    do {
      const text = this.#textAt(column)
      const end = this.#keyEnd(text)
      if (end < 0) this.#fail()
      const key = this.#scalar([text.slice(0, end)])
      if (members.has(key)) this.#fail()
      const value = this.#value(text.slice(end + 2), column, depth)
      const hasItems = value === null && this.#indent() === column && isItem(this.#textAt(column))
      members.set(key, hasItems ? this.#sequence(column, depth + 1) : value)
    } while (this.#indent() === column)
    return Object.fromEntries(members)
  }

  /** What follows a key or a dash in `column`, from the rest of its line on. */
  #value(text: string, column: number, depth: number): Json {
    this.#row++
    if (text === '[]') return []
    if (text === '{}') return {}
    if (text === '') {
      if (this.#indent() <= column) return null
      const nested = this.#collection(this.#indent(), depth)
      return nested ?? this.#value(this.#textAt(this.#indent()), column, depth)
    }
    const start = this.#row
    while (this.lines[this.#row] === '' || this.#indent() > column) this.#row++
    const lines = this.lines.slice(start, this.#row)
    const [, style, chomping] = BLOCK_HEADER.exec(text) ?? []
    if (style) return this.#blockScalar(lines, style, chomping)
    // Some serialisers leave a closing quote at the margin.
    if (/^['"]/.test(text) && this.lines[this.#row] === text[0]) lines.push(this.lines[this.#row++] ?? '')
    if (lines.at(-1) === '') this.#fail()
    return this.#scalar([text, ...lines.map((line) => line.slice(indentOf(line)))])
  }

  #scalar(lines: string[]): string {
    const [first = ''] = lines
    const quote = first[0]
    if (quote !== '"' && quote !== "'") {
      const isPlain = !INDICATOR.test(first) && !lines.some((line) => NOT_PLAIN.test(line) || line[0] === '#')
      return isPlain ? fold(lines, false) : this.#fail()
    }
    const quoted = fold(lines, quote === '"')
    if (quoteEnd(quoted) !== quoted.length - 1 || quoted.length < 2) this.#fail()
    const body = quoted.slice(1, -1)
    return quote === "'" ? body.replaceAll("''", "'") : (resolveEscapes(body, ESCAPES) ?? this.#fail())
  }

  #blockScalar(indented: string[], style: string, chomping?: string): string {
    const margin = indentOf(indented.find((line) => line.trim() !== '') ?? this.#fail())
    if (indented.some((line) => indentOf(line) < Math.min(margin, line.length))) this.#fail()
    const lines = indented.map((line) => line.slice(margin))
    const trailing = lines.splice(lines.findLastIndex((line) => line !== '') + 1)
    if (style === '>' && (lines[0] === '' || lines.some((line) => /^\s/.test(line)))) this.#fail()
    const body = style === '|' ? lines.join('\n') : fold(lines, false)
    return chomping === '-' ? body : body + '\n'.repeat(chomping === '+' ? trailing.length + 1 : 1)
  }
}

/** A block mapping or sequence, with every scalar a string. Throws on anything else, and on duplicate keys. */
export function parseBlockYaml(text: string): Json {
  const lines = text.split(/\r?\n/)
  if (lines[0] === '---') lines.shift()
  if (lines.at(-1) === '') lines.pop()
  return new BlockReader(lines).whole()
}
