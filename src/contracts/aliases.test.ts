import { expect, test } from 'vitest'
import { foldAliases } from './aliases.js'

test.each([
  [' Bob <BOB+news@X.com.> ', 'bob@x.com'],
  ['b.o.b+1@googlemail.com', 'bob@gmail.com'],
  ['ｂｏｂ＠x.com', 'bo\u200bb@x.com (Bob)'],
  ['a@bücher.de', 'a@xn--bcher-kva.de'],
  ['GB29 NWBK-6016', 'gb29nwbk6016'],
  ['https://www.Site.com/', 'site.com'],
  ['7.0', '7'],
  ['-7.50', '-7.5'],
  ['Acme  Ltd', 'acme ltd'],
])('%j may be %j', (one, other) => {
  expect(foldAliases(one)).toBe(foldAliases(other))
  expect(foldAliases(foldAliases(one))).toBe(foldAliases(one))
})

test.each([
  ['b.ob@x.com', 'bob@x.com'],
  ['bob@x.com', 'bob@y.com'],
  ['70', '7'],
  ['-7', '7'],
  ['site.com/a', 'site.com/b'],
])('%j is not %j', (one, other) => {
  expect(foldAliases(one)).not.toBe(foldAliases(other))
})
