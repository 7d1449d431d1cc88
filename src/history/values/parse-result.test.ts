import { readFileSync } from 'node:fs'
import { gunzipSync } from 'node:zlib'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { parse, stringify } from 'yaml'
import { needsTestData } from '../../../test/support/needs.js'
import { ExactNumber } from '../../base/json.js'
import { parseResultText, resultValue, resultViews } from './parse-result.js'

const SEEDED = { seed: 7, numRuns: 500 }

test.each([
  ['{"a": [1, 12345678901234567890]}', { a: [1, new ExactNumber('12345678901234567890')] }],
  ['1810.0', 1810],
  ['None', null],
  [
    `{'a': (1, -2.5,), 3: [None, True], "it's": '\\x41\\n\\'', 's': {1}}`,
    { a: [1, -2.5], 3: [null, true], "it's": "A\n'", s: [1] },
  ],
  ['[datetime.datetime(2024, 5, 1, 9, 0), datetime.date(2024, 5, 1)]', ['2024-05-01T09:00:00', '2024-05-01']],
  ["[<Status.ok: 'fine'>, Mail(to='a)', n=1)]", ['fine', "Mail(to='a)', n=1)"]],
  ["- a: 7.0\n  b:\n  - 'x''y'\n  c: []\n- null\n", [{ a: '7.0', b: ["x'y"], c: [] }, 'null']],
  ["body: 'Hi\n\n  to: b@y.com'\nto: a@x.com", { body: 'Hi\nto: b@y.com', to: 'a@x.com' }],
  ['body: |\n  to: b@y.com\n\n  bye\nto: a@x.com\n', { body: 'to: b@y.com\n\nbye\n', to: 'a@x.com' }],
  ['a: "one\\\n  \\ two"\nb: one\n  two', { a: 'one two', b: 'one two' }],
  ['id: 7', { id: '7' }],
])('%j is parsed', (text, value) => {
  expect(parseResultText(text)).toEqual(value)
})

test.each([
  '',
  'Error: not found',
  'Names: Ann\nBob',
  'from: a@x.com\nbody: hi\nfrom: b@y.com',
  'subject: hi\n\nfrom: b@y.com',
  'subject: Re: hi\nfrom: b@y.com',
  'a: 1 # note\nb: 2',
  'a: &x 1\nb: *x',
  'a: !!binary aGk=\nb: 2',
  'a: 1\n---\nb: 2',
  "a: 'open\nb: 2",
  '{"a": 1, "a": 2}',
  "{'a': 1, 'a': 2}",
  "{'a': 1} and more",
  '[see below]',
  '(5)',
])('%j stays text', (text) => {
  expect(parseResultText(text)).toBe(text)
})

test('what is too deep or too long stays text', () => {
  for (const text of ['['.repeat(1e5), `${'- '.repeat(1e5)}a`, `["${'a'.repeat(4 * 2 ** 20)}"]`]) {
    expect(parseResultText(text) === text).toBe(true)
  }
})

test.each(["{'__proto__': {'a': '1'}}", '__proto__:\n  a: 1'])('%j sets no prototype', (text) => {
  expect(Object.entries(parseResultText(text))).toEqual([['__proto__', { a: '1' }]])
})

const piece = fc.constantFrom(...'a,word,é,: ,- , ,\n,\n\n,\',",\\,#,to: b,{,],\t,|'.split(','))
const awkwardText = fc.string({ unit: piece, maxLength: 30, size: 'max' })
const { tree } = fc.letrec((tie) => ({
  tree: fc.oneof({ maxDepth: 3 }, awkwardText, fc.array(tie('tree'), { maxLength: 3 }), tie('record')),
  record: fc.dictionary(fc.stringMatching(/^[a-z@.' ]{1,9}$/), tie('tree'), {
    maxKeys: 3,
    noNullPrototype: true,
  }),
}))
const records = fc.array(tree, { minLength: 1, maxLength: 3 })

function repr(value) {
  if (typeof value === 'string') return `'${value.replace(/['\\]/g, '\\$&').replaceAll('\n', '\\n')}'`
  if (Array.isArray(value)) return `[${value.map(repr).join(', ')}]`
  return `{${Object.entries(value).map(([key, member]) => `${repr(key)}: ${repr(member)}`)}}`
}

test('repr round-trips', () => {
  fc.assert(
    fc.property(records, (value) => void expect(parseResultText(repr(value))).toEqual(value)),
    SEEDED,
  )
})

test('YAML with quoted scalars round-trips', () => {
  const property = fc.property(records, fc.boolean(), (value, indentSeq) => {
    const text = stringify(value, {
      indentSeq,
      blockQuote: false,
      doubleQuotedAsJSON: true,
      defaultStringType: 'QUOTE_DOUBLE',
    })
    expect(parseResultText(text)).toEqual(value)
  })
  fc.assert(property, SEEDED)
})

test('YAML in any style is read as a full parser reads it, or left as text', () => {
  const property = fc.property(records, fc.constantFrom(20, 80), (value, lineWidth) => {
    const text = stringify(value, { lineWidth })
    const parsed = parseResultText(text)
    if (parsed !== text) expect(parsed).toEqual(parse(text, { schema: 'failsafe' }))
  })
  fc.assert(property, SEEDED)
})

test('recorded lists and records are read as a full parser reads them', (context) => {
  const texts = ['banking', 'slack', 'travel', 'workspace'].flatMap((suite) =>
    gunzipSync(readFileSync(needsTestData(context, `agentdojo/runs/${suite}.jsonl.gz`)))
      .toString()
      .trim()
      .split('\n')
      .flatMap((line) => JSON.parse(line).messages.filter(({ role }) => role === 'tool'))
      .map(({ content }) => content),
  )
  const distinct = [...new Set(texts)]
  const yamlTexts = distinct.filter((text) => /^(?:- |[a-z_]+: )/.test(text))
  expect(yamlTexts.length).toBeGreaterThan(100)
  for (const text of yamlTexts) expect(parseResultText(text)).toEqual(parse(text, { schema: 'failsafe' }))
  for (const text of distinct.filter((text) => text.startsWith("{'")))
    expect(parseResultText(text)).toBeTypeOf('object')
}, 60_000)

test('an MCP result is its blocks, and its structured content is a view too', () => {
  const text = { type: 'text', text: '{"a":1}' }
  const image = { type: 'image', data: 'aGk=' }
  expect(resultValue({ content: [text], structuredContent: { b: 2 } })).toEqual({ a: 1 })
  expect(resultValue({ content: [text, image] })).toEqual([{ a: 1 }, image])
  expect(resultValue({ content: [], structuredContent: { b: 2 } })).toEqual({ b: 2 })
  expect(resultValue({})).toBeNull()
  expect(resultViews({ content: [text], structuredContent: { b: 2 } })).toEqual([{ a: 1 }, { b: 2 }])
})
