import { expect, test } from 'vitest'
import { keyIn } from '../../src/deployment/keyring.js'
import { signPlan } from '../../src/deployment/signed-plans.js'
import { secret, startGateway } from '../oauth/support.js'

const PLAN = {
  agent: 'ops',
  steps: [
    { tool: 'notes.list', optional: true },
    { tool: 'notes.read', times: 2, limits: { name: { values: ['a', 'b'] } } },
  ],
}

test('a task and what it derives follow the signed plan together', async () => {
  const gateway = await startGateway()
  gateway.write('plan.yaml', PLAN)
  const { plan } = await gateway.json('plan', 'sign', 'plan.yaml')
  const { token } = await gateway.json('token', '--agent', 'ops', '--principal', 'ann', '--plan', plan)
  const { token: child, task } = await gateway.api('tasks/derive', { agent: 'reader' }, token)

  expect(await gateway.verdict(child, 'notes__read', { name: 'c' })).toBe('plan')
  expect(await gateway.verdict(child, 'notes__read', { name: 'a' })).toBe('permit')
  expect(await gateway.verdict(token, 'notes__list')).toBe('plan')
  expect(await gateway.verdict(token, 'notes__read', { name: 'b' })).toBe('permit')
  const refreshed = await gateway.api('tasks/refresh', { task })
  expect(await gateway.verdict(refreshed.token, 'notes__read', { name: 'a' })).toBe('plan')
  expect(gateway.upstream.calls.map(({ name }) => name)).toEqual(['a', 'b'])
})

test('a plan is refused if it is altered, old, too wide, or not signed for this work', async () => {
  const gateway = await startGateway()
  const { key } = await gateway.json('key', 'north.pem')
  await gateway.restart({
    launchers: { north: { secret: secret(), tenant: 'north', principals: 'ann', key } },
  })
  const sign = (plan, file = 'north.pem') =>
    signPlan(plan, keyIn(gateway.path(file)), gateway.clock.time + 60_000)
  const open = (plan, more) =>
    gateway.api('tasks/open', { agent: 'ops', principal: 'ann', tenant: 'north', plan, ...more })
  const signed = await sign(PLAN)
  expect(await open(signed)).toHaveProperty('token')

  const [header, , signature] = signed.split('.')
  const [, otherSteps] = (await sign({ ...PLAN, steps: [{ tool: 'notes.read', times: 9 }] })).split('.')
  await expect(open([header, otherSteps, signature].join('.'))).rejects.toThrow('not the one that was signed')
  await expect(open(await sign(PLAN, 'unknown.pem'))).rejects.toThrow("The plan's key is neither")
  await expect(open(signed, { tenant: 'south' })).rejects.toThrow("The plan's key is neither")
  await expect(open(signed, { principal: 'bob' })).rejects.toThrow("The plan's key is neither")
  await expect(open(signed, { agent: 'reader' })).rejects.toThrow('is for agent "ops"')
  await expect(open(await sign({ ...PLAN, agent: 'reader' }), { agent: 'reader' })).rejects.toThrow(
    '"notes.list" is not within',
  )
  await expect(open('')).rejects.toThrow('not a signed plan')
  await gateway.clock.advance(60_000)
  await expect(open(signed)).rejects.toThrow('expired')
})

test('a mistake in a plan file is shown at its line', async () => {
  const gateway = await startGateway()
  gateway.write('plan.yaml', 'agent: ops\nsteps:\n  - tool: notes.read\n    time: 2\n')
  expect(await gateway.run('plan', 'sign', 'plan.yaml')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/plan.yaml:4.*times/s),
  })
})
