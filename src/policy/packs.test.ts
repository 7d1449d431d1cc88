import { describe, expect, it } from 'vitest'
import { load, problemsOf } from './testing/check-text.js'

describe('uses', () => {
  const files = {
    'pack:base':
      'uses: top\nlabels: { secret: { audience: none } }\nvalues: { limit: 1 }\ntools: { a: { does: read } }',
    'pack:top':
      'uses: base\ntools: { b: { does: read, cases: { when: values.limit > 0, returns: { labels: secret } } } }',
  }

  it('shares labels and values but no tools, even in a circle', () => {
    const { contracts, labels } = load('packs: { up: top }', { files })
    expect([[...contracts.keys()], [...labels.keys()]]).toEqual([['up.b'], ['secret']])
  })

  it('makes the used values part of the version', () => {
    const changed = { ...files, 'pack:base': files['pack:base'].replace('limit: 1', 'limit: 2') }
    expect(load('packs: { up: top }', { files: changed }).version).not.toBe(
      load('packs: { up: top }', { files }).version,
    )
  })

  it('suggests a near name', () => {
    expect(problemsOf('uses: bass', { files, packs: ['base'] })).toEqual([
      expect.stringMatching(/^1:7 Unknown pack "bass".*base/),
    ])
  })
})

it.for([
  ['"list"', []],
  ['"close"', [expect.stringContaining('cannot be used to look up')]],
  ['call.args.action', [expect.stringContaining('cannot be used to look up')]],
])('checks a look-up whose argument is %s by the case that it selects', ([action, problems]) => {
  const tools = {
    'up.tabs': { does: 'write', cases: { when: 'call.args.action == "list"', does: 'read' } },
    'up.click': { does: 'write', facts: { page: { tool: 'up.tabs', args: { action }, value: 'result' } } },
  }
  expect(problemsOf(JSON.stringify({ tools }))).toEqual(problems)
})
