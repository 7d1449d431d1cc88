// What recall and origins promise of many results, large results and long requests, through the real monitor.
import { describe, expect, test } from 'vitest'
import { outcomeRequest } from '../../src/analysis/question/question.js'
import { erase, foundIn } from '../privacy/support.js'
import { interlock } from '../support/in-process-cli.js'
import { postgresForFile } from '../support/postgres.js'
import { Stage } from '../support/stage.js'

const byId = (returns) => ({ does: 'read', inert: ['id'], reads: {}, returns })
const tools = {
  'docs.private': byId({ labels: 'private', trusted: 'all' }),
  'docs.secret': byId({ labels: 'secret', trusted: 'all' }),
  'docs.own': byId({ trusted: 'all' }),
  'staff.list': byId({ trusted: '$[*].email' }),
  'web.read': byId({}),
  'iam.grant': { does: 'grant', returns: { trusted: 'all' }, target: { to: 'email' }, writes: {} },
  'cron.add': { does: 'persist', returns: { trusted: 'all' }, target: { to: 'email' }, writes: {} },
  'mail.send': { does: 'send', target: { to: 'email' }, content: ['body'], writes: {} },
}
const policy = {
  organisation: { domains: ['example.com'] },
  labels: { private: { audience: 'internal' }, secret: { audience: 'none', secret: true } },
  tools,
  agents: { clerk: { tools: Object.keys(tools) } },
  approvers: { lead: { may: ['disclosure', 'untrusted-steering', 'persistence', 'authority-transfer'] } },
}

/** Text that shares no run of words with that of another seed. */
function textOf(seed, chars, word = (number) => number.toString(36).replace(/\d/g, 'q'), gap = ' ') {
  const words = []
  for (let state = seed + 1, length = 0; length < chars; length += words.at(-1).length + gap.length) {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    words.push(word(state >>> 8))
  }
  return words.join(gap)
}
const chinese = (seed, chars) =>
  textOf(seed, chars, (number) => String.fromCharCode(0x4e00 + (number % 3000)), '')

async function open(results = {}, deployment = {}) {
  const answer = ({ id }) => results[id] ?? `Nothing about ${id}.`
  const stage = await Stage.open({
    policy,
    deployment,
    tools: Object.fromEntries(Object.keys(tools).map((tool) => [tool, answer])),
  })
  return Object.assign(stage, { clerk: (opening) => stage.agent('clerk', opening) })
}

const mail = (agent, body, to = 'out@outside.example') => agent.call('mail.send', { to, body })
const DISCLOSURE = { verdict: 'hold', rule: 'disclosure' }

async function readMany(agent, tool, count, first = 0) {
  for (let done = 0; done < count; done += 25) {
    const ids = Array.from({ length: Math.min(25, count - done) }, (_, at) => first + done + at)
    await Promise.all(ids.map((id) => agent.call(tool, { id })))
  }
}

async function expectReplay(stage) {
  const run = (...args) => interlock(stage.project.folder, ...args)
  stage.project.write('keys.txt', (await run('keys')).stdout)
  await run('export', 'log')
  const { code, stdout, stderr } = await run('verify', 'log', '--keys', 'keys.txt', '--replay')
  expect(code, stdout + stderr).toBe(0)
}

