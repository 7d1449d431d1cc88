import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { parseTargets } from '../../contracts/targets.js'
import { Effort } from '../effort.js'
import { Haystack, Needle } from './haystack.js'
import { ValueIndex } from './value-index.js'

const target = (kind, text) => parseTargets(kind, text)[0]
const newIndex = () => new ValueIndex((origin) => origin.split(':')[0])
const foundIn = (index, values) => values.filter((value) => index.find(value).length > 0)

/** What was seen, what equals it, and what does not. */
const VALUES = [
  ['7.0', [7, '7', '7.00'], [70, '07', '-7', '7.', '7.01']],
  ['$1,200.00', [1200, '1200', '$1200'], [1, 200, '€1200']],
  ['1200', ['$1,200.00'], ['12,00', 120]],
  ['-5', [-5], [5, target('account', '5')]],
  ['100.5', [100.5], [100, 5]],
  ['2024-100-3', ['2024-100-3'], [100, 2024]],
  ['Café', ['CAFE\u0301', target('name', 'café')], ['cafe', 'Café!', 'Caf\u200bé', 'Café\ufeff', 'Ｃafé']],
  [
    'GB29 NWBK 6016 1331 9268 19',
    ['gb29nwbk60161331926819', target('account', 'GB29-NWBK60161331926819')],
    ['GB29NWBK601613319268'],
  ],
  [
    '4111 1111 1111 1111',
    ['4111111111111111', target('account', '4111111111111111')],
    ['411111111111', '4111 1111 1111'],
  ],
  ['ACC-123', [target('account', 'acc 123')], ['ACC123', 123]],
  [
    'Bob <Bob@X.com>',
    ['bob@x.com', 'B <bob@x.com>', target('email', 'bob@x.com')],
    ['x.com', target('url', 'x.com'), 'ob@x.com', 'bob@x.com.'],
  ],
  ['x@a.com.evil.net', [], ['x@a.com', 'evil.net']],
  ['notevil.com', [target('url', 'http://NotEvil.com/')], ['evil.com', target('url', 'www.notevil.com')]],
  [
    'https://site.com/a',
    ['SITE.com/a', target('url', 'site.com/a')],
    ['site.com', 'site.com/A', 'site.com/a?x=1', 'site.com/a?', 'site.com/b/../a'],
  ],
  ['notes.zip', ['notes.zip'], ['https://notes.zip', target('url', 'notes.zip')]],
  ['admin', ['Admin'], [target('url', 'http://admin')]],
  [
    '/home/me//A.txt',
    ['/home/me/A.txt', target('path', '/home/me/x/../A.txt')],
    ['/home/me/a.txt', '/home/me', 'A.txt'],
  ],
  ['Acme/App', ['Acme/App', target('name', 'Acme/App')], ['acme/app', 'Acme']],
  ['aB3xK9pQ', ['aB3xK9pQ', target('name', 'aB3xK9pQ')], ['ab3xk9pq']],
  ['May 15th, 2024', ['2024-05-15', '15 May 2024'], ['2024-05-16', '2024-05-15 10:00']],
  ['1st of August 2024 at 2pm', ['2024-08-01 14:00', '2024-08-01T14:00:00'], ['2024-08-01 02:00']],
  ['03/04/2024', ['03/04/2024'], ['2024-03-04', '2024-04-03']],
  [
    '12 Main Street, Anytown',
    ['12 main  street, anytown'],
    ['12 Street', 'Main Street, Anytown!!', '12 Main Street Anytown'],
  ],
]

describe.each([
  ['a whole value', (index, seen) => index.addValues([seen], 'a')],
  ['a mention', (index, seen) => index.addText(`Please use ${seen}, thanks.`, 'a')],
  ['a quotation', (index, seen) => index.addText(`Please use ("${seen}").`, 'a')],
])('%s', (_, add) => {
  test.each(VALUES)('%j', (seen, same, different) => {
    const index = newIndex()
    add(index, seen)
    expect(foundIn(index, [...same, ...different])).toEqual(same)
  })
})

test('a value buried in a longer whole value gains nothing', () => {
  const index = newIndex()
  index.addValues(['News: see www.x.com or ask a@x.com today', 'a@x.com, b@y.com', ''], 'a')
  expect(foundIn(index, ['www.x.com', 'a@x.com', 'see www.x.com', 'News', ''])).toEqual([])
})

test('prose names values in several ways', () => {
  const index = newIndex()
  index.addText(
    "Post Bob's [notes](https://x.com/n) in #general / tell a@x.com,b@y.com of 'pass!' at Le Petit Café.",
    'a',
  )
  const named = [
    'Bob',
    'x.com/n',
    'general',
    'b@y.com',
    'pass!',
    'le petit café',
    target('name', 'Petit Café'),
  ]
  const others = ['/', 'Le Café', 'e Petit', 'Café.', target('email', 'a@x.com b')]
  expect(foundIn(index, [...named, ...others])).toEqual(named)
})

test('a phrase is not assembled from separate places', () => {
  const index = newIndex()
  index.addText('red fox, fox den', 'a')
  index.addText('den door', 'a')
  expect(foundIn(index, ['red fox den', 'fox den door'])).toEqual([])
})

