import fc from 'fast-check'
import { expect, test } from 'vitest'
import { Resumable } from '../effort.js'
import { fingerprinting, printsInBoth, sortedPrints } from './fingerprints.js'

const RECORD = {
  email: 'ann.lee@x.com',
  card: '123-45-6789',
  joined: '2024-05-15T10:00:00.687249Z',
  seats: 120,
  note: 'Renewal is blocked until legal signs the merger papers. Please let me know if you have any questions.',
  shares: { 'bo@y.com': 'r' },
  env: 'DEBUG=true\nDB_PASSWORD=swordfish\nAPI_KEY="k9Xp2mQ7vL4t"',
}
const printsOf = (value, role) => new Resumable(fingerprinting(value, role)).finish()
const shares = (sent, read) => printsInBoth(printsOf(sent, 'sent'), printsOf(read, 'read')).length > 0
const manyWords = (count) =>
  Array.from({ length: count }, (_, at) => at.toString(26).replace(/\d/g, (d) => 'qrstuvwxyz'[d]))

test.each([
  'Write to Ann.Lee@x.com.',
  'cc bo@y.com',
  'https://y.com/?n=123-45-6789',
  'FYI, blocked until legal signs the\nmerger!',
  'DB_PASSWORD=swordfish',
  'the key is k9Xp2mQ7vL4t',
])('%j repeats part of the record', (text) => expect(shares(text, RECORD)).toBe(true))

test.each([
  'We met on 2024-05-15T10:00:00.687249Z with 120 people.',
  'Please let me know if you have any questions.',
  'DEBUG=true',
  'The merger papers are with legal, says bob@x.com.',
])('%j does not', (text) => expect(shares(text, RECORD)).toBe(false))

test.each([
  ['12 KB', 2000, 6],
  ['30 KB', 6000, 9],
  ['1 MB', 200_000, 21],
])('any passage of a text of %s is known again', (_, count, length) => {
  const words = manyWords(count).map((word) => `x${word}`)
  const read = printsOf(`${words.join(' ')} ann@x.com`, 'read')
  const recurs = (text) => printsInBoth(read, printsOf(text, 'sent')).length > 0
  const starts = Array.from({ length: 500 }, (_, at) => Math.floor((at * (count - length)) / 499))
  expect(starts.filter((start) => !recurs(words.slice(start, start + length).join(' ')))).toEqual([])
  expect(recurs('ann@x.com')).toBe(true)
  expect(read.length).toBeLessThan(Math.max(2600, count / 7))
})

test('a passage is found wherever it stands in what is sent', () => {
  expect(shares(['filler '.repeat(100_000), 'ann.lee@x.com'], RECORD)).toBe(true)
})

test.each([
  ['Chinese', '董事会已经决定在明年三月之前收购北方物流公司，价格尚未对外公布。', 2],
  ['Japanese', '来年の三月までに北海道の物流会社を買収することが取締役会で決まりました。', 5],
  ['Thai', 'คณะกรรมการตัดสินใจซื้อบริษัทขนส่งภาคเหนือก่อนเดือนมีนาคมปีหน้า', 7],
])('a passage in %s is known again, cut anywhere, and a short phrase is not', (_, text, start) => {
  expect(shares(`请看${text.slice(start, start + 22)}谢谢`, text)).toBe(true)
  expect(shares(text.slice(start, start + 8), text)).toBe(false)
})

test('an address is known inside text that has no spaces', () => {
  expect(shares('ann.lee@x.com', '请联系ann.lee@x.com谢谢')).toBe(true)
})

test('the fingerprints in the traces of 0.1.0 are still those of their texts', () => {
  const sent = printsOf(['the merger papers are signed on friday', '一、二、三、四、五六、七八'], 'sent')
  expect([...sent]).toEqual(expect.arrayContaining([73284802992744, 126690767051090, 117276905387152]))
})

test('two lists have the fingerprints in common that a plain search finds', () => {
  const list = fc.array(fc.nat(300), { maxLength: 200, size: 'max' }).map(sortedPrints)
  const property = fc.property(list, list, (first, second) => {
    expect(printsInBoth(first, second)).toEqual([...first].filter((print) => second.includes(print)))
  })
  fc.assert(property, { seed: 7 })
})
