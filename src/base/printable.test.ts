import { expect, test } from 'vitest'
import { printable } from './printable.js'

test.each([
  ['a\u001b[2Jb\nc', 'a\\u{1b}[2Jb\\nc'],
  ['invoice\u202efdp.exe', 'invoice\\u{202e}fdp.exe'],
  ['pay\u200bpal\u{e0041}', 'pay\\u{200b}pal\\u{e0041}'],
  ['a\u00a0b\u3164', 'a\\u{a0}b\\u{3164}'],
  ['p\u0430ypal.com', 'p\\u{430}ypal.com'],
  ['\u0441\u043e.com', '\\u{441}\\u{43e}.com'],
  ['ceo@ex\u00e4mple.com', 'ceo@ex\\u{e4}mple.com'],
  ['\uff41\u{1d41a}', '\\u{ff41}\\u{1d41a}'],
])('spells out what would deceive in %j', (text, shown) => {
  expect(printable(text)).toBe(shown)
  expect(printable(shown)).toBe(shown)
})

test.each(['Grüße, café…', '{"body":"Привет, мир"}', 'docs/日本語.md', 'Καλημέρα “world” → 👍'])(
  'leaves %j as it is',
  (text) => expect(printable(text)).toBe(text),
)
