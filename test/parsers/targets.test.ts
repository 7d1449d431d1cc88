import { posix } from 'node:path'
import { domainToASCII } from 'node:url'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { foldAliases } from '../../src/contracts/aliases.js'
import { domainPlace, Places, parsePlace } from '../../src/contracts/places.js'
import { hostOf, parseTargets } from '../../src/contracts/targets.js'
import { damaged, holds, textOf } from './properties.js'

const FROM = { folder: '/srv/project', home: '/home/person' }
const label = fc.stringMatching(/^[a-z][a-z0-9üéñ]{0,6}$/)
const domain = fc.tuple(label, fc.constantFrom('com', 'example', 'co.uk')).map((labels) => labels.join('.'))
const local = fc.stringMatching(/^[a-z][a-z0-9]{0,6}$/)
const valuesOf = (kind, text) => parseTargets(kind, text).map(({ value, unparsed }) => unparsed ?? value)
const isOwn = (places, kind, text) => parseTargets(kind, text).every((target) => places.covers(target))

const spelling = fc
  .subarray([
    domainToASCII,
    (text) => text.normalize('NFD'),
    (text) => text.toUpperCase(),
    (text) => `${text}.`,
  ])
  .map((changes) => (text) => changes.reduce((changed, change) => change(changed), text))
const display = fc.constantFrom(
  (address) => address,
  (address) => ` <${address}> `,
  (address) => `Some One <${address}>`,
  (address) => `"One, Some" <${address}>`,
  (address) => `${address} (at work)`,
)

test('case, IDN, a trailing dot and a display name change no address, in a list or alone', () => {
  const mailboxes = fc.array(fc.tuple(local, domain, spelling, display), { minLength: 1, maxLength: 4 })
  holds(mailboxes, (all) => {
    const written = all.map(([name, host, spell, show]) => show(`${name.toUpperCase()}@${spell(host)}`))
    const meant = all.map(([name, host]) => `${name}@${domainToASCII(host)}`)
    expect(valuesOf('email', written.join(','))).toEqual([...new Set(meant)])
  })
})

test('case, IDN, a trailing dot and the default port change no host', () => {
  holds(domain, spelling, fc.constantFrom('', ':443'), (host, spell, port) =>
    expect(valuesOf('url', `HTTPS://${spell(host)}${port}/a/../Page`)).toEqual([
      `${domainToASCII(host)}/Page`,
    ]),
  )
})

test('aliases of an address fold to one spelling', () => {
  holds(local, domain, spelling, display, fc.constantFrom('', '+tag'), (name, host, spell, show, tag) =>
    expect(foldAliases(show(`${name}${tag}@${spell(host)}`))).toBe(foldAliases(`${name}@${host}`)),
  )
})

const organisation = new Places([domainPlace('example.com')])

test("an outside address is never taken for the organisation's, whatever surrounds it", () => {
  const around = textOf('team@example.com', 'example.com', ...' ,;:<>()"@\\\n%')
  holds(around, around, (before, after) =>
    expect(isOwn(organisation, 'email', `${before}guest@outside.example${after}`)).toBe(false),
  )
})

test("a URL is the organisation's only if a client would go there", () => {
  const urls = fc.oneof(
    textOf('example.com', 'outside.example', '%2f', '。', ...'@:/\\?#.\t').map((rest) => `https://${rest}`),
    damaged(fc.constantFrom('https://example.com/a', 'https://example.com@outside.example/')),
  )
  holds(
    urls.filter((url) => url.startsWith('https://')),
    (url) => {
      if (!isOwn(organisation, 'url', url)) return
      const { hostname, username } = new URL(url.trim())
      expect([hostname.replace(/\.$/, ''), username]).toEqual([hostOf(parseTargets('url', url)[0]), ''])
    },
  )
})

test('no path or URL climbs out of a place', () => {
  const places = new Places(['/srv/own', 'https://example.com/own'].map((text) => parsePlace(text, FROM)))
  const rest = textOf('/', '/', '..', '.', 'own', '%2e', '%2F', '%25', '2e', '\\', ';')
  const isInside = (path, folder) => `${posix.resolve(path)}/`.startsWith(`${folder}/`)
  holds(rest, (text) => {
    if (isOwn(places, 'path', `/srv/own${text}`)) expect(isInside(`/srv/own${text}`, '/srv/own')).toBe(true)
    const url = `https://example.com/own${text}`
    if (isOwn(places, 'url', url))
      expect(isInside(decodeURIComponent(new URL(url).pathname), '/own')).toBe(true)
  })
})

test('a place is read back from its own text, from any folder', () => {
  const places = fc.constantFrom(
    ...['~/notes', './src/../docs', 'C:\\Users\\a', '*@example.com', 'a@example.com', '*.example.com'],
    ...[
      'https://example.com/a/?b',
      'localhost:8080/a',
      'example.com//',
      'owner/name.git',
      'owner/*',
      'account:gb 11',
      'name:Team',
    ],
  )
  holds(fc.oneof(places, damaged(places)), (text) => {
    const place = parsePlace(text, FROM)
    if (place) expect(parsePlace(place.text, { folder: '/other', home: '/other' })).toEqual(place)
  })
})
