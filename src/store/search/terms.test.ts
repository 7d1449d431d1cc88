import { expect, test } from 'vitest'
import { parseTargets } from '../../contracts/targets.js'
import { soughtTerm, TERMS } from './terms.js'

const finds = (field, typed, call) =>
  TERMS[field]({ kind: 'decision' }, call).includes(soughtTerm(field, typed))

test.each([
  [
    'email',
    'Ana+x@Mail.Outside.example',
    [
      ' ana@mail.outside.example ',
      'Ana <ANA@mail.outside.example>',
      'mailto:ana@mail.outside.example',
      '@outside.example',
      'mail.outside.example',
    ],
    ['ana', 'na@mail.outside.example', 'side.example', 'example'],
  ],
  ['email', 'ana@bücher.example', ['ana@xn--bcher-kva.example', 'Bücher.example'], ['ana@bucher.example']],
  [
    'url',
    'https://www.Evil.example:8443/a/b?x=1',
    [
      'evil.example',
      'https://evil.example:8443/a/',
      'www.evil.example:8443/a/b',
      'http://evil.example:8443/a/b?x=1',
    ],
    ['evil.example:8443/b', 'vil.example'],
  ],
  [
    'url',
    'https://api.evil.example/?q=1',
    ['https://api.evil.example/', '*.evil.example'],
    ['evil.example/a'],
  ],
  ['url', 'http://192.0.2.7:81/x', ['192.0.2.7', 'http://192.0.2.7:81'], ['2.7']],
  [
    'url',
    'git@github.com:Acme/site.git',
    ['acme/site', 'https://github.com/acme/site', 'git@github.com:acme/site.git'],
    ['acme/sit'],
  ],
  [
    'account',
    'GB29 NWBK 6016 1331 9268 19',
    ['gb29nwbk60161331926819', 'GB29-NWBK-6016-1331-9268-19'],
    ['GB29'],
  ],
  ['path', '/home/ana/My Notes/2030.txt', ['/home/ana/', '/home/ana/x/../my notes/2030.txt'], ['/home/an']],
  ['name', 'Acme/Site', ['acme/site', 'acme'], ['site']],
  ['name', '#General', ['#general'], ['#gen']],
])(
  'the %s %s is found as people would type it, and never by a part of a word',
  (kind, given, hits, misses) => {
    const call = { targets: parseTargets(kind, given) }
    expect([...hits, ...misses].filter((typed) => finds('target', typed, call))).toEqual(hits)
  },
)

test('a resource is found by its key, its name or its folder', () => {
  const call = { reads: ['file:/a/b.txt', '@files/read'], writes: ['order:po-1'] }
  const hits = ['/A/b.txt', 'file:/a/', 'order:PO-1', 'PO-1']
  const misses = ['@files', 'supplier:po-1', '/a/b']
  expect([...hits, ...misses].filter((typed) => finds('resource', typed, call))).toEqual(hits)
})
