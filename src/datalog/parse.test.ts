import fc from 'fast-check'
import { expect, test } from 'vitest'
import { parseProgram } from './parse.js'
import { printClause } from './print.js'
import { javascript } from './testing/example.js'
import { randomPrograms, textOf } from './testing/random-programs.js'

const parse = (text) => parseProgram('rules.dl', text, javascript)
const shape = (clauses) => JSON.stringify(clauses, (key, value) => (key === 'span' ? undefined : value))

test.each([
  'a("x\\n\\"", -3, 1.5, 1e+21, true, false).',
  'a() :- not b(_), latest c(X, "k"), X within 30d, 1 <= X, true != X.',
  'a(X) :- X = { {"a": {"}": 1}} }, X in { [\'}\', "\\"}", r"\\", """a"}"""] }, { 1 % 2 // }\n}.',
  'a(T) :- T = sum(A : b(A), N = count(c(A, _)), N > 1), T = min(A : b(A)), T = max(A : b(A)).',
  '`rule-1 step`(X) :- not(X), not not(X), latest(X), true(X), count(X).',
])('prints what it read: %s', (text) => {
  const { clauses, mistakes } = parse(text)
  expect(mistakes).toEqual([])
  expect(clauses.map(printClause)).toEqual([text])
})

test('skips comments, a byte order mark and CRLF, and keeps offsets', () => {
  const text = '\uFEFF% one\r\na(1). // two\r\nb :-\r\n  a(X), {  X > 1 }.\r\n'
  const spans = []
  const { clauses, mistakes } = parseProgram('f', text, (source, span) => {
    spans.push(span)
    return javascript(source, span)
  })
  expect(mistakes).toEqual([])
  spans.push(clauses[0].span, ...clauses[1].body.map(({ span }) => span))
  expect(spans.map(({ start, end }) => text.slice(start, end))).toEqual([
    'X > 1',
    'a(1).',
    'a(X)',
    '{  X > 1 }',
  ])
})

test.each([
  ['a(X) :- b(X) c(X).', 'Expected "," or ".", but found "c".', 'c'],
  ['a(X) :- b(X)', 'Expected "," or ".", but found "z".', 'z'],
  ['a(mail).', 'Expected a variable or a constant, but found "mail".', 'mail'],
  ['A(X).', 'Expected a relation, but found "A".', 'A'],
  ['a(X) :- X == 1.', 'Expected a comparison, "in" or "within", but found "==".', '=='],
  ['a(X) :- X.args.n > 1.', 'Expected a comparison, "in" or "within", but found ".".', '.'],
  ['a(X) :- X within 3weeks.', 'Expected a duration, but found "3weeks".', '3weeks'],
  ['a(X) :- X = sum(A, b(A)).', 'Expected ":", but found ",".', ','],
  ['a("open).', 'This string is not closed, or holds a bad escape.', '"open).'],
  ['a(9007199254740993).', 'This number is too large to hold exactly.', '9007199254740993'],
  [`a :- ${'N = count('.repeat(9)}b.`, 'Aggregates nest more than 8 deep.', 'b'],
])('reports %s and reads the next clause', (bad, message, marked) => {
  const text = `${bad}\nz(1).`
  const { clauses, mistakes } = parse(text)
  expect(mistakes.map(({ message, span }) => [message, text.slice(span.start, span.end)])).toEqual([
    [message, marked],
  ])
  expect(clauses.map(printClause)).toEqual(['z(1).'])
})

test('reports a brace that is never closed', () => {
  expect(parse('a :- { 1.').mistakes).toMatchObject([
    { message: 'This "{" is never closed.', span: { start: 5 } },
  ])
})

test('never throws on damaged text, and whatever it reads survives printing', () => {
  const pieces = fc.oneof(
    fc.constantFrom(...'(){}.,:"\'`\\\n%=_', ':-', '//', ' not ', ''),
    fc.string({ unit: 'binary' }),
  )
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(3), pieces), { maxLength: 6 })
  fc.assert(
    fc.property(randomPrograms(false), edits, (program, changes) => {
      let text = textOf(program.strata.flat())
      for (const [where, removed, piece] of changes) {
        const at = where % text.length
        text = text.slice(0, at) + piece + text.slice(at + removed)
      }
      const { clauses, mistakes } = parse(text)
      for (const { span } of mistakes) expect(span.start <= span.end && span.end <= text.length).toBe(true)
      expect(shape(parse(clauses.map(printClause).join('\n')).clauses)).toBe(shape(clauses))
    }),
    { seed: 3, numRuns: 500, endOnFailure: true },
  )
}, 60_000)
