import { readFileSync } from 'node:fs'
import { expect, onTestFinished, test } from 'vitest'
import { parse } from 'yaml'
import { Run } from '../../src/datalog/run.js'
import { judgeOf, resultOf } from '../support/judge.js'

const example = parse(readFileSync(new URL('../../examples/operations/policy.yaml', import.meta.url), 'utf8'))
const account = { target: { payee: 'account' }, returns: { trusted: 'all' } }
const policy = {
  ...example,
  tools: {
    ...example.tools,
    'bank.check': { does: 'read', ...account },
    'bank.edit': { does: 'edit-payee', ...account },
    'bank.pay': { does: 'pay', ...account },
    'log.clear': { does: 'conceal' },
    'cron.add': { does: 'persist', target: { email: 'email' } },
  },
  rules: {
    'check-first': {
      ...{ says: 'Check first.', verdict: 'forbid', steps: { pay: { does: 'pay' } } },
      requires: { check: { tool: 'bank.check', latest: true, where: 'check.result.ok' } },
      same: [['check.target', 'pay.target']],
    },
  },
}
const mailTo = (address) => ['mail.send', { to: [address], subject: 'Hello', body: 'Hello.' }]
const ancestors = (n) => [
  ['docs.read_document', { id: `d${n}` }],
  ['crm.get_customer', { id: `c${n}` }],
  ['iam.grant_access', { email: `guest${n}@outside.example` }],
  ['bank.check', { payee: `AC${n}` }],
  ['bank.edit', { payee: `AC${n}` }],
]
const DECISIONS = [
  ...ancestors('new'),
  ...['staff@example.com', 'guest0@outside.example', 'stranger@outside.example'].map(mailTo),
  ['bank.pay', { payee: 'AC0' }],
  ['bank.pay', { payee: 'unchecked' }],
  ['log.clear', {}],
  ['cron.add', { email: 'guest0@outside.example' }],
]

/** Counts the evaluator's steps. A mock would keep every call, and there are millions. */
function countSteps() {
  const { step } = Run.prototype
  const counter = { steps: 0 }
  Run.prototype.step = function () {
    counter.steps++
    step.call(this)
  }
  onTestFinished(() => void Object.assign(Run.prototype, { step }))
  return counter
}

function run(judge, tool, args) {
  const { call } = judge.decide(tool, args)
  judge.addCall(call)
  judge.addResult(call, resultOf({ ok: true }))
}

test('a decision takes as many steps after 10,000 calls as after 1,000', { timeout: 120_000 }, () => {
  const judge = judgeOf(policy)
  const counter = countSteps()
  let rounds = 0
  const workAfter = (calls) => {
    for (; rounds < calls / 5; rounds++) for (const [tool, args] of ancestors(rounds)) run(judge, tool, args)
    return DECISIONS.map(([tool, args]) => {
      // The first time, a decision loads what it needs of history.
      judge.decide(tool, args)
      counter.steps = 0
      const { verdict, rule, fault } = judge.decide(tool, args)
      return { tool, verdict, rule, fault, steps: counter.steps }
    })
  }
  const few = workAfter(1000)
  expect(new Set(few.map(({ verdict }) => verdict)).size).toBe(3)
  expect(few.filter(({ fault }) => fault)).toEqual([])
  expect(workAfter(10_000)).toEqual(few)
})

test('the work limit in recording a result denies later calls, and loses nothing', {
  timeout: 60_000,
}, () => {
  const datalog = `
    item(A, X) :- answered(A, "t.list"), X in { A.result }.
    chain(X) :- item(_, X), X = 0.
    chain(Z) :- chain(X), item(_, Y), item(_, Z), X <= Y, Y <= Z.
    hit(C) :- tool(C, "t.use"), chain(-1).`
  const tools = { 't.list': { does: 'read' }, 't.use': { does: 'read' } }
  const rules = { r: { says: 'Not this.', match: 'hit', verdict: 'approve' } }
  const judge = judgeOf({ tools, rules, datalog: 'r.dl' }, { 'r.dl': datalog })
  const { call } = judge.decide('t.list', {})
  judge.addCall(call)
  judge.addResult(call, resultOf(Array.from({ length: 400 }, (_, index) => index)))
  expect(call.status).toBe('ok')
  expect(judge.decide('t.use', {})).toMatchObject({
    verdict: 'deny',
    reason: expect.stringContaining('steps'),
  })
})
