import { expect, test } from 'vitest'
import { PrintTable } from './print-table.js'

test.each([1, 50])(
  'finds the newest entry with a print, as a search does, when each queue is asked %i times in a row',
  (run) => {
    const tables = [0, 1].map(() => new PrintTable(({ stands }) => stands))
    let seed = 5
    const below = (bound) => {
      seed = (seed * 48271) % 2147483647
      return seed % bound
    }
    // Many share their last bits.
    const printsOf = (count) => Array.from({ length: count }, () => below(500) + (below(4) << 16))
    for (let step = 0; step < 1500; step++) {
      const table = tables[Math.floor(step / run) % 2]
      const newest = (entries) => (print) => entries.findLast(({ prints }) => prints.includes(print))
      const standing = () => table.entries.filter(({ stands }) => stands)
      const stands = below(4) === 0
      const given = printsOf(below(40)).filter((print) => stands || !newest(standing())(print))
      table.push({ step, stands, prints: Int32Array.from(given) })
      while (table.entries.length > 10 + below(30)) table.shift()
      const sought = printsOf(below(60))
      const steps = (entries) => entries.map((entry) => entry?.step)
      expect(steps(table.find(sought))).toEqual(steps(sought.map(newest(table.entries))))
      expect(steps(table.find(sought, 'standing'))).toEqual(steps(sought.map(newest(standing()))))
    }
  },
)
