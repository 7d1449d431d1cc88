import { execFileSync, spawnSync } from 'node:child_process'
import { copyFileSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { needsProgram } from '../support/needs.js'
import { Project, ROOT } from '../support/project.js'

test.for(['scopes.pml', 'calls.pml'])(
  'spin finds no fault in %s, and finds each one that is put in',
  (model, context) => {
    needsProgram(context, 'spin')
    needsProgram(context, 'gcc')
    const scratch = new Project()
    onTestFinished(() => scratch.close())
    const cwd = scratch.folder
    copyFileSync(join(ROOT, 'proofs', model), scratch.path(model))
    execFileSync('spin', ['-a', model], { cwd })
    execFileSync('gcc', ['-w', '-DSAFETY', '-DNOREDUCE', '-o', 'pan', 'pan.c'], { cwd })
    const search = (fault) =>
      spawnSync('./pan', ['-m200000', '-w20'], { cwd, env: { FAULT: String(fault) }, encoding: 'utf8' })
        .stdout

    const whole = search(0)
    expect(whole).toContain('errors: 0')
    expect(whole).not.toMatch(/Search not completed|max search depth too small/)
    expect(Number(/(\d+) states, stored/.exec(whole)[1])).toBeGreaterThan(1000)
    for (const fault of [1, 2, 3, 4, 5])
      expect(search(fault), `fault ${fault}`).toMatch(/pan:1: assertion violated/)
  },
)

test('Z3 proves that authority only narrows, and refutes it for each broken operation', (context) => {
  needsProgram(context, 'z3')
  const proof = readFileSync(join(ROOT, 'proofs/scopes.smt2'), 'utf8')
  const answers = (fault) => {
    const input = proof.replace('(define-fun fault () Int 0)', `(define-fun fault () Int ${fault})`)
    const lines = execFileSync('z3', ['-in', '-T:30'], { input, encoding: 'utf8' }).trim().split('\n')
    return lines.filter((_, index) => index % 2 === 1)
  }
  expect(answers(0)).toEqual(['unsat', 'unsat', 'unsat', 'unsat', 'unsat'])
  for (const fault of [1, 2, 3]) expect(answers(fault)).toEqual(['unsat', 'unsat', 'sat', 'unsat', 'unsat'])
  expect(answers(4)).toEqual(['unsat', 'unsat', 'unsat', 'sat', 'unsat'])
})
