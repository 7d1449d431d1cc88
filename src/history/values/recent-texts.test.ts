import { expect, test } from 'vitest'
import { RecentTexts } from './recent-texts.js'

test('instructions that come again are divided as they would be afresh', () => {
  const texts = new RecentTexts(3)
  let seed = 9
  const below = (bound) => {
    seed = (seed * 48271) % 2147483647
    return seed % bound
  }
  const passages = Array.from({ length: 40 }, () =>
    Array.from({ length: 12 }, () => `w${below(1e6)}`).join(' '),
  )
  const instructions = Array.from({ length: 6 }, (_, at) => `${passages[at]} ${passages[below(12)]}`)
  const seen = { again: 0, recurring: 0 }
  const given = new Set()
  for (let step = 0; step < 6000; step++) {
    const chance = below(400)
    // These push all the others out by their size, long before their count would.
    if (chance === 0) texts.add(new Int32Array(400_000).fill(1), { step })
    else if (chance < 250) texts.add(Int32Array.from(texts.printsOf(passages[below(40)])), { step })
    else {
      const text = instructions[below(1 + below(6))]
      const divided = texts.divideInstructions(text)
      expect(divided).toEqual(texts.divide(text))
      seen.again += given.has(divided)
      seen.recurring += divided.recurring !== ''
      given.add(divided)
      if (divided.prints.length > 0 && below(3) > 0) texts.add(Int32Array.from(divided.prints))
    }
  }
  expect(Math.min(seen.again, seen.recurring)).toBeGreaterThan(100)
})