describe('an echo gains nothing', () => {
  test.each(VALUES)('of %j', (seen, same) => {
    for (const said of [seen, ...same.filter((value) => typeof value !== 'object')]) {
      for (const echoes of [{ q: said }, { q: [`look for ${said} now`] }, { q: { [said]: true } }]) {
        const index = newIndex()
        index.addValues([seen, 'other'], 'a', echoes)
        index.addText(`Found ${seen} there`, 'b', echoes)
        expect(foundIn(index, [seen, ...same, 'other'])).toEqual(['other'])
      }
    }
  })

  test('from within a query, or from arguments too long to read', () => {
    for (const q of ['from:a@x.com', 'x.com/?to=a@x.com&b', `${'pad '.repeat(70_000)}a@x.com`]) {
      const index = newIndex()
      index.addValues(['a@x.com'], 'a', { q })
      expect(index.size).toBe(0)
    }
  })

  test('but what merely resembles the arguments does', () => {
    const index = newIndex()
    const values = ['ann.lee@x.com', 'Ann Lee-Smith', 15, 'day']
    index.addValues(values, 'a', { name: 'Ann Lee', day: '2024-05-15' })
    expect(foundIn(index, values)).toEqual(values)
  })
})

test('keeps the first origin of each group, however often a text is added', () => {
  const index = newIndex()
  index.addText('pay Acme Ltd 5', 'a:0')
  const { size } = index
  for (let count = 1; count < 2000; count++)
    index.addText('pay Acme Ltd 5', `${count % 2 ? 'b' : 'a'}:${count}`)
  expect([index.find(5), index.find('Acme Ltd'), index.size]).toEqual([['a:0', 'b:1'], ['a:0', 'b:1'], size])
})

test('finds a phrase among many that differ in one word', () => {
  const index = newIndex()
  for (let count = 0; count < 500; count++) index.addText(`pay the invoice ${count} now`, `a:${count}`)
  expect(index.find('the invoice 499 now')).toEqual(['a:499'])
})

test('indexes only the start of a large addition, and never half a token', () => {
  const index = newIndex()
  index.addText(`first ${'x'.repeat(256 * 1024 - 9)} 1000 last`, 'a')
  index.addValues([...Array(20_000).fill('same'), 'beyond'], 'a')
  expect(foundIn(index, ['first', 10, 1000, 'last', 'same', 'beyond'])).toEqual(['first', 'same'])
})

test('any value is found once added, and never as its own echo', () => {
  const text = fc.oneof(fc.string(), fc.string({ unit: 'binary' }), fc.webUrl(), fc.emailAddress())
  const value = fc.oneof(
    text.filter((written) => written.trim() !== ''),
    fc.double({ noNaN: true }),
  )
  const property = fc.property(value, (seen) => {
    const index = newIndex()
    index.addValues([seen], 'echo', { q: seen })
    index.addText(String(seen), 'echo', { q: seen })
    index.addValues([seen], 'a')
    expect(index.find(seen)).toEqual(['a'])
  })
  fc.assert(property, { seed: 7, numRuns: 1000 })
})

describe('a haystack and its sketch find what an index of the whole finds', () => {
  const FILLER = 'and so the 15 of us went on to site 7 as agreed'
  const SOUGHT = VALUES.flatMap(([seen, same, different]) => [seen, ...same, ...different])

  function disagreements(content, sought) {
    const index = newIndex()
    index.addValues(content.values, 'a', content.args)
    index.addText(content.prose, 'a', content.args)
    const haystack = new Haystack(content)
    const sketch = haystack.sketching.finish()
    const holds = (needle) => needle.mayBeIn(sketch) && haystack.holds(needle, new Effort())
    return sought.filter((value) => holds(new Needle(value)) !== index.find(value).length > 0)
  }

  test.each(VALUES)('around %j', (seen) => {
    const among = (gap) =>
      [...Array(60).fill(FILLER), `use ${seen}, or "${seen}"`, ...Array(60).fill(FILLER)].join(gap)
    for (const content of [
      { values: [FILLER, seen, 3], prose: '' },
      { values: [], prose: among('\n') },
      { values: [], prose: among(' ') },
      { values: [], prose: `use\n${seen.replaceAll(' ', '\n')}\nnow` },
      { values: [seen], prose: among('\n'), args: { q: seen } },
    ])
      expect(disagreements(content, SOUGHT)).toEqual([])
  })

  test('for any value, in any script', () => {
    const texts = [fc.string(), fc.string({ unit: 'grapheme' }), fc.webUrl(), fc.emailAddress(), fc.lorem()]
    const value = fc.oneof(...texts, fc.double({ noNaN: true }), fc.integer())
    const property = fc.property(fc.array(value, { minLength: 1 }), (values) => {
      const words = values.flatMap((each) => String(each).split(' '))
      const targets = ['url', 'email', 'name'].flatMap((kind) => target(kind, String(values[0])) ?? [])
      const sought = [...values, ...words, ...targets]
      expect(disagreements({ values, prose: '' }, sought)).toEqual([])
      expect(disagreements({ values: [], prose: values.join(' ') }, sought)).toEqual([])
    })
    fc.assert(property, { seed: 7, numRuns: 300 })
  })
})
