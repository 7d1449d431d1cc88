import { expect, test } from 'vitest'
import { Stage } from '../support/stage.js'

const pay = { tool: 'bank.pay' }

const RULES = {
  'a requirement': {
    rules: {
      checked: {
        says: 'Check first.',
        steps: { pay },
        requires: { check: { tool: 'own.check' } },
        verdict: 'approve',
      },
    },
  },
  'a template': {
    rules: {
      checked: {
        says: 'Review.',
        steps: { check: { tool: 'own.check' }, pay },
        order: [['check', 'pay']],
        verdict: 'approve',
      },
    },
    templates: { verified: { says: 'Verified.', lifts: 'checked', where: 'check.result.verified' } },
  },
  'a condition on its status': {
    rules: {
      checked: {
        says: 'Review.',
        steps: { check: { tool: 'own.check', when: 'check.status != "ok"' }, pay },
        order: [['check', 'pay']],
        verdict: 'approve',
      },
    },
  },
}

test.each(Object.keys(RULES))(
  "what the agent reports does not satisfy %s, though a client's report does",
  async (kind) => {
    const stage = await Stage.open({
      deployment: { upstreams: { own: { local: true } } },
      policy: {
        builtins: { 'untrusted-steering': 'off' },
        agents: { clerk: { tools: ['own.check', 'bank.pay'] } },
        approvers: { lead: { may: ['checked'] } },
        tools: { 'own.check': { does: 'read' }, 'bank.pay': { does: 'pay' } },
        ...RULES[kind],
      },
    })
    for (const selfReported of [true, false]) {
      const clerk = await stage.agent('clerk')
      const { receipt } = await clerk.begin('own.check', {}, { selfReported, repeatable: true })
      await clerk.report(receipt, { verified: true })
      await clerk.call('bank.pay', { selfReported })
    }
    expect(stage.callsTo('bank.pay')).toEqual([{ selfReported: false }])
  },
)
