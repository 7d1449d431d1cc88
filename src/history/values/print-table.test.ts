import { expect, test } from 'vitest'
import { PrintTable } from './print-table.js'

test('finds the newest entry with a print, as a search of the queue does', () => {
  const table = new PrintTable()
  let seed = 5
  const below = (bound) => {
    seed = (seed * 48271) % 2147483647
    return seed % bound
  }
  for (let step = 0; step < 2000; step++) {
    table.push({ prints: Int32Array.from({ length: below(40) }, () => below(3000)) })
    while (table.entries.length > 10 + below(30)) table.shift()
    const print = below(3000)
    expect(table.get(print)).toBe(table.entries.findLast(({ prints }) => prints.includes(print)))
  }
})
