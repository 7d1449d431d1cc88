import { statSync } from 'node:fs'
import { expect, onTestFinished, test } from 'vitest'
import { eraseExpired, keepRetention } from '../../src/runtime/erasure/retention.js'
import { Exported } from '../receipts/logs.js'
import { Project } from '../support/project.js'
import { LOST, Stage, settle } from '../support/stage.js'
import { erase, filesUnder, foundIn, POLICY } from './support.js'

const DAY_MS = 86_400_000
const tools = { 'crm.list': ({ query }) => `answer-to-${query}` }
const dataOf = (stage) => stage.parts.deployment.data.path

test("erasure takes one principal's words from every file, and leaves the log whole", async () => {
  const stage = await Stage.open({ policy: POLICY, tools })
  const ana = await stage.agent('clerk', { principal: 'ana', goal: 'goal-of-ana' })
  const ben = await stage.agent('clerk', { principal: 'ben', goal: 'goal-of-ben' })
  // Enough, and mixed enough, that the store moves rows between pages.
  for (let round = 0; round < 20; round++) {
    const calls = Array.from({ length: 10 }, (_, index) => [
      ana.call('notes.save', {
        topic: `topic-of-ana-${round}-${index}`,
        text: 'text-of-ana '.repeat(round * index * 3),
      }),
      ben.call('notes.save', { topic: `topic-of-ben-${round}-${index}`, text: 'text-of-ben' }),
    ])
    await Promise.all(calls.flat())
  }
  await ana.call('crm.list', { query: 'query-of-ana' })
  const { hold } = await ana.call('mail.send', { to: 'out@other.test', body: 'body-of-ana' })
  await stage.transact(({ votes }) => votes.cast(hold, 'lead', 'approve', 'reason-of-ana'))
  const words = ['goal', 'topic', 'text', 'query', 'body', 'reason'].map((kind) => `${kind}-of-ana`)
  expect(foundIn([dataOf(stage)], words)).toEqual(words)

  expect(await erase(stage, 'ana')).toMatchObject({ erased: 406, closedHolds: 1, unsettled: [] })
  const exported = await Exported.of(stage)
  const folders = [dataOf(stage), exported.folder]
  expect(foundIn(folders, [...words, 'goal-of-ben', 'out@other.test'])).toEqual([
    'goal-of-ben',
    'out@other.test',
  ])
  expect(stage.parts.holds.get(hold).state).toBe('void')
  expect(exported.verify()).toMatchObject({ assurance: 'checkpointed', erased: 406 })
  expect(exported.replay()).toEqual({ replayed: 200, attested: 0, notReplayable: 202 })
  for (const file of folders.flatMap(filesUnder))
    expect([file, statSync(file).mode & 0o077]).toEqual([file, 0])

  // The label survives, and the approval does not.
  expect(await ana.verdict('mail.send', { to: 'out@other.test', body: 'body-of-ana' })).toBe('hold')
  expect(stage.callsTo('mail.send')).toEqual([])
})

test('a call that runs, or whose outcome is unknown, keeps its arguments until it is settled', async () => {
  let finish
  const slow = () => new Promise((resolve) => (finish = resolve))
  const stage = await Stage.open({ policy: POLICY, tools: { 'crm.list': slow, 'notes.save': () => LOST } })
  const ana = await stage.agent('clerk', { principal: 'ana' })
  const lost = await ana.call('notes.save', { text: 'text-of-ana' })
  const running = ana.call('crm.list', { query: 'query-of-ana' })
  await settle()
  const { unsettled } = await erase(stage, 'ana')
  finish('answer-of-ana')
  expect(unsettled).toEqual([lost.receipt, (await running).receipt])
  expect((await running).outcome.status).toBe('answered')

  await stage.transact(({ attempts }) =>
    attempts.reconcile(lost.receipt, { happened: true, by: 'test' }, { reason: 'reason-of-ana' }),
  )
  expect(await erase(stage, 'ana')).toMatchObject({ unsettled: [] })
  expect(foundIn([dataOf(stage)], ['-of-ana'])).toEqual([])
  expect((await Exported.of(stage)).replay()).toMatchObject({ notReplayable: 2 })
})

