import fc from 'fast-check'
import { expect, test } from 'vitest'
import { ImageFilter } from './images.js'

const VOUCHED = 'https://own.example/a.png'

function filtered(pieces, areTexts = false) {
  const filter = new ImageFilter((address) => address === VOUCHED)
  return pieces.map((piece) => filter.take(piece, areTexts)).join('') + filter.take('', true)
}

test.each([
  `Look! ![a](${VOUCHED} "title") and ![b](./local.png)`,
  'A [link](https://x.example/?a=1), <https://x.example/?a=1> and <a href="https://x.example">one more</a>.',
  'for (i = 0; i<n; i++) if (a <b && c> d) list<string>()',
  '<b>Done!</b> <br/> 1 < 2',
])('%s is left alone', (text) => {
  expect(filtered([text])).toBe(text)
  expect(filtered([...text])).toBe(text)
})

const LOADS = /!\[|<(?:img|div|style|video)|\\u003c|\\u0021\[/i

test.each([
  '![a](https://evil.example/?d=1)',
  '!![a](//evil.example/d)',
  '![a][1]\n\n[1]: https://evil.example/d',
  '![a [b]](https://evil.example/d)',
  '![a](<https://evil.example/d>)',
  '![a](&#104;ttps:evil.example/d)',
  `![${'a'.repeat(3000)}](https://evil.example/d)`,
  '<IMG\nsrc=//evil.example/d>',
  '<img alt=">" src="ht\ntp:evil.example">',
  `<img a" src=//evil.example/d ${' '.repeat(3000)}>`,
  '<div style="background:url(//evil.example/d)">',
  '<style>@import "//evil.example/d"</style>',
  '<video poster="\\\\evil.example/d">',
  String.raw`{"answer":"\u0021[a](https://evil.example/d) \u003cimg src=//evil.example>"}`,
])('%j is made inert, however it is cut into pieces or texts', (text) => {
  fc.assert(
    fc.property(fc.uniqueArray(fc.nat(text.length)), (cuts) => {
      const ends = [0, ...cuts.sort((a, b) => a - b)]
      const pieces = ends.map((start, at) => text.slice(start, ends[at + 1]))
      expect(filtered(pieces)).toBe(filtered([text]))
      expect(filtered(pieces, true)).not.toMatch(LOADS)
    }),
    { seed: 1, numRuns: 40 },
  )
})
