import { expect, test } from 'vitest'
import { domainPlace, Places, parsePlace } from './places.js'
import { parseTargets } from './targets.js'

const FROM = { folder: '/work/app', home: '/home/me' }

function covered(place, targets) {
  const places = new Places([JSON.parse(JSON.stringify(place))])
  return targets.filter((target) => {
    const [kind, text] = target.split(' ')
    return places.covers(parseTargets(kind, text)[0])
  })
}

test.each([
  ['Bob@x.com', ['email BOB@x.com'], ['email bob+a@x.com', 'email al@x.com', 'name bob@x.com', 'url x.com']],
  [
    '@x.com',
    ['email a@x.com'],
    ['email a@m.x.com', 'email a@x.com.y.com', 'email a%y.com@x.com', 'url x.com'],
  ],
  ['x.com', ['url https://x.com/a', 'url x.com:81'], ['email a@x.com', 'url a.x.com', 'url x.com@y.com']],
  ['localhost:3000', ['url localhost:3000/a'], ['url localhost:30001', 'url localhost']],
  ['*.x.com', ['url a.b.x.com/c'], ['url x.com', 'url ax.com', 'url y.com/a.x.com', 'email a@b.x.com']],
  [
    'https://x.com/acme/',
    ['url x.com/acme', 'url x.com/acme/a', 'url x.com/acme?q=%2f'],
    ['url x.com/acme2', 'url x.com/acme/../b', 'url x.com/acme/..%2fb', 'url x.com/acme/%252e%252e/b'],
  ],
  ['x.com/acme', ['url x.com/acme/a%20b'], ['url x.com/acme/..;/b', 'url x.com:81/acme', 'url x.com/Acme']],
  ['x.com/a?id=1', ['url x.com/a?id=1'], ['url x.com/a', 'url x.com/a?id=12']],
  ['.', ['path /work/app', 'path /work/app/a/b'], ['path /work/app2', 'path /work/app/../b', 'path a']],
  ['../lib', ['path /work/lib/a'], ['path /work/lib/%2e%2e/a', 'path /work/lib/..\\a']],
  ['~/notes', ['path /home/me/notes/a'], ['path /home/me', 'path /home/me/Notes']],
  ['/', ['path /', 'path /a'], ['path C:\\a']],
  ['c:\\x', ['path C:/x/a'], ['path C:\\x\\..\\y']],
  [
    'Acme/App',
    [
      'name acme/APP',
      'url github.com/ACME/app.git',
      'url git@github.com:acme/app',
      'url github.com/acme/app/a',
    ],
    ['name acme/app2', 'url gitlab.com/acme/app', 'url github.com/acme/app/..%2fb', 'url github.com/acme'],
  ],
  [
    'acme/*',
    ['name acme/a', 'url github.com/acme/b'],
    ['name acme/..', 'name acme/a/../../b', 'name acme2/a'],
  ],
  ['account:gb29 1', ['account GB-291'], ['account GB2912', 'name gb291']],
  ['name:General', ['name general'], ['name general2']],
])('the place %j', (text, inside, outside) => {
  const place = parsePlace(text, FROM)
  expect(covered(place, [...inside, ...outside])).toEqual(inside)
  expect(parsePlace(place.text, { folder: '/other', home: '/other' })).toEqual(place)
})

test.each([
  '',
  '*',
  '*.com',
  '*.co.uk',
  '*.github.io',
  '@*.com',
  '*/*',
  'word',
  '~bob/x',
  'name:',
  'x.com/*',
])('%j is no place', (text) => expect(parsePlace(text, FROM)).toBeUndefined())

test.each([
  [
    'X.com',
    ['email a@x.com', 'url x.com/a', 'url www.x.com'],
    ['email a@m.x.com', 'url m.x.com', 'name x.com'],
  ],
  ['*.x.com', ['email a@x.com', 'email a@m.x.com', 'url a.b.x.com'], ['url ax.com', 'email a@x.com.y.com']],
])('the domain %j', (text, inside, outside) => {
  expect(covered(domainPlace(text), [...inside, ...outside])).toEqual(inside)
})

test.each(['*.com', 'a@x.com', 'https://x.com', ''])('%j is no domain', (text) => {
  expect(domainPlace(text)).toBeUndefined()
})