test('retention erases what is old from a request that goes on, and its labels and taint stay', async () => {
  const stage = await Stage.open({ policy: POLICY, tools, deployment: { retention: '30d' } })
  const first = await stage.agent('clerk')
  await first.call('crm.list', { query: 'of-the-old' })
  await first.call('web.read', { page: 'news' })
  onTestFinished(keepRetention(stage.parts))
  const keptAfter = async (days) => {
    await stage.clock.advance(days * DAY_MS)
    await settle()
    return foundIn([dataOf(stage)], ['of-the-old', 'of-the-young'])
  }
  const goOn = () => stage.agent('clerk', { request: first.scope.request })
  expect(await keptAfter(29)).toEqual(['of-the-old'])
  await (await goOn()).call('notes.save', { topic: 'of-the-young', text: 'x' })
  await keptAfter(2)
  await expect.poll(() => keptAfter(0)).toEqual(['of-the-young'])

  const later = await goOn()
  const { hold } = await later.call('mail.send', { to: 'out@other.test', body: 'Hello.' })
  const rules = stage.parts.holds.get(hold).matches.map(({ rule }) => rule)
  expect(new Set(rules)).toEqual(new Set(['disclosure', 'untrusted-steering']))
  expect(await later.verdict('mail.send', { to: 'ben@example.com', body: 'Hello.' })).toBe('permit')
  expect((await Exported.of(stage)).replay()).toMatchObject({ replayed: 0, notReplayable: 5 })
})

test('retention comes back for a call that still ran', async () => {
  let answer
  const slow = () =>
    new Promise((resolve) => {
      answer = resolve
    })
  const stage = await Stage.open({ policy: POLICY, tools: { 'crm.list': slow } })
  const running = (await stage.agent('clerk')).call('crm.list', { query: 'of-the-slow' })
  await expect.poll(() => answer).toBeDefined()
  const keptAfterSweep = async () => {
    stage.clock.time += 2 * DAY_MS
    await eraseExpired(stage.parts, DAY_MS)
    return foundIn([dataOf(stage)], ['of-the-slow'])
  }
  expect(await keptAfterSweep()).toEqual(['of-the-slow'])
  answer('Done.')
  await running
  expect(await keptAfterSweep()).toEqual([])
})

test('retention comes back for a young receipt that an older one follows, as when clocks differ', async () => {
  const stage = await Stage.open({ policy: POLICY, tools })
  const { ledger, store } = stage.parts
  const { time } = stage.clock
  stage.clock.time += 2 * DAY_MS
  await stage.agent('clerk', { goal: 'of-the-fast-node' })
  await stage.transact(() =>
    ledger.record({ kind: 'renewal', tenant: 'default', principal: 'slow', by: 'test' }, undefined, {
      seq: store.nextSeq(),
      time,
    }),
  )
  const keptAfter = async (days) => {
    stage.clock.time = time + days * DAY_MS
    await eraseExpired(stage.parts, 30 * DAY_MS)
    return foundIn([dataOf(stage)], ['of-the-fast-node'])
  }
  expect([await keptAfter(31), await keptAfter(33)]).toEqual([['of-the-fast-node'], []])
})

test("a retention shorter than a rule's window is a mistake", async () => {
  const steps = { first: { tool: 'notes.save' }, second: { tool: 'mail.send' } }
  const rules = { endless: { says: 'No.', verdict: 'forbid', scope: 'tenant', steps } }
  const upstreams = Object.fromEntries(['crm', 'web', 'notes', 'mail'].map((name) => [name, { local: true }]))
  const project = new Project({
    'policy.yaml': { ...POLICY, rules },
    'interlock.yaml': { upstreams, retention: '7d' },
  })
  onTestFinished(() => project.close())
  const { code, stdout } = await project.run('check')
  expect(code).toBe(1)
  expect(stdout).toContain('the rule "authority-transfer" looks back 30d')
  expect(stdout).toContain('the rule "endless" looks back without end')
  await expect(project.serve()).rejects.toThrow()
  await expect.poll(() => project.serverLog).toContain('looks back without end')
})
