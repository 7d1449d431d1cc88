import { InterlockError, messageOf } from './errors.js'
import { ExactNumber, type Json, type JsonObject } from './json.js'

const MAX_DEPTH = 64
/** A double keeps any number that is written in this many characters without an exponent. */
const SHORT_NUMBER_CHARS = 15
/** Every number this large is exact, so its multiples are free to stand for the exact numbers in order. */
const STAND_IN_UNIT = 1e16

const QUOTE = 0x22
const PLUS = 0x2b
const COMMA = 0x2c
const MINUS = 0x2d
const DOT = 0x2e
const ZERO = 0x30
const NINE = 0x39
const COLON = 0x3a
const UPPER_E = 0x45
const OPEN_ARRAY = 0x5b
const BACKSLASH = 0x5c
const CLOSE_ARRAY = 0x5d
const LOWER_E = 0x65
const OPEN_OBJECT = 0x7b
const CLOSE_OBJECT = 0x7d

type Span = [start: number, end: number]

/** What the native parser would not tell. It means something only once that parser has accepted the text. */
interface Survey {
  keyCount: number
  exactNumbers: Span[]
  /** Offsets of the top-level value's own brackets, colons and commas. */
  punctuation: number[]
}

/** Strict JSON: no duplicate keys, bounded nesting, and an `ExactNumber` wherever a double is not safe. */
export function parseJson(text: string, maxDepth = MAX_DEPTH): Json {
  return build(text, survey(text, maxDepth))
}

/** `parseJson`, with the source text of each member when the value is an object. */
export function parseJsonMembers(text: string): { value: Json; members: Map<string, string> } {
  const found = survey(text)
  const value = build(text, found)
  const members = new Map<string, string>()
  const marks = found.punctuation
  const after = (mark: number) => text.slice((marks[mark] as number) + 1, marks[mark + 1]).trim()
  for (let mark = 1; text[marks[mark] ?? 0] === ':'; mark += 2)
    members.set(keyOf(after(mark - 1)), after(mark))
  return { value, members }
}

/** A top-level member that most texts repeat to the letter. Its value is shared, and must never be changed. */
export interface Repeated {
  name: string
  last?: { text: string; value: Json; keyCount: number }
}

/** `parseJson`, with where the top-level member of this name starts, and where each object in it ends. */
export function parseJsonAround(
  text: string,
  name: string,
  repeated?: Repeated,
): { value: Json; start?: number; ends: number[] } {
  const innerEnds: number[] = []
  const found = survey(text, MAX_DEPTH, innerEnds)
  const value = repeated ? buildSparing(text, found, repeated) : build(text, found)
  const [start, end = 0] = spanOf(text, found, (key) => keyOf(key) === name) ?? []
  return { value, start, ends: innerEnds.filter((each) => each > (start ?? 0) && each <= end) }
}

/** Where the value of a top-level member is written. */
function spanOf(
  text: string,
  { punctuation: marks }: Survey,
  isSought: (quoted: string) => boolean,
): Span | undefined {
  for (let mark = 1; text[marks[mark] ?? 0] === ':'; mark += 2) {
    const [before, colon, next = text.length] = marks.slice(mark - 1, mark + 2) as [number, number, number?]
    if (isSought(text.slice(before + 1, colon).trim())) return [colon + 1, next]
  }
  return undefined
}

function buildSparing(text: string, found: Survey, repeated: Repeated): Json {
  const { name, last } = repeated
  const span = spanOf(text, found, (key) => key === `"${name}"`)
  if (!span || found.exactNumbers.length > 0) return build(text, found)
  const written = text.slice(...span)
  if (written !== last?.text) {
    const whole = build(text, found) as JsonObject
    const value = whole[name] as Json
    // A slice would keep the whole text alive.
    repeated.last = { text: Buffer.from(written).toString(), value, keyCount: countKeys(value) }
    return whole
  }
  // The padding keeps an error's position right.
  const rest = text.slice(0, span[0]) + '0'.padEnd(written.length) + text.slice(span[1])
  const whole = build(rest, { ...found, keyCount: found.keyCount - last.keyCount }) as JsonObject
  whole[name] = last.value
  return whole
}