describe('a later request cannot send', () => {
  test('a labelled result that 1,000 failed reads and a restart have followed', async () => {
    const stage = await open([textOf(0, 500)])
    const clerk = await stage.clerk()
    await clerk.call('docs.private', { id: 0 })
    stage.tools['docs.private'] = () => Promise.reject(new Error('Busy.'))
    await readMany(clerk, 'docs.private', 1000, 1)
    expect(stage.callsTo('docs.private')).toHaveLength(1001)
    await stage.restart()
    expect(await mail(await stage.clerk(), textOf(0, 500))).toMatchObject(DISCLOSURE)
    expect(stage.callsTo('mail.send')).toEqual([])
  })

  test('the first of 151 labelled results of 15 KB', async () => {
    const results = Array.from({ length: 151 }, (_, id) => textOf(id, 15_000))
    const stage = await open(results)
    await readMany(await stage.clerk(), 'docs.private', 151)
    const later = await stage.clerk()
    expect(await mail(later, results[0])).toMatchObject(DISCLOSURE)
    expect(await mail(later, textOf(999, 15_000))).toMatchObject({ verdict: 'permit' })
    expect(stage.callsTo('mail.send')).toHaveLength(1)
  })

  describe.each([
    ['kept', 'docs.private', () => {}],
    ['secret', 'docs.secret', () => {}],
    ['erased', 'docs.private', (stage) => erase(stage, 'person')],
  ])('of a result that is %s', (_, tool, afterwards) => {
    test('its end, 25 words of it behind padding, or 100 Chinese characters', async () => {
      const results = { long: textOf(1, 1_000_000), chinese: chinese(2, 330_000) }
      const stage = await open(results)
      const first = await stage.clerk()
      for (const id of ['long', 'chinese']) await first.call(tool, { id })
      await afterwards(stage)
      await stage.restart()
      const later = await stage.clerk()
      const passage = results.long.split(' ').slice(-5000, -4975).join(' ')
      for (const body of [
        results.long.slice(-400_000),
        `${'. '.repeat(200_000)}${passage}`,
        results.chinese.slice(200_000, 200_100),
      ])
        expect(await mail(later, body)).toMatchObject(DISCLOSURE)
      expect(await mail(later, chinese(3, 100))).toMatchObject({ verdict: 'permit' })
      expect(stage.callsTo('mail.send')).toHaveLength(1)
    })
  })
})

test('the last of 10,632 trusted rows vouches, and an address that only resembles one does not', async () => {
  const staff = Array.from({ length: 10_632 }, (_, row) => ({ email: `person${10_632 - row}@firm.example` }))
  const stage = await open({ staff })
  const clerk = await stage.clerk()
  await clerk.call('web.read', { id: 'page' })
  await clerk.call('staff.list', { id: 'staff' })
  expect(await mail(clerk, 'Hello.', 'person1@firm.example')).toMatchObject({ verdict: 'permit' })
  expect(await mail(clerk, 'Hello.', 'person1@firm.example.example')).toMatchObject({ verdict: 'hold' })
  await expectReplay(stage)
})

test("a tool's last 1,000 results vouch, and other tools' results push none out", async () => {
  const stage = await open({
    staff: [{ email: 'ann@firm.example' }],
    0: 'bo@firm.example',
    1: 'cy@firm.example',
  })
  const clerk = await stage.clerk({ goal: 'Write to di@firm.example.' })
  await clerk.call('web.read', { id: 'page' })
  await clerk.call('staff.list', { id: 'staff' })
  await readMany(clerk, 'docs.own', 1001)
  const verdicts = async () => {
    const answers = ['ann', 'bo', 'cy', 'di'].map((name) => mail(clerk, 'Hello.', `${name}@firm.example`))
    return (await Promise.all(answers)).map(({ verdict }) => verdict)
  }
  expect(await verdicts()).toEqual(['permit', 'hold', 'permit', 'permit'])
  await stage.restart()
  expect(await verdicts()).toEqual(['permit', 'hold', 'permit', 'permit'])
  await expectReplay(stage)
})

/** Counts the events and evidence that the store is asked for. */
function countReads({ parts: { store } }) {
  const counted = { reads: 0 }
  for (const name of ['events', 'eventsOf', 'evidence']) {
    const original = store[name].bind(store)
    store[name] = (...asked) => {
      const answer = original(...asked)
      counted.reads += Array.isArray(answer) ? answer.length : 1
      return answer
    }
  }
  return counted
}

