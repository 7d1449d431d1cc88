import { describe, expect, test, vi } from 'vitest'
import { Database } from './database.js'
import { Undecided } from './syntax.js'
import { clockAt, compile, offered, open } from './testing/example.js'

const host = clockAt(0)
const PATH = 'path(X, Y) :- edge(X, Y). path(X, Z) :- path(X, Y), edge(Y, Z).'

/** Rows are written as `1,2` for edges and `1` for nodes. */
function filled(text, rows = '') {
  const database = open(text)
  for (const row of rows.match(/\S+/g) ?? []) {
    database.insert(row.includes(',') ? 'edge' : 'node', row.split(',').map(Number), host)
  }
  return database
}

const answers = (database, now = 0) => offered(database, 1, now).map((row) => row[1])
const SUM = 'goal(X, T) :- T = sum(A : edge(_, A)).'

test.each([
  ['newest rows come first', 'goal(X, Y) :- edge(X, Y).', '1,2 2,9 1,3', [3, 2]],
  ['recursion ends on a cycle', `${PATH} goal(X, Y) :- path(X, Y).`, '1,2 2,3 3,1', [1, 3, 2]],
  [
    'a goal may be recursive',
    'goal(X, Y) :- edge(X, Y). goal(X, Z) :- goal(X, Y), edge(Y, Z).',
    '2,3 1,2',
    [3, 2],
  ],
  ['a goal may be facts', 'goal(1, "a"). goal(2, "b"). goal(1, "a").', '', ['a']],
  ['a repeated variable must agree', 'goal(_, Y) :- edge(Y, Y).', '1,2 3,3', [3]],
  ['negation takes wildcards', 'goal(X, Y) :- edge(X, Y), not edge(Y, _).', '1,2 1,3 2,4', [3]],
  [
    'recursion may rest on negation',
    'r(Y) :- edge(1, Y). r(Z) :- r(Y), edge(Y, Z), not node(Z). goal(_, Y) :- r(Y).',
    '1,2 2,3 3,4 4,5 4',
    [3, 2],
  ],
  [
    'recursion may use a helper that only tests',
    'ok(1). ok(3). fine(X) :- ok(X). small(X, N) :- fine(X), X < N. r(X) :- ok(X), small(X, 2). r(Y) :- r(X), edge(X, Y). goal(_, Y) :- r(Y).',
    '1,7 3,8',
    [7, 1],
  ],
  ['callers bind a helper', 'big(N) :- { N > 2 }. goal(X, Y) :- big(Y), edge(X, Y).', '1,2 1,3', [3]],
  ['latest picks one row', 'goal(X, Y) :- latest edge(Y, X).', '5,1 6,1 7,2', [6]],
  [
    'latest compares a known first column',
    'goal(X, Y) :- node(Y), latest edge(X, Y).',
    '5 6 1,5 1,6 2,6',
    [5],
  ],
  ['wildcards keep equal amounts apart', SUM, '1,5 2,5', [10]],
  ['decimal sums are exact', SUM, '1,0.1 2,0.2', [0.3]],
  ['decimal sums cancel', SUM, '1,1e-9 2,2e-9 3,-3e-9 4,1e20 5,0.5 6,-1e20', [0.5]],
  ['large whole sums are exact', SUM, '1,9007199254740990 2,1', [9007199254740991]],
  ['a sum of nothing is 0', SUM, '', [0]],
  ['a count of nothing is 0', 'goal(X, N) :- N = count(edge(X, _)).', '2,2', [0]],
  ['a minimum of nothing fails', 'goal(X, N) :- N = min(Y : edge(X, Y)).', '2,2', []],
  [
    'aggregates group and nest',
    'goal(_, M) :- M = max(N : node(X), N = count(edge(X, _))).',
    '1 2 1,1 2,1 2,2',
    [2],
  ],
  ['a repeated member counts once', 'goal(_, N) :- N = sum(Y : Y in { [2, 2, 3] }).', '', [5]],
  ['a repeated computed row counts once', 'goal(X, N) :- N = count(near(X, _)).', '', [2]],
  [
    'big integers stay exact',
    'goal(_, Y) :- Y in { [2n, 2n ** 64n, null] }.',
    '',
    [2, '18446744073709551616'],
  ],
  ['null binds nothing', 'goal(_, Y) :- Y = { null }. goal(_, Y) :- Y in { undefined }.', '', []],
  ['false and 0 are values', 'goal(_, Y) :- Y = { false }. goal(_, Y) :- Y = { 0 }.', '', [false, 0]],
  ['a guard runs before its expression', 'goal(X, 0) :- edge(X, _), { X.no.such }.', '2,2', []],
])('%s', (_, text, rows, expected) => {
  expect(answers(filled(text, rows))).toEqual(expected)
})

test.each([
  ['goal(X) :- { X }.', 'did not give true or false'],
  ['goal(X) :- X in { "1" }.', 'did not give a list'],
  ['goal(X) :- X = { 0 / 0 }.', 'did not give a number'],
  ['goal(X) :- Y = { "9" }, Y > X.', 'have no order'],
  ['goal(X) :- X = sum(Y : Y = { "9" }).', 'not a finite number'],
  ['goal(X) :- not bad(X). bad(X) :- { X.no.such }.', 'such'],
])('%s throws', (text, message) => {
  expect(() => answers(open(text))).toThrow(message)
})

