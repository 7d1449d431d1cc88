import { expect, test } from 'vitest'
import { Database } from './database.js'
import { compile, offered } from './testing/example.js'

const chain = (length) => Array.from({ length }, (_, n) => `r${n + 1}(X) :- r${n}(X).`).join(' ')

// The part between « and » is what the mistake must point at.
test.each([
  ['goal(C) :- «tol(C, "a")».', 'Unknown relation "tol".', 'Did you mean "tool"?'],
  ['goal(C) :- «tool(C)».', '"tool" has 2 columns, but is given 1.', 'tool(event, string)'],
  ['«tool(C, "a") :- call(C).»', '"tool" is built in', 'another name'],
  ['«near(1, 2).»', '"near" is built in', 'another name'],
  ['«r(_) :- node(1).»', '"_" cannot stand in a head.', 'constant'],
  ['goal(C) :- «tool(C, Name)».', 'The variable Name is used only once.', '"_"'],
  [
    'goal(C) :- «tool(C, 3)».',
    'Column 2 of "tool" has type string, but 3 has type number.',
    'tool(event, string)',
  ],
  ['goal(C) :- «node(C)».', 'Column 1 of "node" has type number, but C has type event.', 'node(number)'],
  ['r(1). «r("a").»', 'Column 1 of "r" has type number', 'r(number)'],
  ['goal(C) :- tool(C, T), «T > 3».', 'T has type string, but 3 has type number.', 'one type'],
  ['goal(C) :- call(D), «C < D».', 'C has type event', 'Only numbers and strings'],
  ['goal(C) :- amount(C, A), «A within 1d».', 'A has type number', 'has a time'],
  ['goal(C) :- «S = sum(T : tool(C, T))», S > 1.', 'T has type string', 'numbers'],
  ['goal(C) :- «{ C /* type:string */ }».', 'has type string, not bool', 'X = {'],
  ['goal(C) :- tool(C, T), «T = { 1 /* type:number */ }».', 'T has type string', 'gives type number'],
  ['goal(C) :- «not tool(C, T)», T != "a".', 'Nothing gives T a value.', 'not negated'],
  ['goal(C) :- call(C), «near(X, Y)», X < Y.', 'Nothing gives X a value.', '"near" cannot list'],
  ['big(N) :- N > 5. goal(C) :- call(C), «big(M)», M != 7.', 'Nothing gives M a value.', '"big" cannot list'],
  [
    'goal(C) :- «N = count(tool(C, T))», N > 1, T != "a".',
    'Nothing gives T a value.',
    'outside the aggregate',
  ],
  ['goal(C) :- «latest tool(C, T)», T != "a".', 'Nothing gives T a value.', 'first column'],
  ['r(X) :- node(X), «not r(X)».', '"r" depends on itself through "not".', 'recursion'],
  [
    'r(X) :- node(X), «X = count(s(_))». s(X) :- r(X).',
    '"r" depends on itself through "count".',
    'recursion',
  ],
  ['r(C) :- call(C), C within 1d. goal(C) :- «latest r(C)».', '"latest" needs a stored relation', 'select'],
  ['r(0). r(Y) :- r(X), «Y = { X + 1 }».', 'might never end: a computation', 'stored'],
  ['r(0). r(Z) :- r(X), «near(X, Y)», Z = Y.', 'might never end: "near"', 'stored'],
  ['up(X, Y) :- Y = { X + 1 }. r(0). r(Y) :- r(X), «up(X, Y)».', 'might never end: "up"', 'stored'],
  [`«r(X) :- ${'node(X), '.repeat(128)}node(X).»`, 'too large to evaluate', '128 conditions'],
  [`r0(1). ${chain(99)} «r100(X) :- r99(X).»`, 'more than 100 levels', 'Merge'],
])('refuses case %#', (marked, message, help) => {
  const text = marked.replace(/[«»]/g, '')
  const { mistakes } = compile(text, 'event', text.includes('goal') ? ['goal'] : [])
  const span = { file: 'rules.dl', start: marked.indexOf('«'), end: marked.indexOf('»') - 1 }
  expect(mistakes).toEqual([
    { message: expect.stringContaining(message), help: expect.stringContaining(help), span },
  ])
})

test('checks an expression once, with the types that callers pass down', () => {
  const text = 'inner(C, T) :- { C + T /* mistake */ }. outer(C, T) :- inner(C, T). goal(C) :- outer(C, "a").'
  expect(compile(text, 'event').mistakes).toMatchObject([{ message: 'Checked with event, string.' }])
})

test('a program with a mistake answers nothing', () => {
  const { program, mistakes } = compile('other(1).')
  expect(mistakes).toMatchObject([{ message: 'No clause defines "goal".' }])
  expect(() => offered(new Database(program), 1)).toThrow('not a goal')
})

test('refuses a very long chain without overflowing the stack', () => {
  expect(compile(`goal(X) :- r10000(X). r0(1). ${chain(10_000)}`).mistakes).toHaveLength(1)
})

test('tells what is stored, what is used and which types columns have', () => {
  const { program, mistakes } = compile(`
    fact("a").
    pays(C, A) :- tool(C, "pay"), amount(C, A), { A > 5 }.
    shaky(C) :- tool(C, "pay"), { C /* volatile */ }.
    pair(X, Z) :- edge(X, Y), edge(Y, Z).
    hop(X, Z) :- edge(X, Y), edge(Y, Z).
    path(X, Y) :- hop(X, Y).
    path(X, Z) :- path(X, Y), hop(Y, Z).
    mixed(C, V) :- tool(C, V).
    mixed(C, V) :- value(C, V).
    goal(X) :- pays(_, X).`)
  expect(mistakes).toEqual([])
  const names = ['fact', 'pays', 'shaky', 'pair', 'hop', 'path', 'goal', 'tool', 'near']
  expect(names.filter(program.isStored)).toEqual(['fact', 'pays', 'hop', 'path', 'tool'])
  expect(['tool', 'amount', 'edge', 'value'].filter(program.uses)).toEqual(['tool', 'amount'])
  expect(['pays', 'mixed', 'none'].map(program.columnsOf)).toEqual([
    ['event', 'number'],
    ['event', 'any'],
    undefined,
  ])
})