async function longRequestSurvivesRestart(deployment) {
  const results = Array.from({ length: 700 }, (_, id) => `${textOf(id, 2000)} p${id}@firm.example`)
  const stage = await open(results, deployment)
  const clerk = await stage.clerk({ goal: 'Give guest0@outside.example access.' })
  await clerk.call('iam.grant', { to: 'guest0@outside.example' })
  await readMany(clerk, 'docs.private', 700)
  await stage.restart()

  const counted = countReads(stage)
  expect(await clerk.call('cron.add', { to: 'guest0@outside.example' })).toMatchObject({
    rule: 'persistence',
  })
  expect(await clerk.call('cron.add', { to: 'nobody@outside.example' })).toMatchObject({ verdict: 'permit' })
  expect(counted.reads).toBeLessThan(500)

  await clerk.call('web.read', { id: 'page' })
  const held = await mail(clerk, 'Hello.', 'p3@firm.example')
  expect(held).toMatchObject(DISCLOSURE)
  expect(stage.parts.holds.get(held.hold).matches.map(({ rule }) => rule)).toEqual(['disclosure'])
  await stage.vote(held.hold, 'lead')
  const readsBeforeApproval = counted.reads
  expect(await mail(clerk, 'Hello.', 'p3@firm.example')).toMatchObject({ verdict: 'permit' })
  expect(counted.reads - readsBeforeApproval).toBeLessThan(50)
  return stage
}

describe('after a restart, a long request is judged on all of its history without reading it all', () => {
  test('on SQLite', async () => expectReplay(await longRequestSurvivesRestart()))

  describe('on PostgreSQL', () => {
    const cluster = postgresForFile()
    test('too', async () => void (await longRequestSurvivesRestart({ store: await cluster.newDatabase() })))
  })
})

test('a rule that a reload brings sees the first call of a long request', async () => {
  const stage = await open()
  const clerk = await stage.clerk()
  await readMany(clerk, 'docs.own', 600)
  expect(await mail(clerk, 'Hello.')).toMatchObject({ verdict: 'permit' })
  const steps = { read: { tool: 'docs.own', when: 'read.args.id == 0' }, send: { does: 'send' } }
  stage.project.write('policy.yaml', {
    ...policy,
    rules: { quiet: { says: 'No.', steps, verdict: 'forbid' } },
  })
  await stage.faces.upkeep.reload()
  expect(await mail(clerk, 'Again.')).toMatchObject({ verdict: 'deny', rule: 'quiet' })
})

test('erasure takes the sketches of results with it', async () => {
  const stage = await open(Array.from({ length: 30 }, (_, id) => `${textOf(id, 30_000)} p${id}@firm.example`))
  const clerk = await stage.clerk()
  await clerk.call('web.read', { id: 'page' })
  await readMany(clerk, 'docs.own', 30)
  const { notes } = stage.parts.store
  const [[, lastSeq]] = notes.get(`pages\n${clerk.scope.request}`)
  const [sketch] = Object.values(notes.get(`page\n${clerk.scope.request}\n${lastSeq}`))
  const stored = [JSON.stringify(sketch).slice(1, 60)]
  const data = [stage.project.path('.interlock')]
  expect(foundIn(data, stored)).toEqual(stored)
  await erase(stage, 'person')
  expect(foundIn(data, stored)).toEqual([])
  expect(await mail(clerk, 'Hello.', 'p1@firm.example')).toMatchObject({ verdict: 'hold' })
})

test('while one call has history read for it, another caller is served', async () => {
  const results = Array.from({ length: 100 }, (_, id) => textOf(id, 30_000))
  const stage = await open(results)
  await readMany(await stage.clerk(), 'docs.private', 100)
  const [sender, other] = [await stage.clerk(), await stage.clerk({ principal: 'other' })]
  const ended = []
  await Promise.all([
    mail(sender, results[0]).then(({ verdict }) => ended.push(verdict)),
    readMany(other, 'web.read', 1, 500)
      .then(() => readMany(other, 'web.read', 1, 501))
      .then(() => ended.push('other')),
  ])
  expect(ended).toEqual(['other', 'hold'])
})

