import { afterEach, expect, test, vi } from 'vitest'
import { Run } from './run.js'
import { clockAt, counters, offered, open } from './testing/example.js'

const host = clockAt(0)

afterEach(() => vi.restoreAllMocks())

function workOf(action) {
  const step = vi.spyOn(Run.prototype, 'step')
  Object.assign(counters, { evaluations: 0, timeOf: 0 })
  action()
  const work = { steps: step.mock.calls.length, ...counters }
  step.mockRestore()
  return work
}

function history(text, length) {
  const database = open(text)
  for (let at = 0; at < length; at++) {
    const [event, clock] = [{ at }, clockAt(at)]
    database.insert('node', [at], clock)
    database.insert('tool', [event, 'pay'], clock)
    database.insert('amount', [event, at], clock)
  }
  return database
}

test.each([
  ['an independent atom has no row', 'goal(K, X, Y) :- node(X), triple(Y, Y, _), Y != K.'],
  ['a later atom has no row for a known key', 'goal(K, C, Y) :- tool(C, "pay"), edge(Y, K).'],
  ['a scan binds nothing that is used', 'goal(K) :- tool(C, "pay"), amount(C, _), node(K).'],
  [
    'a selection is looked up by a later column',
    'pays(C, A) :- tool(C, "pay"), amount(C, A). goal(K, C) :- pays(C, K).',
  ],
  ['a window ends a sum', 'goal(_, T) :- T = sum(A : tool(C, "pay"), amount(C, A), C within 5ms).'],
  ['only the latest row counts', 'goal(_, A) :- latest tool(C, "pay"), amount(C, A).'],
  ['a negation finds a row', 'goal(K) :- node(K), not tool(_, "pay").'],
  ['a computed key drives an index', 'goal(K, C) :- amount(C, A), A = { K + 1 }.'],
])('a find costs the same at any length of history when %s', (_, text) => {
  const [short, long] = [10, 10_000].map((length) => {
    const database = history(text, length)
    return workOf(() => offered(database, 1, length))
  })
  expect(long).toEqual(short)
  expect(long.steps).toBeGreaterThan(0)
  expect(long.steps).toBeLessThan(20)
})

test('a scan that always fails is not repeated for each row of an unrelated one', () => {
  const database = history('goal(_, X, A) :- node(X), amount(_, A), { A < 0 }.', 1000)
  expect(workOf(() => offered(database, 1)).evaluations).toBe(1000)
})

test('an insert sets off only the rules whose constants it holds', () => {
  const rule = (_, n) => `r${n}(C) :- tool(C, "x${n}"), { C.at == 0 }. goal(${n}) :- r${n}(_).`
  const database = open(Array.from({ length: 1000 }, rule).join('\n'))
  const work = workOf(() => database.insert('tool', [{ at: 0 }, 'x3'], host))
  expect([work.steps, work.evaluations, database.size]).toEqual([1, 1, 2])
  expect(offered(database, 3)).toEqual([[3]])
})

test('extending a recursion costs only what is new', () => {
  const database = open('r(0). r(Y) :- r(X), edge(X, Y). goal(X) :- r(X).')
  for (let n = 0; n < 10_000; n++) database.insert('edge', [n, n + 1], host)
  expect(workOf(() => database.insert('edge', [10_000, 10_001], host)).steps).toBeLessThan(5)
  expect(offered(database, 10_001)).toEqual([[10_001]])
})

test('a row that every rule mentions sets off only the rules whose other constants hold', () => {
  const rule = (_, n) => `r${n}(C) :- call(C), amount(C, 1), tool(C, "x${n}"). goal(${n}) :- r${n}(_).`
  const database = open(Array.from({ length: 1000 }, rule).join('\n'))
  const event = { at: 0 }
  const { steps } = workOf(() => {
    database.insert('tool', [event, 'x3'], host)
    database.insert('amount', [event, 1], host)
    database.insert('call', [event], host)
  })
  expect(steps).toBeLessThan(10)
  expect(offered(database, 3)).toEqual([[3]])

  const busy = { at: 0 }
  for (let n = 4; n < 2000; n++) database.insert('tool', [busy, `x${n}`], host)
  database.insert('amount', [busy, 1], host)
  database.insert('call', [busy], host)
  expect([2, 4, 999].flatMap((n) => offered(database, n))).toEqual([[4], [999]])
})
