import { expect, test } from 'vitest'
import { POLICY } from '../privacy/support.js'
import { Stage } from '../support/stage.js'

test('a lost change of policy does not take back a later one that is committed', async () => {
  const stage = await Stage.open({ policy: POLICY })
  const { ledger, store } = stage.parts
  const ana = await stage.agent('clerk')
  const [lost, kept] = ['lost', 'kept'].map((version) => ({ ...ledger.policy, version }))
  const failing = () => {
    store.documents('setting').put('other', '')
    throw new Error('The disk is full.')
  }
  const ends = await Promise.allSettled([
    ledger.activate(lost),
    store.transact(failing),
    ledger.activate(kept),
  ])
  expect(ends.map(({ status }) => status)).toEqual(['rejected', 'rejected', 'fulfilled'])
  expect(ledger.policy.version).toBe('kept')
  expect(await ana.verdict('web.read', { page: 'news' })).toBe('permit')
})
