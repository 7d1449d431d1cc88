import fc from 'fast-check'
import { expect, test } from 'vitest'
import { ExactNumber, writeJson } from './json.js'
import { parseJson, parseJsonMembers } from './parse-json.js'

const seeded = { seed: 1, numRuns: 500 }
const awkwardText = fc.string({ unit: fc.constantFrom(...'"\\:,{}[]1e-é\n', '__proto__'), maxLength: 6 })
const { value: anyValue, object: anyObject } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(null, true, false),
    awkwardText,
    fc.maxSafeInteger(),
    fc.double({ min: -1e15, max: 1e15, noNaN: true }).map((number) => number + 0),
    fc.bigInt({ min: 2n ** 53n, max: 10n ** 30n }).map((integer) => new ExactNumber(`${integer}`)),
    fc.array(tie('value'), { maxLength: 4 }),
    tie('object'),
  ),
  object: fc.array(fc.tuple(awkwardText, tie('value')), { maxLength: 4 }).map(Object.fromEntries),
}))
const failure = (code, text) => expect.objectContaining({ code, message: expect.stringContaining(text) })

test('reads back whatever was written', () => {
  const holds = (value) => {
    expect(parseJson(writeJson(value))).toEqual(value)
  }
  fc.assert(fc.property(anyValue, holds), seeded)
})

test('gives the source text of each top-level member', () => {
  const holds = (object, gap) => {
    const texts = Object.entries(object).map(([key, member]) => [key, writeJson(member)])
    const written = texts.map(([key, text]) => ['', JSON.stringify(key), ':', text, ''].join(gap))
    expect([...parseJsonMembers(`${gap}{${written}}${gap}`).members]).toEqual(texts)
  }
  fc.assert(fc.property(anyObject, fc.constantFrom('', ' ', '\n\t'), holds), seeded)
  for (const text of ['[{"a":1},2]', '":"', '1', '{}']) expect(parseJsonMembers(text).members.size).toBe(0)
})

test('names a repeated key at any depth, even with equal values', () => {
  const holds = (key, value, sibling) => {
    const member = `${JSON.stringify(key)}:${writeJson(value)}`
    const text = `[${writeJson(sibling)},{"x":{${member},"other":{},${member}}}]`
    expect(() => parseJson(text)).toThrow(failure('invalid', `duplicate key ${JSON.stringify(key)}`))
  }
  fc.assert(fc.property(awkwardText, anyValue, anyValue, holds), seeded)
  expect(() => parseJson('{"a":1,"\\u0061":2}')).toThrow(failure('invalid', 'duplicate key "a"'))
})

test('refuses every damaged text that the native parser refuses', () => {
  const holds = (value, at, inserted) => {
    const whole = writeJson([value])
    const text = whole.slice(0, at % whole.length) + inserted + whole.slice((at % whole.length) + 1)
    try {
      JSON.parse(text)
    } catch {
      expect(() => parseJson(text)).toThrow(failure('invalid', 'not valid JSON'))
    }
  }
  fc.assert(fc.property(anyValue, fc.nat(), awkwardText, holds), seeded)
})

test.each(['9007199254740993', '-9007199254740992', '0.10000000000000000001', '1e400', '1E-400', '1e16'])(
  'keeps %s as written',
  (text) => expect(parseJson(`[${text},7]`)).toStrictEqual([new ExactNumber(text), 7]),
)

test.each(['9007199254740991', '0.30000000000000004', '1.50000000000000000000', '1E+3', '-2.5e-7', '0e9'])(
  'reads %s as a number',
  (text) => expect(parseJson(text)).toBe(Number(text)),
)

test('treats __proto__ as an ordinary key', () => {
  const value = parseJson('{"__proto__":{"n":1e400}}')
  expect(Object.getPrototypeOf(value)).toBe(Object.prototype)
  expect(writeJson(value)).toBe('{"__proto__":{"n":1e400}}')
})

test('allows 64 levels of nesting and no more', () => {
  const nested = (levels) => '['.repeat(levels) + ']'.repeat(levels)
  expect(writeJson(parseJson(nested(64)))).toBe(nested(64))
  expect(() => parseJson(nested(65))).toThrow(failure('invalid', '64 levels'))
})
