import { expect, test } from 'vitest'
import { explain } from '../../src/analysis/explain/explain.js'
import { Exported } from '../receipts/logs.js'
import { approvalsStage, MAIL } from '../support/approvals.js'

test('labels that a refused call brought in, because its client ran it anyway, hold a disclosure', async () => {
  const { stage, as } = await approvalsStage()
  // The address is the principal's own, so that only the label can hold the mail.
  const ops = await stage.agent('ops', { goal: `Write to ${MAIL.to}.` })
  await stage.faces.inputs.unpermitted(ops.scope, 'crm.list', undefined, ['customer-data'])

  const internal = { ...MAIL, to: 'colleague@example.com' }
  expect(await ops.verdict('mail.send', internal)).toBe('permit')
  const held = await ops.call('mail.send', MAIL)
  expect(held).toMatchObject({ verdict: 'hold', rule: 'disclosure' })
  expect(stage.callsTo('mail.send')).toEqual([internal])
  expect((await explain(stage.parts, held.receipt)).path).toMatchObject([
    { from: 'crm.list' },
    { tool: 'mail.send' },
  ])
  const { facts } = await as('lead', 'holds/outcome', { hold: held.hold })
  expect(facts.find(({ heading }) => heading === 'Sensitive reads').lines).toEqual([
    { text: 'customer data from crm.list, which ran without a permit' },
  ])

  await stage.vote(held.hold, 'lead')
  await ops.call('mail.send', MAIL)
  expect(stage.callsTo('mail.send')).toEqual([internal, MAIL])
  expect((await Exported.of(stage)).replay()).toEqual({ replayed: 3, attested: 0, notReplayable: 0 })
})
