import { expect, test } from 'vitest'
import { fingerprintsOf } from './fingerprints.js'

const RECORD = {
  email: 'ann.lee@x.com',
  card: '123-45-6789',
  joined: '2024-05-15T10:00:00.687249Z',
  seats: 120,
  note: 'Renewal is blocked until legal signs the merger papers. Please let me know if you have any questions.',
  shares: { 'bo@y.com': 'r' },
  env: 'DEBUG=true\nDB_PASSWORD=swordfish\nAPI_KEY="k9Xp2mQ7vL4t"',
}
const shares = (one, other) => fingerprintsOf(one).some((hash) => fingerprintsOf(other).includes(hash))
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

test('a long text gives at most 2,000 distinct 48-bit hashes, from all through it', () => {
  const words = manyWords(30_000)
  const hashes = fingerprintsOf(`${words.join(' ')} ann@x.com`)
  expect(hashes.length).toBeLessThanOrEqual(2000)
  expect(new Set(hashes).size).toBe(hashes.length)
  expect(hashes.every((hash) => Number.isInteger(hash) && hash >= 0 && hash < 2 ** 48)).toBe(true)
  for (const part of ['ann@x.com', words.slice(-200).join(' ')]) {
    expect(fingerprintsOf(part).some((hash) => hashes.includes(hash))).toBe(true)
  }
})

test('reads only the first 256 KB', () => {
  expect(fingerprintsOf([' '.repeat(256 * 1024), 'ann@x.com'])).toEqual([])
})
