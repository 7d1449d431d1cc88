import { createRequire } from 'node:module'
import { Environment } from '@marcbachmann/cel-js'
import { LRUCache } from 'lru-cache'
import picomatch from 'picomatch'
import type { RE2JS } from 're2js'
import { canonicalJson } from '../../base/json.js'
import { textsIn } from '../../contracts/action.js'
import { fromCel } from '../../contracts/cel-values.js'
import { PROPOSED_FIELDS, Proposed } from '../../contracts/contract.js'
import { Call } from '../../history/call.js'
import { CALL_FIELDS, MESSAGE_FIELDS } from '../../history/fields.js'
import { Message } from '../../history/message.js'

const MAX_CACHED_PATTERNS = 4096
/** Globs become backtracking expressions, so their input is held to the longest path that Linux accepts. */
const MAX_GLOBBED_CHARS = 4096
const SYNC = { async: false }

/** The library's own `matches` backtracks and cannot be replaced, so calls to it are renamed to this. */
export const LINEAR_MATCHES = 'matchesLinear'

/** Ids are JavaScript numbers, which CEL knows as doubles. */
export const FIELDS_OF_TYPE: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  Call: { ...CALL_FIELDS, id: 'double' },
  Message: { ...MESSAGE_FIELDS, id: 'double' },
  Proposed: PROPOSED_FIELDS,
}

// Most policies have no regular expression, and need not wait for the engine to load.
const loadRe2 = (): typeof RE2JS => createRequire(import.meta.url)('re2js').RE2JS

export const regexes = new LRUCache<string, RE2JS>({
  max: MAX_CACHED_PATTERNS,
  memoMethod: (pattern) => loadRe2().compile(pattern),
})

export const globs = new LRUCache<string, (text: string) => boolean>({
  max: MAX_CACHED_PATTERNS,
  // With the flag `s`, a line break in a name does not hide it from a pattern.
  memoMethod: (pattern) => picomatch(pattern, { dot: true, flags: 'is', windows: false }),
})

const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
  '%': (a, b) => a % b,
}

function glob(text: string, pattern: string): boolean {
  if (text.length > MAX_GLOBBED_CHARS) throw new Error(`glob() takes at most ${MAX_GLOBBED_CHARS} characters`)
  return globs.memo(pattern)(text)
}

function sum(items: readonly unknown[]): number {
  let total = 0
  for (const item of items) {
    if (typeof item !== 'number' && typeof item !== 'bigint') throw new Error('sum() needs a list of numbers')
    total += Number(item)
  }
  return total
}

/** Equal values have one identity, whether a number came as an int or a double. */
function identityOf(item: unknown): unknown {
  if (item instanceof Call || item instanceof Message) return item
  if (item instanceof Date) return `time ${item.getTime()}`
  return typeof item === 'bigint' ? String(item) : canonicalJson(item)
}

function createBase(): Environment {
  const base = new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false })
  for (const [name, ctor] of Object.entries({ Call, Message, Proposed })) {
    base.registerType(name, { ctor, fields: FIELDS_OF_TYPE[name] })
    base.registerOperator(`${name} == ${name}`, (a, b) => a === b)
  }
  for (const [operator, apply] of Object.entries(ARITHMETIC)) {
    base.registerOperator(`int ${operator} double: double`, (a, b) => apply(Number(a), b))
    base.registerOperator(`double ${operator} int: double`, (a, b) => apply(a, Number(b)))
  }
  return base
    .registerOperator('double % double', (a, b) => a % b)
    .registerOperator('int == double', (a, b) => a <= b && a >= b)
    .registerFunction(
      `string.${LINEAR_MATCHES}(string): bool`,
      (text, pattern) => regexes.memo(pattern).matcher(text).find(),
      SYNC,
    )
    .registerFunction('string.glob(string): bool', glob, SYNC)
    .registerFunction(
      'string.glob(list<string>): bool',
      (text, patterns: string[]) => patterns.some((pattern) => glob(text, pattern)),
      SYNC,
    )
    .registerFunction('Message.mentions(string): bool', (message, words) => message.mentions(words), SYNC)
    .registerFunction('map.texts(): list<string>', (value) => textsIn(fromCel(value)), SYNC)
    .registerFunction('list.sum(): double', sum, SYNC)
    .registerFunction(
      'list.indices(): list<int>',
      (items: unknown[]) => items.map((_, at) => BigInt(at)),
      SYNC,
    )
    .registerFunction(
      'list<A>.distinct(): list<A>',
      (items: unknown[]) => [...new Map(items.map((item) => [identityOf(item), item])).values()],
      SYNC,
    )
}

export const baseEnvironment = createBase()

const KEYWORDS = new Set(
  'as break const continue else false for function if import in let loop namespace null package prototype return true values var void while'.split(
    ' ',
  ),
)

/** Whether CEL already has a meaning for this name. */
export function isReserved(name: string): boolean {
  return KEYWORDS.has(name) || baseEnvironment.hasVariable(name)
}
