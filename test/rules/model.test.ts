import fc from 'fast-check'
import { expect, test } from 'vitest'
import { History } from '../../src/history/history.js'
import { judgeOf, resultOf } from '../support/judge.js'

const TOOLS = ['t.a', 't.b', 't.c']
const SCOPES = ['task', 'request', 'principal', 'tenant']
const sometimes = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 })
const small = fc.integer({ min: 0, max: 2 })
const step = fc.record({ tools: fc.subarray(TOOLS, { minLength: 1 }), least: sometimes(small) })

const rules = fc.integer({ min: 1, max: 3 }).chain((count) => {
  const pairs = [
    [0, 1],
    [0, 2],
    [1, 2],
  ].filter(([, second]) => second < count)
  return fc.record({
    steps: fc.array(step, { minLength: count, maxLength: count }),
    scope: fc.constantFrom(...SCOPES),
    within: sometimes(fc.integer({ min: 1, max: 6 })),
    order: fc.subarray(pairs),
    flow: fc.subarray(pairs, { maxLength: Math.min(1, pairs.length) }),
    same: fc.subarray(pairs),
    rising: fc.subarray(pairs, { maxLength: Math.min(1, pairs.length) }),
    required: sometimes(
      fc.record({ step, latest: fc.boolean(), keyed: fc.boolean(), matches: fc.boolean() }),
    ),
  })
})

const histories = fc.array(
  fc.record({
    tool: fc.constantFrom(...TOOLS),
    n: small,
    keys: fc.subarray(['x', 'y']),
    place: fc.constantFrom('0000', '0000', '0000', '0001', '0010', '0100', '1000'),
    waitS: small,
    ends: fc.constantFrom('ok', 'ok', 'error', 'running'),
    reloads: fc.boolean(),
  }),
  { minLength: 4, maxLength: 14 },
)

function actorAt(place) {
  const [tenant, principal, request, task] = [1, 2, 3, 4].map((length) => place.slice(0, length))
  return { tenant, principal, request, task, agent: 'agent', context: request }
}

function written({ steps, scope, within, order, flow, same, rising, required }) {
  const stepOf = ({ tools, least }) => ({ tool: tools, when: least ? `call.args.n >= ${least}` : undefined })
  const named = (pairs, field = '') => pairs.map((pair) => pair.map((index) => `s${index}${field}`))
  const need = required && {
    ...stepOf(required.step),
    latest: required.latest,
    where: required.matches ? 'need.args.n == s0.args.n' : undefined,
  }
  return {
    ...{ says: 'Not this.', verdict: 'forbid', scope, within: within && `${within}s` },
    steps: Object.fromEntries(steps.map((each, index) => [`s${index}`, stepOf(each)])),
    requires: need && { need },
    order: named(order),
    flow: named(flow),
    same: [...named(same, '.args.keys'), ...(required?.keyed ? [['need.args.keys', 's0.args.keys']] : [])],
    where: named(rising, '.args.n')[0]?.join(' < '),
  }
}

/** Tries every way of giving each step a call of its own. */
function fires(rule, past, pending) {
  const fits = ({ tools, least = 0 }, call) => tools.includes(call.tool) && call.n >= least
  const isRecent = (call) => pending.timeS - call.timeS <= (rule.within ?? Infinity)
  const inScope = past.filter((call) => call.actor[rule.scope] === pending.actor[rule.scope])
  const isExcused = ([first]) => {
    const { step, latest, keyed, matches } = rule.required
    const hasFor = (key) =>
      inScope
        .filter((call) => call.ends === 'ok' && fits(step, call) && (!keyed || call.keys.includes(key)))
        .slice(latest ? -1 : 0)
        .some((call) => isRecent(call) && (!matches || call.n === first.n))
    return keyed ? first.keys.length > 0 && first.keys.every(hasFor) : hasFor()
  }
  const calls = [...inScope.filter(isRecent), pending]
  let ways = [[]]
  for (const each of rule.steps) {
    ways = ways.flatMap((way) =>
      calls.filter((call) => fits(each, call) && !way.includes(call)).map((call) => [...way, call]),
    )
  }
  return ways.some(
    (way) =>
      way.includes(pending) &&
      [...rule.order, ...rule.flow].every(([a, b]) => way[a].index < way[b].index) &&
      rule.flow.every(([a, b]) => way[a].actor.request === way[b].actor.request) &&
      rule.same.every(([a, b]) => way[a].keys.some((key) => way[b].keys.includes(key))) &&
      rule.rising.every(([a, b]) => way[a].n < way[b].n) &&
      !(rule.required && isExcused(way)),
  )
}

test('compiled rules agree with a search of every assignment', { timeout: 60_000 }, () => {
  const tools = Object.fromEntries(TOOLS.map((tool) => [tool, { does: 'read' }]))
  const verdicts = { permit: 0, deny: 0 }
  const agrees = (rule, history) => {
    const judge = judgeOf({ tools, rules: { r: written(rule) } })
    const past = []
    for (const [index, event] of history.entries()) {
      judge.time += event.waitS * 1000
      if (event.reloads) judge.history = new History(judge.history.archive, judge.policy.plans)
      const pending = { ...event, index, timeS: judge.time / 1000, actor: actorAt(event.place) }
      const { verdict, fault, call } = judge.decide(
        event.tool,
        { n: event.n, keys: event.keys },
        pending.actor,
      )
      const expected = fires(rule, past, pending) ? 'deny' : 'permit'
      expect({ index, verdict, fault }).toEqual({ index, verdict: expected })
      verdicts[verdict]++
      if (verdict === 'deny') continue
      past.push(pending)
      judge.addCall(call)
      if (event.ends !== 'running') judge.addResult(call, resultOf({}, event.ends === 'error'))
    }
  }
  fc.assert(fc.property(rules, histories, agrees), { seed: 7, numRuns: 200 })
  expect(Math.min(verdicts.permit, verdicts.deny)).toBeGreaterThan(100)
})
