import { expect, test } from 'vitest'
import { POLICY } from '../privacy/support.js'
import { Stage } from '../support/stage.js'

const failingIn = (store) => () => {
  store.documents('setting').put('other', '')
  throw new Error('The disk is full.')
}

test('a lost change of policy does not take back a later one that is committed', async () => {
  const stage = await Stage.open({ policy: POLICY })
  const { ledger, store } = stage.parts
  const ana = await stage.agent('clerk')
  const [lost, kept] = ['lost', 'kept'].map((version) => ({ ...ledger.policy, version }))
  const ends = await Promise.allSettled([
    ledger.activate(lost),
    store.transact(failingIn(store)),
    ledger.activate(kept),
  ])
  expect(ends.map(({ status }) => status)).toEqual(['rejected', 'rejected', 'fulfilled'])
  expect(ledger.policy.version).toBe('kept')
  expect(await ana.verdict('web.read', { page: 'news' })).toBe('permit')
})

test('two changes of policy that are lost in one commit leave the recorded policy in force', async () => {
  const stage = await Stage.open({ policy: POLICY })
  const { ledger, store } = stage.parts
  const recorded = ledger.policy
  const changes = ['first', 'second'].map((version) => ledger.activate({ ...recorded, version }))
  await Promise.allSettled([...changes, store.transact(failingIn(store))])
  expect(ledger.policy).toBe(recorded)
})
