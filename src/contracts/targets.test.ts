import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { TARGET_KINDS } from './contract.js'
import { hostOf, parseTargets } from './targets.js'

const SEEDED = { seed: 7, numRuns: 500 }
const valuesOf = (kind, text) =>
  parseTargets(kind, text).map((target) => (target.unparsed ? '?' : target.value))

describe('parseTargets', () => {
  test.each([
    ['email', ' Bob@Example.COM. ', ['bob@example.com']],
    ['email', 'Bob Ng <bob+x@example.com>', ['bob+x@example.com']],
    ['email', '"Ng, Bob: sales" <bob@example.com>', ['bob@example.com']],
    ['email', '"Bob@example.com" <bob@example.com>', ['bob@example.com']],
    ['email', 'bob@example.com (Bob)', ['bob@example.com']],
    ['email', 'a@x.com, B <b@y.com>; c@z.com, a@x.com,', ['a@x.com', 'b@y.com', 'c@z.com']],
    ['email', 'Team: a@x.com, b@y.com;', ['a@x.com', 'b@y.com']],
    ['email', 'José <jo@Bücher.de>', ['jo@xn--bcher-kva.de']],
    ['email', '"boss@x.com" <a@y.com>', ['?', 'boss@x.com', 'a@y.com']],
    ['email', 'a@x.com\r\nBcc: b@y.com', ['?', 'a@x.com', 'b@y.com']],
    ['email', 'a@x.com b@y.com', ['?', 'a@x.com', 'b@y.com']],
    ['url', 'HTTPS://WWW.Site.com:443/', ['www.site.com']],
    ['url', 'www.site.com./X?q=1#top', ['www.site.com/X?q=1#top']],
    ['url', 'http://site.com:8080/a/../b/', ['site.com:8080/b/']],
    ['url', 'https://bücher.de', ['xn--bcher-kva.de']],
    ['url', 'localhost:3000/x', ['localhost:3000/x']],
    ['url', 'http://0x7f.1/', ['127.0.0.1']],
    ['url', 'http://[::1]:81', ['[::1]:81']],
    ['url', 'site.com/go?to=https://other.com/@a', ['site.com/go?to=https://other.com/@a']],
    ['url', 'site.com?to=https://other.com', ['site.com/?to=https://other.com']],
    ['url', 'git@github.com:Acme/app.git', ['github.com/Acme/app']],
    ['url', 'ssh://git@github.com:22/acme/app.git', ['github.com/acme/app']],
    ['path', '/a//b/./c/../d/', ['/a/b/d']],
    ['path', '/../..', ['/']],
    ['path', '/cafe\u0301', ['/café']],
    ['path', 'c:\\Users\\me\\..\\..\\..\\x', ['C:/x']],
    ['account', 'gb29 nwbk-6016', ['GB29NWBK6016']],
    ['account', 'jo-ann@x.com', ['JO-ANN@X.COM']],
    ['name', ' Cafe\u0301 Team ', ['café team']],
  ])('%s %j is %j', (kind, text, values) => {
    expect(valuesOf(kind, text)).toEqual(values)
  })

  const UNPARSED = {
    email: [
      ...['bob', 'a%y.com@x.com', 'y.com!a@x.com', '"a@y.com"@x.com', 'a@y.com@x.com', '<@y.com:a@x.com>'],
      ...['a@x.com <b@y.com>', '<a@y.com> <b@x.com>', 'a@x.com (b@y.com)', 'b＠y.com <a@x.com>', 'Team:;'],
      ...[
        '=?utf-8?q?a=40y.com?=@x.com',
        'a@[10.0.0.1]',
        'a@ｘ.com',
        'a@straße.de',
        'a@x\u200b.com',
        'a@x..com',
      ],
      ...['\u212aim@x.com', 'mailto:a@x.com', '"Bob <a@x.com>', 'a@x.com\0', 'a@y.com: b@x.com;'],
    ],
    url: [
      ...[
        'https://site.com@other.com',
        'site.com:80@other.com',
        'https://@site.com',
        'https://a.com\\@b.com',
      ],
      ...[
        'https://site.com/a b',
        'ht\ntps://site.com',
        'file:///etc/passwd',
        'javascript:alert(1)',
        'tel:5550',
      ],
      ...[
        'ftp://site.com',
        'https:site.com',
        'https:///site.com',
        '//site.com',
        'site.com/a/%2E%2e/b',
        '1.5',
      ],
      ...['https://si\u00adte.com', 'https://%73ite.com', 'git@github.com:acme/../x', 'word'],
    ],
    path: ['a/b', '~/a', '/a\0b', 'C:a', '\\\\server\\share', 'C:\\a\\.. \\b', `/${'a'.repeat(5000)}`],
    account: [' - ', 'GB29\u200b1'],
    name: ['  ', 'a\nb'],
  }
  test.each(TARGET_KINDS.flatMap((kind) => ['', ...UNPARSED[kind]].map((text) => [kind, text])))(
    '%s case %# is unparsed',
    (kind, text) => {
      expect(parseTargets(kind, text)[0]).toEqual({ kind, value: text, unparsed: true })
    },
  )

  test('never throws, is never empty, and leaves its own output as it is', () => {
    const piece = fc.constantFrom(
      ...'a B é İ . .. / \\ @ : , ; < > " ( ) - % ? # 80 x.com C: %2e'.split(' '),
      ' ',
    )
    const start = fc.constantFrom('', '/', 'a@x.com', 'x.com/', 'https://x.com')
    const text = fc.tuple(start, fc.string({ unit: piece })).map((parts) => parts.join(''))
    const anyText = fc.oneof(text, fc.string({ unit: 'binary' }))
    const property = fc.property(fc.constantFrom(...TARGET_KINDS), anyText, (kind, written) => {
      const targets = parseTargets(kind, written)
      expect(targets.length).toBeGreaterThan(0)
      for (const target of targets.filter(({ unparsed }) => !unparsed)) {
        const again = kind === 'url' ? `https://${target.value}` : target.value
        expect(parseTargets(kind, again)).toEqual([target])
      }
    })
    fc.assert(property, { ...SEEDED, numRuns: 5000 })
  })

  test('finds the same addresses through case, display names, trailing dots and separators', () => {
    const address = fc.tuple(fc.stringMatching(/^[a-z]{1,8}$/), fc.domain()).map((parts) => parts.join('@'))
    const dress = fc.constantFrom(
      (text) => text.toUpperCase(),
      (text) => `"A, B" <${text}>`,
      (text) => `${text}.`,
    )
    const addresses = fc.uniqueArray(address, { minLength: 1 })
    const property = fc.property(
      addresses,
      dress,
      fc.constantFrom(',', '; '),
      (plain, dressed, separator) => {
        expect(valuesOf('email', plain.map(dressed).join(separator))).toEqual(plain)
      },
    )
    fc.assert(property, SEEDED)
  })

  test('agrees with URL on the host, and never parses user-info', () => {
    const property = fc.property(fc.webUrl({ authoritySettings: { withUserInfo: true } }), (text) => {
      const [target] = parseTargets('url', text)
      if (/^https?:\/\/[^/]*@/.test(text)) expect(target.unparsed).toBe(true)
      else expect(hostOf(target)).toBe(new URL(text).hostname)
    })
    fc.assert(property, SEEDED)
  })
})

test.each([
  ['email', 'Bob <bob@Mail.x.com>', 'mail.x.com'],
  ['url', 'x.com:8080/a:b', 'x.com'],
  ['url', 'http://[::1]:81/', '[::1]'],
  ['url', 'https://x.com@y.com', undefined],
  ['name', 'x.com', undefined],
])('the host of %s %j is %j', (kind, text, host) => {
  expect(hostOf(parseTargets(kind, text)[0])).toBe(host)
})
