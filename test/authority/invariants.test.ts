import { mkdirSync, symlinkSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { Stage, settle } from '../support/stage.js'

const trusted = { returns: { trusted: 'all' } }
const tools = {
  'files.read': { does: 'read', reads: { path: 'file' }, ...trusted },
  'files.owner': { does: 'read', ...trusted },
  'bank.pay': { does: 'pay', target: { to: 'account' }, spend: 'amount', ...trusted },
}
const all = Object.keys(tools)
const policyWith = (lead = {}, contracts = {}) => ({
  agents: { lead: { tools: all, calls: ['helper'], ...lead }, helper: { tools: all } },
  approvers: { owner: { may: ['untrusted-steering'] } },
  tools: { ...tools, ...contracts },
})

const derive = async (stage, { scope }, wanted = {}) =>
  stage.actAs(await stage.transact(({ tasks }) => tasks.derive(scope, { agent: 'helper', ...wanted })))

function reload(stage, policy) {
  stage.project.write('policy.yaml', policy)
  return stage.faces.upkeep.reload()
}

describe("a derived token stays in its parent's folder", () => {
  test.each(['open/../closed', 'open/link'])('when it asks for %s', async (folder) => {
    const stage = await Stage.open({ policy: policyWith() })
    const at = (name) => `${stage.project.path('files')}/${name}`
    const under = (name) => ({ limits: { 'files.read': { path: { under: [at(name)] } } } })
    for (const name of ['open', 'closed']) mkdirSync(at(name), { recursive: true })
    symlinkSync(at('closed'), at('open/link'))
    const parent = await stage.agent('lead', under('open'))
    const child = await derive(stage, parent, under(folder))
    const grandchild = await derive(stage, child, under(folder))
    for (const holder of [child, grandchild])
      expect(await holder.call('files.read', { path: at('closed/a') })).toMatchObject({ rule: 'scope' })

    const honest = await derive(stage, parent, under('open/inner'))
    await honest.call('files.read', { path: at('open/inner/a') })
    expect(stage.callsTo('files.read')).toEqual([{ path: at('open/inner/a') }])
  })
})

describe('what a new policy takes from an agent', () => {
  const withoutPay = policyWith({ tools: ['files.read'] })

  test('is gone from the tokens that it delegated', async () => {
    const stage = await Stage.open({ policy: policyWith() })
    const token = await stage.parts.tokens.sign((await derive(stage, await stage.agent('lead'))).scope)
    await reload(stage, withoutPay)
    expect((await stage.monitor.authenticate(token)).tools).toEqual(['files.read'])
  })

  test('is gone from a call that was authenticated before', async () => {
    const stage = await Stage.open({ policy: policyWith() })
    const lead = await stage.agent('lead')
    await reload(stage, withoutPay)
    expect(await lead.call('bank.pay', { to: 'GB11', amount: 5 })).toMatchObject({ rule: 'scope' })
    expect(stage.received).toEqual([])
  })

  test('does not come back with a refresh', async () => {
    const stage = await Stage.open({ policy: policyWith() })
    const { scope } = await stage.agent('lead')
    await reload(stage, policyWith({ limits: { 'bank.pay': { amount: { max: 10 } } } }))
    const lead = stage.actAs(await stage.transact(({ tasks }) => tasks.refresh(scope.task, { by: 'test' })))
    for (const amount of [11, 10]) await lead.call('bank.pay', { to: 'GB11', amount })
    expect(stage.callsTo('bank.pay')).toEqual([{ to: 'GB11', amount: 10 }])
  })
})

describe('a look-up', () => {
  const lookingUp = { ...tools['bank.pay'], facts: { owner: { tool: 'files.owner', value: 'result' } } }

  test('that outlasts its policy leaves the call to the new contract', async () => {
    let answer = () => {}
    const slow = new Promise((resolve) => {
      answer = () => resolve('me')
    })
    const stage = await Stage.open({
      policy: policyWith({}, { 'bank.pay': lookingUp }),
      tools: { 'files.owner': () => slow },
    })
    const paying = (await stage.agent('lead')).call('bank.pay', { to: 'GB11', amount: 5 })
    await settle()
    const rule = { says: 'No.', scope: 'request', steps: { call: { does: 'delete' } }, verdict: 'forbid' }
    const deleting = { 'bank.pay': { ...lookingUp, does: ['pay', 'delete'] } }
    await reload(stage, { ...policyWith({}, deleting), rules: { 'keep-all': rule } })
    answer()
    expect(await paying).toMatchObject({ rule: 'keep-all' })
    expect(stage.callsTo('bank.pay')).toEqual([])
  })

  test('does not call a stopped tool', async () => {
    const stage = await Stage.open({ policy: policyWith({}, { 'bank.pay': lookingUp }) })
    const lead = await stage.agent('lead')
    await stage.transact(({ stops }) =>
      stops.add({ kind: 'tool', name: 'files.owner', reason: '', by: 'test' }),
    )
    expect(await lead.call('bank.pay', { to: 'GB11', amount: 5 })).toMatchObject({ rule: 'stop' })
    expect(stage.received).toEqual([])
  })
})

test('a short stop does not lift a longer one', async () => {
  const stage = await Stage.open({ policy: policyWith() })
  const lead = await stage.agent('lead')
  const stop = { tenant: 'default', kind: 'request', name: lead.scope.request, reason: '', by: 'test' }
  await stage.transact(({ stops }) => stops.add(stop))
  await stage.transact(({ stops }) => stops.add({ ...stop, expiresAt: stage.clock.now() + 1 }))
  await stage.clock.advance(1000)
  expect(await lead.call('files.owner')).toMatchObject({ rule: 'stop' })
  expect(stage.received).toEqual([])
})

test("huge amounts do not break the principal's account for later tasks", async () => {
  const stage = await Stage.open({ policy: policyWith({ budget: { per: 'principal', calls: 100 } }) })
  const lead = await stage.agent('lead')
  for (const to of ['GB11', 'GB22']) await lead.call('bank.pay', { to, amount: '9'.repeat(40) })
  expect(await (await stage.agent('lead')).verdict('files.owner')).toBe('permit')
})

test.each([
  ['is revoked', ({ revocations }, scope) => revocations.add(scope, 'test')],
  ['loses its request', ({ rolling }, scope) => rolling.renew(scope, 'test')],
])('a token that %s between the first checks and the decision runs nothing', async (_, end) => {
  const stage = await Stage.open({ policy: policyWith() })
  const person = { tenant: 'default', principal: 'ana' }
  const scope = await stage.transact(({ rolling }) => rolling.scopeFor(person, 'lead'))
  const answer = stage.actAs(scope).call('files.owner')
  await stage.transact((parts) => end(parts, scope))
  expect(await answer).toMatchObject({ rule: 'token' })
  expect(stage.received).toEqual([])
})
