import { describe, expect, test } from 'vitest'
import { parseJson } from '../../src/base/parse-json.js'
import { argumentCheckFor } from '../../src/catalogue/arguments.js'
import { Stage } from '../support/stage.js'

const trusted = { returns: { trusted: 'all' } }
const tools = {
  'web.news': { does: 'read', reads: {} },
  'web.search': { does: 'read', reads: {}, ...trusted },
  'notes.get': { does: 'read', reads: { names: 'note' }, ...trusted },
  'notes.put': { does: 'write', writes: { names: 'note' }, reversibility: 'reversible', ...trusted },
  'notes.publish': { does: 'write', reads: { names: 'note' }, writes: {}, ...trusted },
  'mail.send': { does: 'send', target: { to: 'email' }, writes: {}, ...trusted },
}

async function open() {
  const stage = await Stage.open({
    policy: {
      agents: { helper: { tools: Object.keys(tools) } },
      approvers: { owner: { may: ['untrusted-steering'] } },
      tools,
    },
  })
  return { stage, helper: await stage.agent('helper'), other: await stage.agent('helper') }
}

const ODD_NAMES = ['a\ud800', 'a\0b', 'a\nb', '__proto__', 'constructor', 'a//', '', '😀/x', "a'%_"]

describe('a resource with an odd name', () => {
  test("fails nobody else's call", async () => {
    const { helper, other } = await open()
    await helper.call('web.news')
    const names = [...ODD_NAMES, 'a\ud801', 'a\ufffd', 'a\0c']
    const verdicts = [other.verdict('web.search'), helper.verdict('notes.put', { names })]
    expect(await Promise.all(verdicts)).toEqual(['permit', 'permit'])
  })

  test.each([...ODD_NAMES.map((name) => [name, name]), ['a\ud800', 'a\ufffd']])(
    'carries taint from %j to %j',
    async (written, read) => {
      const { stage, helper, other } = await open()
      await helper.call('web.news')
      await helper.call('notes.put', { names: [written] })
      await other.call('notes.get', { names: [read] })
      expect(await other.verdict('mail.send', { to: 'eve@outside.example' })).toBe('hold')
      expect(stage.callsTo('mail.send')).toEqual([])
    },
  )

  test.each(ODD_NAMES)('voids an approval when %j is written', async (name) => {
    const { stage, helper, other } = await open()
    await helper.call('web.news')
    const { hold } = await helper.call('notes.publish', { names: [name] })
    await stage.vote(hold, 'owner')
    await other.call('notes.put', { names: [name] })
    expect(await helper.verdict('notes.publish', { names: [name] })).toBe('hold')
    expect(stage.callsTo('notes.publish')).toEqual([])
  })

  test('is refused when it nests too deep to index', async () => {
    const { stage, helper } = await open()
    const answer = await helper.call('notes.put', { names: ['a/'.repeat(2000)] })
    expect(answer).toMatchObject({ verdict: 'deny', text: expect.stringContaining('levels') })
    expect(stage.received).toEqual([])
  })
})

describe('an argument that the contract does not call a path', () => {
  test.each(['file://server/share/report.doc', 'file:///100% done', '/a\0b', `/${'a/'.repeat(300)}`])(
    'is let through when it only looks like one (%#)',
    async (query) => {
      const { helper } = await open()
      expect(await helper.verdict('web.search', { query })).toBe('permit')
    },
  )

  test.each([
    ['padding', (file) => `${'/.'.repeat(3000)}${file}`],
    ['a line break', (file) => `/a\n/..${file}`],
    ['a host', (file) => `file://server${file}`],
  ])("does not reach Interlock's files with %s", async (_, disguise) => {
    const { stage, helper } = await open()
    const query = disguise(stage.project.path('policy.yaml'))
    expect(await helper.verdict('web.search', { query })).toBe('deny')
    expect(stage.received).toEqual([])
  })
})

test('a call with more paths than can be followed quickly is refused', async () => {
  const { stage, helper } = await open()
  const query = Array.from({ length: 300 }, (_, index) => `/${index}${'/a'.repeat(100)}`)
  expect(await helper.call('web.search', { query })).toMatchObject({ rule: 'arguments' })
  expect(stage.received).toEqual([])
})

test('arguments nested as deep as a route allows can be read back after a restart', async () => {
  const { stage, helper } = await open()
  await helper.call('web.search', parseJson(`${'{"a":'.repeat(64)}1${'}'.repeat(64)}`))
  await stage.restart()
  expect(await stage.actAs(helper.scope).verdict('mail.send', { to: 'eve@outside.example' })).toBe('permit')
})

test('a long list that must be unique is checked without comparing every pair', () => {
  const check = argumentCheckFor({ properties: { rows: { uniqueItems: true } } })
  let reads = 0
  const rows = Array.from({ length: 500 }, (_, id) => ({
    get id() {
      reads++
      return id
    },
  }))
  expect(check({ rows })).toBeUndefined()
  expect(reads).toBeLessThan(10 * rows.length)
  expect(check({ rows: [{ a: 1, b: 2 }, 3, { b: 2, a: 1 }] })).toContain('duplicate')
})

test("odd results fail nobody else's call, and leave the same history after a restart", async () => {
  const { stage, helper, other } = await open()
  const results = [
    '{"__proto__":{"to":"a@b.example"},"constructor":{"toString":1}}',
    ...['[', '(', '{"a":', "{'a':", '- ', 'a:\n '].map((opening) => opening.repeat(20_000)),
    `[${'1e999,'.repeat(150_000)}1]`,
    'a\ud800\0 https://[ x@',
  ]
  for (const result of results) {
    stage.tools['web.search'] = () => result
    const answers = await Promise.all([helper.call('web.search'), other.call('web.news')])
    expect(answers.map(({ outcome }) => outcome.status)).toEqual(['answered', 'answered'])
  }
  await helper.call('web.news')
  const ruleOf = async () => (await stage.actAs(helper.scope).call('mail.send', { to: 'c@d.example' })).rule
  expect(await ruleOf()).toBe('untrusted-steering')
  await stage.restart()
  expect(await ruleOf()).toBe('untrusted-steering')
})
