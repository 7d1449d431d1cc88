import fc from 'fast-check'
import { expect, test } from 'vitest'
import { LineSplitter } from './lines.js'

function split(text, maxBytes, chunkBytes) {
  const seen = []
  const splitter = new LineSplitter(maxBytes, {
    onLine: (line) => seen.push(line),
    onOversized: (head, tail) => seen.push({ head, tail }),
  })
  const bytes = Buffer.from(text)
  for (let at = 0; at < bytes.length; at += chunkBytes) splitter.push(bytes.subarray(at, at + chunkBytes))
  splitter.end()
  return seen
}

test('finds the same lines however the bytes are cut, and goes on after an oversized one', () => {
  const lines = fc.array(fc.string({ unit: fc.constantFrom('a', 'é', '😀'), minLength: 1, maxLength: 9 }))
  const holds = (lines, chunkBytes) => {
    const expected = lines.map((line) => (Buffer.byteLength(line) > 12 ? expect.any(Object) : line))
    expect(split(lines.join('\n'), 12, chunkBytes)).toEqual(expected)
  }
  fc.assert(fc.property(lines, fc.integer({ min: 1, max: 40 }), holds), { seed: 1 })
})

test('drops carriage returns and empty lines', () => {
  expect(split('a\r\n\r\n\nb\n', 10, 2)).toEqual(['a', 'b'])
})

test('reports only the two ends of an oversized line', () => {
  expect(split(`<${'x'.repeat(5000)}>\nnext\n`, 1000, 300)).toEqual([
    { head: `<${'x'.repeat(255)}`, tail: `${'x'.repeat(255)}>` },
    'next',
  ])
})
