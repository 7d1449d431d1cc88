import { expect, it } from 'vitest'
import { legacyTool, toolResultText } from './results.js'

it.each([
  ['legacy', '{ "content": [], "n": 1.50 }', '{ "content": [], "n": 1.50 }'],
  ['modern', ' { "content": [], "n": 1.50 }', '{"resultType":"complete","content": [], "n": 1.50 }'],
  ['modern', '{"content":[],"result\\u0054ype":"complete"}', '{"content":[],"result\\u0054ype":"complete"}'],
  ['modern', '{ }', '{"resultType":"complete","content":[]}'],
  [
    'legacy',
    '{"structuredContent":null}',
    '{"structuredContent":{"result":null},"content":[{"type":"text","text":"null"}]}',
  ],
])('gives a %s client %s as %s', (era, text, expected) => {
  expect(toolResultText(era, JSON.parse(text), text).join('')).toBe(expected)
})

it.each([
  [{ type: 'object' }, { type: 'object' }],
  [{ type: 'array' }, { type: 'object', properties: { result: { type: 'array' } }, required: ['result'] }],
  [{ type: ['object', 'null'] }, undefined],
  [{ anyOf: [] }, undefined],
  [{ type: 'array', items: { $ref: '#' } }, undefined],
])('lists the output schema %j to a legacy client as %j', (outputSchema, expected) => {
  expect(legacyTool({ name: 't', inputSchema: {}, outputSchema }).outputSchema).toEqual(expected)
})
