import { expect, test } from 'vitest'
import { ViewCache } from './view-cache.js'

const MAX_WEIGHT = 10_000

function cacheOf() {
  const cache = new ViewCache<number>(MAX_WEIGHT, (events) => events)
  const loads = []
  const use = (key, events) => cache.get(key, () => loads.push(key) && events)
  const keptOf = (keys) => keys.filter((key) => cache.peek(key) !== undefined)
  return { use, loads, keptOf }
}

const keysOf = (count) => Array.from({ length: count }, (_, index) => `request ${index}`)

test('long requests that take turns are loaded once, although together they are over the weight', () => {
  const { use, loads } = cacheOf()
  const keys = keysOf(32)
  for (let round = 0; round < 500; round++) for (const key of keys) use(key, 1000)
  expect(loads).toEqual(keys)
})

test('once they are idle they make room', () => {
  const { use, keptOf } = cacheOf()
  const [long, short] = [keysOf(32), keysOf(16).map((key) => `short ${key}`)]
  for (const key of long) use(key, 1000)
  for (let round = 0; round < 500; round++) for (const key of short) use(key, 1)
  expect(keptOf(long).length * 1000).toBeLessThan(MAX_WEIGHT)
})

test('views in use have a ceiling too', () => {
  const { use, keptOf } = cacheOf()
  const keys = keysOf(1024)
  for (const key of keys) use(key, 1000)
  expect(keptOf(keys).length * 1000).toBeLessThanOrEqual(15 * MAX_WEIGHT)
  expect(keptOf(keys)).toContain(keys.at(-1))
})
