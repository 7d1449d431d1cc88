import fc from 'fast-check'
import { expect, test } from 'vitest'
import { InterlockError } from '../base/errors.js'
import { refusalOf } from '../decision/standing.js'
import { brokenLimit } from './limits.js'
import { deriveScope, openScope, refreshScope } from './scope.js'

const TOOLS = ['a.x', 'a.y']
const NAMES = ['first', 'second']
const FOLDERS = ['/', '/a', '/a/b', '/ab']
const CALLS = TOOLS.flatMap((tool) =>
  [1, 2, 3].flatMap((n) => FOLDERS.map((path) => ({ tool, args: { n, path } }))),
)

const some = (items) => fc.subarray(items, { minLength: 1 })
const optional = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true })
const argumentLimits = optional({
  n: optional({ values: some([1, 2, 3]), max: fc.constantFrom('1', '2.5', '3') }),
  path: optional({ under: some(FOLDERS) }),
})
const limits = optional({ 'a.x': argumentLimits })
const budget = fc.constantFrom([], [{ per: 'task', calls: 1 }], [{ per: 'request', calls: 1 }])
const agent = (name) =>
  fc.record({ name: fc.constant(name), tools: some(TOOLS), calls: fc.constant(NAMES), limits, budget })
const step = fc.record({
  kind: fc.constantFrom('derive', 'derive', 'derive', 'refresh', 'revoke', 'spend', 'wait'),
  task: fc.nat(),
  agent: fc.nat(1),
  until: fc.integer({ min: 1, max: 6 }),
  wanted: optional({ tools: some(TOOLS), limits, budget }),
})

/** Fails if, after any step, a token can make a call that one of its ancestors cannot. */
function neverWidens({ derive = deriveScope, refresh = refreshScope }) {
  return fc.property(
    fc.tuple(...NAMES.map(agent)),
    fc.array(step, { maxLength: 16, size: 'max' }),
    (agents, steps) => {
      const actor = { tenant: 't', principal: 'p', request: 'r', task: '0', agent: 'first', context: 'r' }
      const tasks = [{ scope: openScope(actor, agents[0], { audience: 'here', expiresAt: 3 }) }]
      const stops = []
      const spent = new Set()
      let now = 0
      const can = ({ scope }, { tool, args }) => {
        const used = scope.budget.map(({ id }) => ({
          calls: Number(spent.has(id)),
          retries: 0,
          spend: '0',
          runtimeMs: 0,
        }))
        return (
          !refusalOf({ scope, stops, used, isRetry: false }, tool, now) &&
          !brokenLimit(scope.limits[tool], args, (path) => path)
        )
      }

      for (const { kind, until, wanted, ...chosen } of steps) {
        const task = tasks[chosen.task % tasks.length]
        const { scope, parent } = task
        if (kind === 'wait') now++
        if (kind === 'revoke') stops.push({ kind: 'token', name: scope.task })
        if (kind === 'spend') for (const { id } of scope.budget) spent.add(id)
        // Its earlier tokens stay valid, so a shorter one changes nothing.
        if (kind === 'refresh' && until > scope.expiresAt)
          task.scope = refresh(scope, until, parent?.scope.expiresAt)
        try {
          const own = agents.find(({ name }) => name === scope.agent)
          const asked = { ...wanted, expiresAt: until }
          if (kind === 'derive')
            tasks.push({
              parent: task,
              scope: derive(scope, own, agents[chosen.agent], String(tasks.length), asked),
            })
        } catch (error) {
          if (!(error instanceof InterlockError)) throw error
        }
        const widened = tasks.some(
          (each) => each.parent && CALLS.some((call) => can(each, call) && !can(each.parent, call)),
        )
        if (widened) return false
      }
      return true
    },
  )
}

const RUNS = { seed: 5, numRuns: 1000 }

test('no sequence of derive, refresh, revoke, spend and expire widens authority', () => {
  fc.assert(neverWidens({}), RUNS)
})

const deriveWith = (change) => ({
  derive: (parent, parentAgent, agent, ...rest) => ({
    ...deriveScope(parent, parentAgent, agent, ...rest),
    ...change(parent, agent),
  }),
})

test.each([
  ["takes its own agent's tools", deriveWith((_, { tools }) => ({ tools }))],
  ["drops its parent's limits", deriveWith((_, { limits }) => ({ limits }))],
  ["leaves its parent's budget", deriveWith(() => ({ budget: [] }))],
  ['forgets its ancestors', deriveWith(() => ({ chain: [] }))],
  ['outlives its parent', deriveWith(({ expiresAt }) => ({ expiresAt: expiresAt + 1 }))],
  ['is refreshed past its parent', { refresh: (scope, until) => refreshScope(scope, until) }],
])('the property fails for a child that %s', (_, broken) => {
  expect(fc.check(neverWidens(broken), { ...RUNS, endOnFailure: true }).failed).toBe(true)
})