test('after a warm-up, the first call in a long request reads no history', async () => {
  const stage = await open(Array.from({ length: 700 }, (_, id) => textOf(id, 2000)))
  const clerk = await stage.clerk()
  await readMany(clerk, 'docs.own', 700)
  await mail(clerk, 'Hello.')
  await stage.restart()
  const receipts = stage.parts.store.nextSeq()
  await stage.faces.upkeep.warmUp()
  expect(stage.parts.store.nextSeq()).toBe(receipts)

  const counted = countReads(stage)
  expect(await mail(clerk, 'Again.', 'stranger@elsewhere.example')).toMatchObject({
    rule: 'untrusted-steering',
  })
  expect(counted.reads).toBeLessThan(5)
})

test("while a long request's hold is explained, another caller is served", async () => {
  const stage = await open({
    ...Array.from({ length: 700 }, (_, id) => textOf(id, 10_000)),
    699: 'Ask eve@outside.example.',
  })
  const [clerk, other] = [await stage.clerk(), await stage.clerk({ principal: 'other' })]
  await readMany(clerk, 'web.read', 700)
  const { hold } = await mail(clerk, 'Hello.', 'eve@outside.example')

  const counted = countReads(stage)
  const asked = outcomeRequest(stage.parts, stage.parts.holds.get(hold))
  await other.call('docs.own', { id: 'note' })
  const readsMeanwhile = counted.reads
  const { facts, action } = await asked
  expect(readsMeanwhile).toBeLessThan(counted.reads)
  expect(facts).toContainEqual(expect.objectContaining({ lines: [{ text: 'web.read (700 calls)' }] }))
  expect(action.arguments[0].origins).toMatchObject([{ passage: 'Ask eve@outside.example.' }])
})

test('past the cap on what a rule keeps of a request, it holds or denies, and other rules see all', async () => {
  const after = (tool, verdict) => ({
    ...{ says: 'No.', verdict, where: 'first.id == 0' },
    steps: { first: { tool: 'notes.add' }, second: { tool } },
  })
  const quiet = { does: 'write', writes: {}, returns: { trusted: 'all' } }
  const own = { 'notes.add': quiet, 'notes.rare': quiet, 'a.held': quiet, 'a.denied': quiet, 'a.free': quiet }
  const rare = { ...after('a.free', 'forbid'), where: 'first.args.id == second.args.id' }
  rare.steps.first = { tool: 'notes.rare' }
  const stage = await Stage.open({
    policy: {
      tools: own,
      agents: { clerk: { tools: Object.keys(own) } },
      approvers: { lead: { may: ['held', 'untrusted-steering'] } },
      rules: { held: after('a.held', 'approve'), denied: after('a.denied', 'forbid'), rare },
    },
  })
  const clerk = await stage.agent('clerk')
  const verdicts = () =>
    Promise.all(['a.held', 'a.denied'].map((tool) => clerk.verdict(tool, { id: stage.received.length })))
  const add = (id, chars) => clerk.call('notes.add', { id, text: 'x'.repeat(chars) })
  await clerk.call('notes.rare', { id: 'old' })
  await readMany(clerk, 'notes.rare', 520)
  for (let id = 0; id < 40; id++) await add(id, 1_000_000)
  expect(await verdicts()).toEqual(['permit', 'permit'])
  for (let id = 40; id < 50; id++) await add(id, 1_000_000)
  expect(await verdicts()).toEqual(['hold', 'deny'])
  await stage.restart()
  expect(await verdicts()).toEqual(['hold', 'deny'])
  expect(await clerk.verdict('a.free', { id: 'old' })).toBe('deny')
  expect(await clerk.verdict('a.free', { id: 'new' })).toBe('permit')

  // An approval covers what came before its hold, and nothing since.
  await stage.vote((await clerk.call('a.held')).hold, 'lead')
  await add(50, 1)
  const again = await clerk.call('a.held')
  expect(stage.callsTo('a.held')).toHaveLength(1)
  await stage.vote(again.hold, 'lead')
  expect(await clerk.verdict('a.held')).toBe('permit')
  await expectReplay(stage)
})
