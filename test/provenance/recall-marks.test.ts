import { expect, test } from 'vitest'
import { Stage } from '../support/stage.js'

const policy = {
  labels: { drafts: { audience: 'internal' }, wages: { audience: 'internal' } },
  tools: {
    'files.draft': {
      does: 'read',
      inert: ['for'],
      returns: { labels: [{ name: 'drafts', audience: 'call.args.for' }] },
    },
    'files.wages': {
      does: 'read',
      inert: ['for'],
      returns: { labels: [{ name: 'drafts', audience: 'call.args.for' }, 'wages'] },
    },
  },
  agents: { clerk: { tools: ['files.draft', 'files.wages'] } },
}

test('an audience that spells out a second label does not stand in for that label in the next result', async () => {
  const text = 'The night porter at the harbour office earns forty thousand and has asked for more.'
  const stage = await Stage.open({ policy, tools: { 'files.wages': () => text } })
  const ana = await stage.agent('clerk')
  await ana.call('files.draft', { for: 'board\nwages' })
  await ana.call('files.wages', { for: 'board' })
  const { scope } = await stage.agent('clerk')
  const recalled = stage.parts.ledger.history.recalled(scope, { text }, stage.clock.now(), () => true)
  expect(Object.keys(recalled)).toEqual(['drafts@board', 'wages'])
})
