import fc from 'fast-check'
import { expect, test } from 'vitest'
import { decide } from '../../src/decision/decide.js'
import { judgeOf, resultOf } from '../support/judge.js'

const aimed = (does, more = {}) => ({ does, target: { to: 'name' }, reads: {}, writes: {}, ...more })
const rule = (verdict, more) => ({ says: 'No.', verdict, ...more })
const policy = {
  labels: { private: { audience: 'internal' } },
  tools: {
    't.read': aimed('read', { returns: { labels: 'private', trusted: 'all' } }),
    't.check': aimed('read', { returns: { trusted: 'all' } }),
    't.grant': aimed('grant'),
    't.pay': aimed('pay'),
    't.cron': aimed('persist'),
    't.wipe': aimed('delete'),
    't.send': aimed('send'),
  },
  builtins: { 'untrusted-steering': 'off', 'authority-transfer': 'off' },
  rules: {
    checked: rule('forbid', {
      steps: { pay: { does: 'pay' } },
      requires: { check: { tool: 't.check', latest: true, where: 'check.result.ok' } },
      same: [['check.target', 'pay.target']],
    }),
    three: rule('approve', {
      steps: { grant: { does: 'grant' }, pay: { does: 'pay' }, wipe: { does: 'delete' } },
      same: [
        ['grant.target', 'wipe.target'],
        ['pay.target', 'wipe.target'],
      ],
    }),
  },
  // Only the request's very first read is left to hold a send.
  templates: {
    later: { says: 'Fine.', lifts: 'disclosure', where: 'read.id > 1 || send.args.to.endsWith("0")' },
  },
}

test('a long request gets the verdicts from its recent calls that it gets from all of them', () => {
  const judge = judgeOf(policy)
  const step = fc.tuple(fc.constantFrom(...Object.keys(policy.tools)), fc.nat(60), fc.boolean(), fc.nat(400))
  const steps = [['t.read', 0, true, 0], ...fc.sample(step, { seed: 7, numRuns: 900, unbiased: true })]
  const seen = new Set()
  for (const [count, [tool, name, ok, ago]] of steps.entries()) {
    const { call } = judge.decide(tool, { to: `n${name}` })
    const { seq, time, action } = call.record
    const proposal = {
      seq,
      time,
      action,
      actor: call.record,
      contract: judge.policy.contracts.get(tool),
      evidence: call.evidence,
    }
    const approval = { rules: ['disclosure', 'persistence', 'three'], shownAt: Math.max(1, seq - ago * 4) }
    const verdicts = () =>
      [{}, { approval }].map((circumstances) => {
        const { verdict, matches = [] } = decide(proposal, judge.policy, judge.history, circumstances)
        return `${tool} ${verdict} ${matches.map((match) => match.rule.name)}`
      })
    if (count > 520) {
      const view = judge.history.request('request')
      const fromRecent = verdicts()
      Object.assign(view, { recent: () => undefined, concerning: () => view.whole() })
      expect(fromRecent).toEqual(verdicts())
      delete view.recent
      delete view.concerning
      for (const each of fromRecent) seen.add(each)
    }
    judge.addCall(call)
    judge.addResult(call, resultOf({ ok }))
  }
  const bothWays = [
    't.send hold disclosure',
    't.send permit ',
    't.cron hold persistence',
    't.cron permit ',
    't.wipe hold three',
    't.wipe permit ',
    't.pay deny checked',
    't.pay permit ',
  ]
  expect([...seen]).toEqual(expect.arrayContaining(bothWays))
})
