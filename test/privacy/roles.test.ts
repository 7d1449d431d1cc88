import { expect, test } from 'vitest'
import { Api } from '../../src/server/api/api.js'
import { OPERATIONS } from '../../src/server/api/operations.js'
import { Stage } from '../support/stage.js'
import { POLICY } from './support.js'

test("an auditor reads one tenant's history, and nobody else's credential reads it", async () => {
  const stage = await Stage.open({
    policy: {
      ...POLICY,
      approvers: { ...POLICY.approvers, north: { ...POLICY.approvers.lead, tenant: 'north' } },
    },
    deployment: { auditors: { home: {}, north: { tenant: 'north' } } },
  })
  const clerk = await stage.agent('clerk', { principal: 'private-person' })
  await clerk.call('crm.list')
  const { hold, receipt } = await clerk.call('mail.send', { to: 'private@other.test', body: 'private' })
  const api = new Api(stage.faces, () => {})
  const identity = (name) => api.identities.of(stage.project.read(`.interlock/credentials/${name}`).trim())
  const { request } = clerk.scope
  const inputs = [{}, { tenant: 'default' }, { hold }, { id: hold }, { id: receipt }, { request }]

  /** The operations that show the caller anything of that request. */
  const revealing = async (name) => {
    const caller = await identity(name)
    const found = new Set()
    for (const operation of Object.keys(OPERATIONS)) {
      for (const input of inputs) {
        const answer = await api.run(caller, operation, input).then(JSON.stringify, String)
        if (answer.includes('private')) found.add(operation)
      }
    }
    return [...found]
  }
  expect(await revealing('auditors/home')).toEqual(
    expect.arrayContaining(['receipts/list', 'receipts/explain', 'holds/list']),
  )
  for (const name of ['auditors/north', 'approvers/north', 'desktop'])
    expect([name, await revealing(name)]).toEqual([name, []])
  const auditor = await identity('auditors/home')
  await expect(api.run(auditor, 'holds/decide', { hold, verdict: 'approve' })).rejects.toThrow(
    'This one is of: auditor',
  )
  await expect(api.run(auditor, 'evidence/erase', { principal: 'private-person' })).rejects.toThrow(
    'This one is of: auditor',
  )
})
