import { spawnSync } from 'node:child_process'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { needsProgram } from '../../test/support/needs.js'
import { Database } from './database.js'
import { parseProgram } from './parse.js'
import { clockAt, compile, distinctLines, javascript, offered } from './testing/example.js'
import { DOMAIN, goalsOf, randomPrograms, randomRows, textOf } from './testing/random-programs.js'
import { referenceModel } from './testing/reference.js'

const host = clockAt(0)

function databaseFor(program, reversed) {
  const goals = goalsOf(program)
  const clauses = program.strata
    .flat()
    .map(({ head, body }) => ({ head, body: reversed ? body.toReversed() : body }))
  const compiled = compile(textOf(clauses) + goals.text, 'number', goals.names)
  expect(compiled.mistakes).toEqual([])
  return new Database(compiled.program)
}

function listed(database, name) {
  return distinctLines(offered(database, 0, 0, `all_${name}`).map((row) => row.slice(1)))
}

test('agrees with the naive evaluator through inserts, tentative inserts and rollbacks', () => {
  const batch = fc.record({
    tentative: fc.boolean(),
    rows: fc.array(randomRows, { minLength: 2, maxLength: 10 }),
  })
  const batches = fc.array(batch, { minLength: 2, maxLength: 5 })
  let derivedRows = 0
  fc.assert(
    fc.property(randomPrograms(false), fc.boolean(), batches, (program, reversed, history) => {
      const database = databaseFor(program, reversed)
      const strata = program.strata.map((each) => parseProgram('', textOf(each), javascript).clauses)
      const agree = (base) => {
        const model = referenceModel(strata, base)
        for (const { name } of program.relations) {
          const rows = model.get(name) ?? []
          derivedRows += rows.length
          expect(listed(database, name)).toEqual(distinctLines(rows))
          const asked = DOMAIN.flatMap((first) => offered(database, first, 0, `by_${name}`))
          expect(distinctLines(asked)).toEqual(
            distinctLines(rows.filter(([first]) => DOMAIN.includes(first))),
          )
        }
      }
      const insert = (base, rows) => {
        for (const entry of rows) {
          if (base.some((other) => other.join() === entry.join())) continue
          base.push(entry)
          database.insert(...entry, host)
        }
        agree(base)
      }
      const base = []
      for (const { tentative, rows } of history) {
        if (tentative) database.tentatively(() => insert([...base], rows))
        else insert(base, rows)
      }
      agree(base)
    }),
    { seed: 7, numRuns: 400, endOnFailure: true },
  )
  expect(derivedRows).toBeGreaterThan(5000)
}, 60_000)

function toClingo(text) {
  return text
    .replace(
      /(count|sum|min|max)\((?:_E : )?((?:\w+\([^)]*\)(?:, )?)+)\), (N\d)/g,
      (_, fold, body, result) => {
        const own = ['_E', '_F'].filter((name) => body.includes(name))
        // Of nothing, clingo's min and max are #sup and #inf.
        return `#${fold}{ ${[...own, 0]} : ${body} }, #inf < ${result}, ${result} < #sup, ${result}`
      },
    )
    .replace(/\b_([A-F])\b/g, '$1')
}

test('agrees with clingo', (context) => {
  needsProgram(context, 'clingo')
  const bases = fc.uniqueArray(randomRows, { minLength: 10, maxLength: 25, selector: String })
  fc.assert(
    fc.property(randomPrograms(true), bases, (program, base) => {
      const database = databaseFor(program, false)
      for (const entry of base) database.insert(...entry, host)
      const facts = base.map(([name, row]) => `${name}(${row}).`).join('\n')
      const input = toClingo(textOf(program.strata.flat())) + facts
      const { stdout } = spawnSync('clingo', ['--outf=2', '--warn=none'], { input, encoding: 'utf8' })
      const atoms = JSON.parse(stdout).Call[0].Witnesses[0].Value
      for (const { name } of program.relations) {
        const rows = atoms
          .filter((atom) => atom.startsWith(`${name}(`))
          .map((atom) => atom.slice(name.length + 1, -1))
        expect(listed(database, name)).toEqual(rows.sort())
      }
    }),
    { seed: 11, numRuns: 60, endOnFailure: true },
  )
}, 60_000)
