import { expect, it } from 'vitest'
import { argumentCheckFor } from './arguments.js'

const DRAFT_4 = { $schema: 'http://json-schema.org/draft-04/schema#', id: 'record' }

it.for([
  [{ type: 'integer', minimum: 0, exclusiveMinimum: true }, 60, 0, DRAFT_4],
  [{ type: 'number', maximum: 1, exclusiveMaximum: false }, 1, 2],
  [{ type: 'string', required: true }, 'u1', undefined],
  [{ type: 'string', required: false }, undefined, 1],
  [{ type: 'string', default: 'x' }, undefined, 1, { required: ['a'] }],
  [{ type: 'string', pattern: '^[a-z]{1,2048}$' }, 'abc', 'a'.repeat(2049)],
  [{ type: 'string', pattern: '^(?!-)[\\w\\-\\_]+$' }, 'a-b', '-a'],
  [{ type: 'string', pattern: '(?i)^(?=a)\\h++$' }, 'a', 1],
  [
    { type: 'array', items: [{ type: 'string' }, { type: 'number' }], additionalItems: false },
    ['a', 1],
    ['a', 'b'],
  ],
  [{ type: 'array', prefixItems: [{ type: 'string' }], items: false }, ['a'], ['a', 1]],
  [{ type: 'Int', maximum: '10', minLength: null, enum: [] }, 10, 11],
  [{ type: 'any', nullable: true, not: { const: 1 } }, null, 1],
  [{ type: 'string', nullable: true }, null, 1],
  [{ $ref: '#/components/schemas/Gone', type: 'object' }, {}, 1],
  [{ $ref: '#/$defs/a~1b' }, 'x', 1, { $defs: { 'a/b': { type: 'string' } } }],
  [
    { properties: { id: { type: 'string' }, required: { type: 'boolean' }, b: 'string' } },
    { id: 'x' },
    { id: 1 },
  ],
])('reads %j as it was meant', ([a, valid, invalid, top]) => {
  const check = argumentCheckFor({ type: 'object', properties: { a }, ...top })
  const given = (value) => (value === undefined ? {} : { a: value })
  expect(check(given(valid))).toBeUndefined()
  expect(check(given(invalid))).toBeTypeOf('string')
})

it('gives up a pattern that backtracks without end', () => {
  const check = argumentCheckFor({ properties: { a: { pattern: '^(?=a)(a+)+$' } } })
  expect(() => check({ a: `${'a'.repeat(60)}!` })).toThrow('timed out')
})