/** `innerEnds` is given where each object ends that is an item or a member of a top-level member. */
function survey(text: string, maxDepth = MAX_DEPTH, innerEnds?: number[]): Survey {
  const found: Survey = { keyCount: 0, exactNumbers: [], punctuation: [] }
  let depth = 0
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at)
    if (code === QUOTE) at = closingQuote(text, at)
    else if (code === COLON || code === COMMA) {
      if (code === COLON) found.keyCount++
      if (depth === 1) found.punctuation.push(at)
    } else if (code === OPEN_OBJECT || code === OPEN_ARRAY) {
      if (++depth === 1) found.punctuation.push(at)
      if (depth > maxDepth) {
        throw new InterlockError('invalid', `The JSON is nested more than ${maxDepth} levels deep.`)
      }
    } else if (code === CLOSE_OBJECT || code === CLOSE_ARRAY) {
      if (depth === 3 && code === CLOSE_OBJECT) innerEnds?.push(at + 1)
      if (depth-- === 1) found.punctuation.push(at)
    } else if (code === MINUS || (code >= ZERO && code <= NINE)) {
      at = surveyNumber(text, at, found.exactNumbers) - 1
    }
  }
  return found
}

function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let backslashes = 0
    while (text.charCodeAt(at - backslashes - 1) === BACKSLASH) backslashes++
    if (backslashes % 2 === 0) return at
  }
  return text.length
}

/** Notes the number if it must be kept exact, and returns where it ends. */
function surveyNumber(text: string, start: number, exactNumbers: Span[]): number {
  let hasExponent = false
  let end = start + 1
  for (; end < text.length; end++) {
    const code = text.charCodeAt(end)
    if (code === LOWER_E || code === UPPER_E) hasExponent = true
    else if ((code < ZERO || code > NINE) && code !== DOT && code !== MINUS && code !== PLUS) break
  }
  if ((hasExponent || end - start > SHORT_NUMBER_CHARS) && !fitsDouble(text.slice(start, end))) {
    exactNumbers.push([start, end])
  }
  return end
}

function fitsDouble(written: string): boolean {
  const value = Number(written)
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER) return false
  const rewritten = String(value)
  return rewritten === written || significantDigits(rewritten) === significantDigits(written)
}

function significantDigits(number: string): string {
  const digits = number.replace(/[eE].*|[-.]/g, '').replace(/^0+/, '')
  let end = digits.length
  while (digits[end - 1] === '0') end--
  return digits.slice(0, end)
}

function build(text: string, { keyCount, exactNumbers }: Survey): Json {
  const value = parseNatively(text)
  if (countKeys(value) !== keyCount) {
    const key = JSON.stringify(repeatedKey(text).slice(0, 100))
    throw new InterlockError('invalid', `The JSON has the duplicate key ${key}.`)
  }
  if (exactNumbers.length === 0) return value

  let standIns = ''
  let copiedTo = 0
  const exact = exactNumbers.map(([start, end], index) => {
    standIns += `${text.slice(copiedTo, start)}${(index + 1) * STAND_IN_UNIT}`
    copiedTo = end
    return new ExactNumber(text.slice(start, end))
  })
  return restore(JSON.parse(standIns + text.slice(copiedTo)), exact)
}

function parseNatively(text: string): Json {
  try {
    return JSON.parse(text)
  } catch (cause) {
    throw new InterlockError('invalid', `The text is not valid JSON: ${messageOf(cause)}`, { cause })
  }
}

function countKeys(value: Json): number {
  if (typeof value !== 'object' || value === null) return 0
  const items: Json[] = Array.isArray(value) ? value : Object.values(value)
  let count = items === value ? 0 : items.length
  for (const item of items) if (typeof item === 'object') count += countKeys(item)
  return count
}

function restore(value: Json, exact: ExactNumber[]): Json {
  if (typeof value === 'number' && value >= STAND_IN_UNIT) {
    return exact[Math.round(value / STAND_IN_UNIT) - 1] as ExactNumber
  }
  if (typeof value !== 'object' || value === null) return value
  if (Array.isArray(value)) return value.map((item) => restore(item, exact))
  for (const [key, member] of Object.entries(value)) (value as JsonObject)[key] = restore(member, exact)
  return value
}

function keyOf(quoted: string): string {
  return quoted.includes('\\') ? JSON.parse(quoted) : quoted.slice(1, -1)
}

/** The first repeated key of a valid text that is known to have one. */
function repeatedKey(text: string): string {
  const openObjects: Set<string>[] = []
  let lastString = ''
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at)
    if (code === OPEN_OBJECT) openObjects.push(new Set())
    else if (code === CLOSE_OBJECT) openObjects.pop()
    else if (code === QUOTE) {
      const opening = at
      at = closingQuote(text, opening)
      lastString = text.slice(opening, at + 1)
    } else if (code === COLON) {
      if (openObjects.at(-1)?.has(keyOf(lastString))) break
      openObjects.at(-1)?.add(keyOf(lastString))
    }
  }
  return keyOf(lastString)
}
