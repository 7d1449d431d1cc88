import { expect, onTestFinished, test, vi } from 'vitest'
import { greedyCover } from '../../src/analysis/observed/cover.js'
import { summariseFromFile } from '../../src/analysis/observed/outside.js'
import { apiOf } from '../support/desktop.js'
import { Stage } from '../support/stage.js'

const tools = {
  'files.read': { does: 'read', target: { path: 'path' }, reads: { path: 'file' } },
  'vault.read': { does: 'read', returns: { labels: 'secret' } },
  'people.find': { does: 'read', returns: { trusted: '$.email' } },
  'web.get': { does: 'read', target: { url: 'url' }, steers: 'method' },
  'mail.send': { does: 'send', target: { to: 'email' }, content: 'body' },
  'db.drop': { does: 'delete' },
}
const policy = {
  tools,
  labels: { secret: { audience: 'none' } },
  agents: { desktop: { tools: Object.keys(tools) }, reader: { tools: ['files.read'] } },
  approvers: { ana: { may: ['untrusted-steering', 'disclosure'] } },
  rules: { 'no-drop': { says: 'Never.', steps: { drop: { tool: 'db.drop' } }, verdict: 'forbid' } },
}
const open = (mode, changes = {}) =>
  Stage.open({
    policy: { ...policy, ...changes },
    deployment: { mode },
    tools: { 'people.find': () => ({ email: 'bo@example.net' }) },
  })

/** Gives the verdicts. Of its 127 calls, 124 match a rule. */
async function work(stage) {
  const verdicts = []
  const agent = await stage.agent('desktop', { trigger: 'untrusted' })
  const call = async (...asked) => verdicts.push(await agent.verdict(...asked))
  for (let page = 0; page < 120; page++)
    await call('web.get', { url: `https://${page % 4 ? 'docs' : 'wiki'}.example.com/${page}` })
  await call('web.get', { url: 'https://docs.example.com/', method: 'PUT' })
  // The address is trusted only once it has been looked up.
  await call('mail.send', { to: 'bo@example.net', body: 'early' })
  await call('people.find')
  await call('mail.send', { to: 'bo@example.net', body: 'late' })
  await call('vault.read')
  await call('web.get', { url: 'https://docs.example.com/after-the-secret' })
  await call('db.drop')
  return verdicts
}

test('rules are recorded and not enforced, and every receipt says so', async () => {
  const stage = await open('observe')
  expect(await (await stage.agent('desktop')).verdict('db.drop')).toBe('permit')
  expect(stage.callsTo('db.drop')).toHaveLength(1)
  const receipts = await apiOf(stage)('operator', 'receipts/list')
  expect(receipts.filter(({ mode }) => mode !== 'observe')).toEqual([])
  expect(receipts.find(({ kind }) => kind === 'decision').observed).toMatchObject([
    { rule: 'no-drop', verdict: 'deny' },
  ])
})

test("tokens, stops and Interlock's own files are still enforced", async () => {
  const stage = await open('observe')
  const reader = await stage.agent('reader')
  expect(await reader.verdict('db.drop')).toBe('deny')
  expect(await reader.call('files.read', { path: stage.project.path('policy.yaml') })).toMatchObject({
    rule: 'protected-path',
  })
  const brief = await stage.agent('reader', { ttlMs: 1000 })
  await stage.clock.advance(5000)
  expect(await brief.verdict('files.read', { path: '/a' })).toBe('deny')
  await apiOf(stage)('operator', 'stops/add', { kind: 'agent', name: 'reader' })
  expect(await reader.verdict('files.read', { path: '/a' })).toBe('deny')
  expect(stage.received).toEqual([])
})

test('the suggested endorsements remove exactly as many holds as the summary says', async () => {
  const stage = await open('observe')
  await work(stage)
  const summary = await apiOf(stage)('operator', 'endorsements/observed')
  expect(summary).toMatchObject({
    ...{ mode: 'observe', calls: 127, wouldHold: 123, wouldDeny: 1, alreadyFree: 0 },
    endorsements: [
      { places: ['docs.example.com'], calls: 90 },
      { places: ['wiki.example.com'], calls: 30 },
      { places: ['bo@example.net'], calls: 1 },
    ],
  })
  expect(summary.rules[0]).toEqual({
    rule: 'untrusted-steering',
    tool: 'web.get',
    verdict: 'hold',
    calls: 122,
  })

  const enforced = await open('enforce', {
    organisation: { endorsed: summary.endorsements.flatMap(({ places }) => places) },
  })
  expect((await work(enforced)).filter((verdict) => verdict !== 'permit')).toEqual(['hold', 'hold', 'deny'])

  await apiOf(stage)('approvers/ana', 'endorsements/place', {
    place: 'docs.example.com',
    for: '1d',
    principal: 'person',
  })
  vi.spyOn(Date, 'now').mockReturnValue(stage.clock.time)
  onTestFinished(() => vi.restoreAllMocks())
  expect(await apiOf(stage)('approvers/ana', 'endorsements/observed')).toMatchObject({
    alreadyFree: 90,
    endorsements: { length: 2 },
  })

  const parts = []
  expect(await summariseFromFile(stage.parts.deployment.data, true, {}, (part) => parts.push(part))).toEqual(
    await apiOf(stage)('operator', 'endorsements/observed'),
  )
  expect(parts.at(-1)).toBeGreaterThan(0.9)
}, 30_000)

test('a call that needs two places is counted once both are chosen', () => {
  const needs = [
    { places: ['a'], calls: 5 },
    { places: ['a', 'b'], calls: 2 },
    { places: ['c', 'd', 'e'], calls: 9 },
  ]
  expect(greedyCover(needs, 2)).toEqual([
    { places: ['a'], calls: 5 },
    { places: ['b'], calls: 2 },
  ])
})