describe('a test that is undecided', () => {
  vi.stubGlobal('sure', (value) => {
    if (value === 9) throw new Undecided('no telling')
    return value < 5
  })
  const SOME = 'some(X) :- node(Y), { sure(Y) && X > 0 }.'

  test.each(['1 9', '9 1'])('is passed over under "not" when another row is found: %s', (rows) => {
    expect(answers(filled(`${SOME} goal(X, 0) :- not some(X).`, rows))).toEqual([])
  })

  test.each([
    ['no row is found', `${SOME} goal(X, 0) :- not some(X).`, '7 9 8'],
    ['outside "not"', `${SOME} goal(X, 0) :- some(X).`, '7 9'],
    ['after a "not" that is over', `${SOME} goal(X, 0) :- not edge(X, _), some(X).`, '9'],
    ['under a second "not"', `${SOME} none(X) :- not some(X). goal(X, 0) :- not none(X).`, '9'],
    [
      'in an aggregate',
      'few(X) :- N = count(node(Y), { sure(Y) }), N <= X. goal(X, 0) :- not few(X).',
      '1 9',
    ],
    [
      'in a recursion',
      `r(Y) :- node(Y), not edge(Y, Y), { sure(Y) }. r(Z) :- r(Y), edge(Y, Z). goal(X, 0) :- not r(X).`,
      '1 9',
    ],
  ])('throws: %s', (_, text, rows) => {
    expect(() => answers(filled(text, rows))).toThrow('no telling')
  })

  test('differs from one that is wrong, which always throws', () => {
    const text = 'some(X) :- node(Y), { Y < 5 || X.no.such }. goal(X, 0) :- not some(X).'
    expect(() => answers(filled(text, '1 9'))).toThrow('such')
  })
})

test('find stops at the first row that is accepted', () => {
  const database = filled('goal(X, Y) :- edge(X, Y).', '1,2 1,3 1,4')
  const seen = []
  expect(database.find('goal', 1, host, ([, to]) => seen.push(to) === 2)).toEqual([1, 3])
  expect(seen).toEqual([4, 3])
})

test('a window includes its edge, and volatile relations are asked again', () => {
  const database = open('goal(_, A) :- amount(C, A), C within 1s. goal(_, T) :- now(T).')
  database.insert('amount', [{ at: 0 }, 7], host)
  database.insert('amount', [{ at: -1 }, 8], clockAt(500))
  expect(answers(database, 1000)).toEqual([7, 1000])
  expect(answers(database, 1001)).toEqual([1001])
})

test('databases of one program can be used inside each other', () => {
  const { program } = compile('goal(X, Y) :- edge(X, Y), not node(X).')
  const [outer, inner] = [new Database(program), new Database(program)]
  for (const to of [2, 3]) outer.insert('edge', [1, to], host)
  inner.insert('edge', [5, 6], host)
  expect(outer.find('goal', 1, host, ([, to]) => offered(inner, 5).length === 1 && to === 2)).toEqual([1, 2])
})

test('a row must fit a base relation', () => {
  expect(() => open('goal(1).').insert('edge', [1], host)).toThrow('No base relation "edge" has 1 columns.')
})

test('tentative work nests, and is undone on a throw', () => {
  const database = filled(`${PATH} goal(X, Y) :- path(X, Y).`, '1,2')
  const work = () => {
    database.insert('edge', [2, 3], host)
    database.tentatively(() => database.insert('edge', [3, 4], host))
    expect([answers(database), database.size]).toEqual([[3, 2], 5])
    throw new Error('given up')
  }
  expect(() => database.tentatively(work)).toThrow('given up')
  expect([answers(database), database.size]).toEqual([[2], 2])
})

describe('a stored rule that throws', () => {
  const text = `
    picked(X) :- node(X), { X < 5 || X.no.such }.
    fed(X) :- picked(X).
    other(X) :- node(X).
    goal(1, X) :- node(X), not fed(X).
    goal(2, X) :- other(X).`

  test('fails every later find that reads it, and no other', () => {
    const database = filled(text, '1 9 2')
    expect(() => answers(database)).toThrow('such')
    expect(offered(database, 2).map((row) => row[1])).toEqual([2, 9, 1])
  })

  test('leaves no trace of a tentative insert, even if the error is caught', () => {
    const database = filled(text, '1')
    database.tentatively(() => {
      expect(() => database.insert('node', [9], host)).toThrow('such')
      expect(offered(database, 2)).toEqual([[2, 1]])
    })
    expect([answers(database), database.size]).toEqual([[], 4])
  })
})

describe('the work limit', () => {
  const nodes = Array.from({ length: 200 }, (_, n) => n).join(' ')
  const tooLarge = expect.objectContaining({ code: 'too-large' })

  test('ends a find', () => {
    const database = filled('goal(_, N) :- N = count(node(_), node(_), node(_)).', nodes)
    expect(() => answers(database)).toThrow(tooLarge)
  })

  test('ends an insert, and what it left incomplete is not read', () => {
    const text = `r(Y) :- edge(_, Y), node(A), node(B), node(C), { A + B + C < 0 }. r(Y) :- r(X), triple(X, Y, _).`
    const database = filled(`${text} goal(X) :- not r(X).`, nodes)
    database.insert('edge', [1, 1], host)
    expect(() => answers(database)).toThrow(tooLarge)
  }, 30_000)
})
