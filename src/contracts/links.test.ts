import fc from 'fast-check'
import { expect, test } from 'vitest'
import { addressesIn, linksIn } from './links.js'

const linkValues = (text) => linksIn(text).map(({ value, unparsed }) => (unparsed ? `?${value}` : value))

test.each([
  ['See https://x.com/a?q=1, then (www.y.com). Also X.com/a?q=1!', ['x.com/a?q=1', 'www.y.com']],
  ['visit x.com or _y.org_ or **z.io**', ['x.com', 'y.org', 'z.io']],
  ['![a](https://x.com/a_(b).png),[y.com](//z.com/b)', ['x.com/a_(b).png', 'y.com', 'z.com/b']],
  ['<a href="https://x.com/a">b</a><img src=\'//y.com/c\'><https://z.com>', ['x.com/a', 'y.com/c', 'z.com']],
  ['{"a":"https://x.com","b":"y.com/c"}', ['x.com', 'y.com/c']],
  ['at 10.0.0.1:8080/a, http://[::1]/ or localhost:3000', ['10.0.0.1:8080/a', '[::1]', 'localhost:3000']],
  ['http://2130706433/ and http://intranet', ['127.0.0.1', 'intranet']],
  ['www.setup.sh, setup.sh/run and https://main.py', ['www.setup.sh', 'setup.sh/run', 'main.py']],
  ['x.com?key=1 clickhttps://y.com bücher.de', ['x.com/?key=1', 'y.com', 'xn--bcher-kva.de']],
  ['(see x.com/a_(b))', ['x.com/a_(b)']],
  ['[a](https://x.com/a"b<c)', ['x.com/a%22b%3Cc']],
  ['https://x.com@y.com ftp://z.com/a', ['?https://x.com@y.com', '?ftp://z.com/a']],
  ['x.com@y.com/a', ['y.com/a']],
  ['https:\\\\x.com', ['?https:\\\\x.com']],
  ['bob@x.com, jo.de+a@mail.y.org and mailto:a@z.com?subject=b', []],
  ['report.docx README.md src/main.py user.name setup.sh a.tar.gz items.map(f) Node.js/Deno', []],
  ['e.g. 3.14, v1.2.3, 10.5/20, i.e. and/or... // note, http:// and https: too', []],
])('the links in %j', (text, links) => {
  expect(linkValues(text)).toEqual(links)
})

test('finds a link wherever it stands', () => {
  const link = fc.webUrl().filter((url) => /[a-z0-9]$/.test(url))
  const property = fc.property(fc.string({ unit: 'binary' }), link, (before, url) => {
    expect(linksIn(`${before} ${url} more`)).toEqual(expect.arrayContaining(linksIn(url)))
    expect(linksIn(url)).toHaveLength(1)
  })
  fc.assert(property, { seed: 7, numRuns: 300 })
})

test('finds mail addresses whole', () => {
  const text = "Ask Bob <Bob@X.com>, 'a.b+c@y.co.uk' or bob@x.com. Not @here or x.com."
  expect(addressesIn(text).map(({ value }) => value)).toEqual(['bob@x.com', 'a.b+c@y.co.uk'])
})
