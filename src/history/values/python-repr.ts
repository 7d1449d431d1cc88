import type { Json } from '../../base/json.js'
import { parseJson } from '../../base/parse-json.js'
import { closingQuote, resolveEscapes } from './quoted-text.js'

const MAX_DEPTH = 64
const ESCAPES = { n: '\n', r: '\r', t: '\t', '\\': '\\', "'": "'", '"': '"' }
const CONSTANTS = new Map<string, Json>([
  ['None', null],
  ['True', true],
  ['False', false],
  ['inf', 'inf'],
  ['-inf', '-inf'],
  ['nan', 'nan'],
])
const SPACE = /[ \n]*/y
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?/y
const NAME = /-?[A-Za-z_][\w.]*/y
const KEYWORD = /[A-Za-z_]\w*=/y
const ENUM_MEMBER = /<[A-Za-z_][\w.|]*: /y
const NAIVE_DATE = /^(?:datetime\.)?date(time)?\((\d{1,4}(?:, \d{1,6}){2,6})\)$/

/** A date without a zone in ISO form, and any other constructor as it was written. */
function describeCall(source: string): string {
  const [, hasTime, fields] = NAIVE_DATE.exec(source) ?? []
  if (!fields) return source
  const parts = fields.split(', ')
  const part = (index: number, digits = 2) => (parts[index] ?? '').padStart(digits, '0')
  const time = `T${part(3)}:${part(4)}:${part(5)}${parts[6] ? `.${part(6, 6)}` : ''}`
  return `${part(0, 4)}-${part(1)}-${part(2)}${hasTime ? time : ''}`
}

class ReprReader {
  #at = 0

  constructor(readonly text: string) {}

  whole(): Json {
    const value = this.#value(0)
    return this.#at === this.text.length ? value : this.#fail()
  }

  #fail(): never {
    throw new SyntaxError(`Not a Python repr at offset ${this.#at}`)
  }

  #match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#at
    if (!pattern.test(this.text)) return undefined
    const start = this.#at
    this.#at = pattern.lastIndex
    return this.text.slice(start, this.#at)
  }

  #take(char: string): boolean {
    this.#match(SPACE)
    if (this.text[this.#at] !== char) return false
    this.#at++
    return true
  }

  #items<Item>(closer: string, item: () => Item): Item[] {
    const items: Item[] = []
    while (!this.#take(closer)) {
      items.push(item())
      if (!this.#take(',')) return this.#take(closer) ? items : this.#fail()
    }
    return items
  }

  #value(depth: number): Json {
    if (depth > MAX_DEPTH) this.#fail()
    this.#match(SPACE)
    const start = this.#at
    const char = this.text[start]
    if (char === "'" || char === '"') return this.#string()
    if (this.#take('{')) return this.#dictOrSet(depth + 1)
    if (this.#take('[')) return this.#items(']', () => this.#value(depth + 1))
    if (this.#take('(')) return this.#items(')', () => this.#value(depth + 1))
    const number = this.#match(NUMBER)
    if (number) return parseJson(number)
    if (this.#match(ENUM_MEMBER)) {
      const member = this.#value(depth + 1)
      if (!this.#take('>')) this.#fail()
      return typeof member === 'object' ? this.text.slice(start, this.#at) : String(member)
    }
    const name = this.#match(NAME) ?? this.#fail()
    if (name === 'b' && /['"]/.test(this.text.charAt(this.#at))) return this.#string()
    const constant = CONSTANTS.get(name)
    if (constant !== undefined) return constant
    if (name.endsWith('timezone.utc')) return name
    if (this.text[this.#at++] !== '(') this.#fail()
    this.#items(')', () => {
      this.#match(KEYWORD)
      return this.#value(depth + 1)
    })
    return describeCall(this.text.slice(start, this.#at))
  }

  #string(): string {
    const close = closingQuote(this.text, this.#at)
    const body = this.text.slice(this.#at + 1, close)
    if (close < 0 || body.includes('\n')) this.#fail()
    this.#at = close + 1
    return resolveEscapes(body, ESCAPES) ?? this.#fail()
  }

  #dictOrSet(depth: number): Json {
    const members = new Map<string, Json>()
    const keys = this.#items('}', () => {
      const start = this.#at
      const key = this.#value(depth)
      const name = typeof key === 'string' ? key : this.text.slice(start, this.#at)
      if (this.#take(':')) members.set(name, this.#value(depth))
      return key
    })
    if (members.size === keys.length) return Object.fromEntries(members)
    return members.size === 0 ? keys : this.#fail()
  }
}

/** What Python's `repr` printed. Throws on anything else, and on duplicate keys. */
export function parsePythonRepr(text: string): Json {
  return new ReprReader(text).whole()
}
