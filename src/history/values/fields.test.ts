import { expect, test } from 'vitest'
import { ExactNumber } from '../../base/json.js'
import { checkFieldPath, selectFields } from './fields.js'

const BIG = new ExactNumber('12345678901234567890')

test.each([
  [[{ id: 1, body: 'hi' }], ['$[*].id'], [1], false],
  [[{ id: 1, to: ['a', { b: 'c' }] }], ['$[*].id', '$[*].to'], [1, 'a', 'c'], true],
  [[], ['$[*].id'], [], true],
  ['prose', ['$[*].id'], [], false],
  ['prose', ['$'], ['prose'], true],
  [{ id: 1, 'do this': null }, ['$.id'], [1], false],
  [{ id: 1, cc: [] }, ['$.id', '$.cc[*]'], [1], true],
  [{ 'a@x.com': 'r' }, ['$.*'], ['r'], false],
  [{ 'a@x.com': 'r' }, ['$.*~'], ['a@x.com'], false],
  [{ 'a@x.com': 'r' }, ['$.*~', '$.*'], ['a@x.com', 'r'], true],
  [{ to: { 'a@x.com': 'r' } }, ['$.to', '$.to.*~'], ['a@x.com', 'r'], true],
  [{ a: { id: 1 }, id: 2 }, ['$..id', '$..id'], [1, 2], false],
  [
    [
      { by: 'me', n: 1 },
      { by: 'you', n: 2 },
    ],
    ["$[?@.by == 'me'].n"],
    [1],
    false,
  ],
  [['a', 'b'], ['$[-1]'], ['b'], false],
  [{ id: BIG }, ['$.id'], [BIG], true],
  [{ id: BIG }, ['$.id.text', '$.constructor'], [], false],
])('%j at %j', (value, paths, values, complete) => {
  expect(selectFields(value, paths)).toEqual({ values, complete })
})

test('selects from a very long list', () => {
  expect(selectFields(Array(200_000).fill(1), ['$[*]']).values).toHaveLength(200_000)
})

test.each(['$', '$[*].a', '$..a[?length(@) > 1]', '$.*~'])('%s is a field path', (path) => {
  expect(checkFieldPath(path)).toBeUndefined()
})

test.each(['', 'a.b', '$[', '$~', '$.a~.b'])('%j is no field path', (path) => {
  expect(checkFieldPath(path)).toBeTypeOf('string')
})

test.each(['match', 'search'])('%s() is refused', (name) => {
  expect(checkFieldPath(`$[?${name}(@.a, 'x')]`)).toContain('not supported')
})
