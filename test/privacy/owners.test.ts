// A result can name the one address that may see it. Erasure takes that address, and keeps the label.
import { expect, test } from 'vitest'
import { eraseExpired } from '../../src/runtime/erasure/retention.js'
import { Stage } from '../support/stage.js'
import { erase, foundIn } from './support.js'

const OWNER = 'owner@customer.example'
const HOUR_MS = 3_600_000
const tools = {
  'crm.find': { does: 'read', reads: {}, returns: { labels: { name: 'customer', audience: '$.email' } } },
  'staff.find': { does: 'read', reads: {}, returns: { trusted: '$.email' } },
  'notes.write': { does: 'write', writes: { name: 'note' } },
  'notes.read': { does: 'read', reads: { name: 'note' } },
  'mail.send': { does: 'send', target: { to: 'email' }, content: 'body', writes: {} },
}
const policy = {
  labels: { customer: { audience: 'internal' } },
  tools,
  agents: { clerk: { tools: Object.keys(tools) } },
  approvers: { lead: { may: ['disclosure'] } },
  builtins: { 'untrusted-steering': 'off' },
}
const DISCLOSURE = { verdict: 'hold', rule: 'disclosure' }
const mail = (agent, body) => agent.call('mail.send', { to: 'out@outside.example', body })

/** An isolated task reads the record, and answers its parent `afterMs` later. */
async function afterAnswer(afterMs = 0) {
  const answer = () => ({ email: OWNER })
  const stage = await Stage.open({ policy, tools: { 'crm.find': answer, 'staff.find': answer } })

  const main = await stage.agent('clerk')
  const isolation = { answer: { type: 'boolean' } }
  const isolated = await stage.agent('clerk', { request: main.scope.request, isolation })
  await isolated.call('crm.find')
  await stage.clock.advance(afterMs)
  await stage.transact(({ conversation }) => conversation.answer(isolated.scope, true))
  return { stage, main }
}

test("an owner's address goes from messages, resources and later calls, whose label still holds", async () => {
  const { stage, main } = await afterAnswer()
  await main.call('notes.write', { name: 'kept' })
  await main.call('notes.read', { name: 'kept' })
  expect(await mail(main, 'First.')).toMatchObject(DISCLOSURE)
  const data = [stage.parts.deployment.data.path]
  expect(foundIn(data, [OWNER])).toEqual([OWNER])

  await erase(stage, 'person')
  expect(foundIn(data, [OWNER])).toEqual([])
  const other = await stage.agent('clerk', { principal: 'other' })
  await other.call('notes.read', { name: 'kept' })
  for (const agent of [main, other]) expect(await mail(agent, 'Second.')).toMatchObject(DISCLOSURE)
  expect(stage.callsTo('mail.send')).toEqual([])
})

test('a label that a message brought still holds when only the read before it has expired', async () => {
  const { stage, main } = await afterAnswer(2 * HOUR_MS)
  await eraseExpired(stage.parts, HOUR_MS)
  expect(await mail(main, 'Hello.')).toMatchObject(DISCLOSURE)
  expect(stage.callsTo('mail.send')).toEqual([])
})

test("a result's sketch goes from its event", async () => {
  const { stage, main } = await afterAnswer()
  const { receipt } = await main.call('staff.find')
  const sketchesOf = () => stage.parts.store.event(receipt).outcome.sketches
  expect(sketchesOf()).toEqual({ trusted: expect.any(String) })
  await erase(stage, 'person')
  expect(sketchesOf()).toBeUndefined()
})
