import { describe, expect, it } from 'vitest'
import { Call, MissingEvidence } from '../../history/call.js'
import { load } from '../testing/check-text.js'
import { compileDatalogExpression } from './datalog.js'

/** A call with just these fields. */
const callWith = (fields) => Object.create(Call.prototype, Object.getOwnPropertyDescriptors(fields))

function evaluate(cel, fields) {
  const rules = { r: { says: 'No.', verdict: 'forbid', steps: { s: { when: cel } } } }
  const policy = load(JSON.stringify({ values: { hosts: ['a'] }, tools: { 'a.b': { does: 'read' } }, rules }))
  return policy.rules[0].steps[0].when.evaluate({ s: callWith(fields) })
}

describe('a condition', () => {
  const args = { n: 3, big: 9007199254740993n, path: '/Home/.ssh/id', items: [1, 2.5, 1], none: [] }

  it.each([
    's.args.n == 3 && s.args.n in [1, 3] && s.args.n > 2',
    's.args.n * 2 + 1 == 7 && 10 - s.args.n == 7.0 && s.args.n / 2 == 1.5 && s.args.n % 2 == 1',
    's.args.big > 9007199254740992 && s.args.big > s.args.n',
    's.id == 7 && s.id + 1 > 7',
    's.args.items.sum() == 4.5 && s.args.none.sum() == 0 && s.args.items.distinct() == [1, 2.5]',
    '[1, 1.0, "1"].distinct().size() == 2',
    's.args.path.glob("**/.ssh/**") && s.args.path.glob(["*.x", "/home/**"]) && !s.args.path.glob([])',
    '"/a\\nb/.env".glob("**/.env")',
    's.args.path.matches("(?i)home/") && !s.args.path.matches("^ssh")',
    `!"${'a'.repeat(200)}!".matches("^(a+)+$")`,
    's.args.?missing.orValue(1) == 1 && cel.bind(n, s.args.n, n * n == 9)',
    'call.id == s.id && call == s && "a" in values.hosts',
  ])('holds: %s', (cel) => {
    expect(evaluate(cel, { id: 7, args })).toBe(true)
  })

  it('refuses to glob an overlong text', () => {
    expect(() => evaluate('s.args.path.glob("*")', { args: { path: 'a'.repeat(4097) } })).toThrow(
      'at most 4096',
    )
  })

  it('throws when it has no boolean value', () => {
    expect(() => evaluate('s.args.n', { args })).toThrow('neither true nor false')
    expect(() => evaluate('s.args.missing > 1', { args })).toThrow(
      'No such key: missing, in: s.args.missing > 1',
    )
  })

  it.each([
    's.result.ok',
    'has(s.result.ok)',
    's.?result.ok.orValue(false)',
    's.result.ok || false',
    '[1].exists(n, s.result.ok)',
  ])('lets missing evidence through: %s', (cel) => {
    const erased = {
      get result() {
        throw new MissingEvidence('erased')
      },
    }
    expect(() => evaluate(cel, erased)).toThrow(MissingEvidence)
  })
})

describe('an expression in Datalog', () => {
  const compile = (text) => compileDatalogExpression(text, { file: 'a.dl', start: 10, end: 10 + text.length })

  it('reads its capitalised free variables', () => {
    const expression = compile('C.target.filter(T, T != Name).size() + N')
    expect(expression.inputs).toEqual(['C', 'Name', 'N'])
    expect(expression.check(['call', 'string', 'number'])).toEqual({
      type: 'number',
      volatile: false,
      mistakes: [],
    })
    expect(expression.evaluate([callWith({ target: ['a', 'b'] }), 'a', 2])).toBe(3)
  })

  it('gives the type of the members of a list, and numbers for ints', () => {
    const expression = compile('[1, 2]')
    expect(expression.check([]).type).toBe('number')
    expect(expression.evaluate([])).toEqual([1, 2])
  })

  it('is volatile when it reads the outcome of a call', () => {
    expect(['call', 'any', 'message'].map((type) => compile('X.untrusted').check([type]).volatile)).toEqual([
      true,
      true,
      false,
    ])
  })

  it('places its mistakes in the file', () => {
    expect(compile('C.extrnal').check(['call']).mistakes).toMatchObject([
      { message: 'Unknown field "extrnal"', span: { start: 12 } },
    ])
  })
})
