import { randomBytes } from 'node:crypto'
import { expect, test, vi } from 'vitest'
import { Exported } from '../receipts/logs.js'
import { Stage } from '../support/stage.js'
import { erase, foundIn, POLICY } from './support.js'

/** Characters of one to four bytes, so that pieces would end inside some. */
const LONG = Array.from({ length: 80_000 }, (_, line) => `long-line é€😀${line}`).join(' ')
/** Too few for half of it, even compressed. */
const ROOM_PAGES = 12
const tools = { 'web.read': ({ page }) => (page === 'long' ? LONG : 'short') }

/** `meanwhile` runs inside the commit of each piece, and is told how many came before. */
async function open(meanwhile = () => {}) {
  const stage = await Stage.open({ policy: POLICY, tools })
  const { pieces } = stage.parts.store
  const { add } = pieces
  const written = []
  pieces.add = (...args) => {
    add(...args)
    meanwhile(written.push(args) - 1)
  }
  const ana = await stage.agent('clerk', { principal: 'ana' })
  const left = () => stage.parts.store.connection.get('SELECT count(*) AS count FROM pieces').count
  const keptFor = (call) => stage.parts.store.evidence(stage.parts.store.event(call).outcome.seq)
  return { stage, ana, written, left, keptFor, readLong: () => ana.call('web.read', { page: 'long' }) }
}

test('a large result lets another call through, is kept whole, and can be erased', async () => {
  let other
  const { stage, ana, written, keptFor, readLong } = await open((before) => {
    if (before === 0) setImmediate(() => (other = ana.call('web.read', { page: 'short' })))
  })
  const { receipt, outcome } = await readLong()
  const outcomeOf = (call) => stage.parts.store.event(call).outcome.seq
  expect(written.length).toBeGreaterThan(4)
  expect(outcomeOf((await other).receipt)).toBeLessThan(outcomeOf(receipt))

  await stage.restart()
  expect(keptFor(receipt) === outcome.text).toBe(true)
  const exported = await Exported.of(stage)
  expect(exported.verify()).toMatchObject({ assurance: 'checkpointed', erased: 0 })
  expect(exported.replay()).toMatchObject({ replayed: 2 })
  const data = [stage.parts.deployment.data.path]
  expect(foundIn(data, ['long-line'])).toEqual(['long-line'])
  await erase(stage, 'ana')
  expect(foundIn(data, ['long-line'])).toEqual([])
})

test('when a piece is lost, the result is recorded in one go', async () => {
  const { left, keptFor, readLong } = await open((before) => {
    if (before === 2) throw new Error('The disk is full.')
  })
  const { receipt, outcome } = await readLong()
  expect(keptFor(receipt) === outcome.text).toBe(true)
  expect(left()).toBe(0)
})

test('a secret is not kept in pieces, whether it was known before or became known meanwhile', async () => {
  const { stage, ana, written, left, keptFor, readLong } = await open(() =>
    stage.parts.secrets.learn(ana.scope.request, ['é€😀79999']),
  )
  expect(keptFor((await readLong()).receipt).includes('😀79999')).toBe(false)
  expect(left()).toBe(0)
  written.length = 0
  expect(keptFor((await readLong()).receipt).includes('😀79999')).toBe(false)
  expect(written).toEqual([])
})

test('pieces that a crash left behind are dropped at the next start', async () => {
  const stage = await Stage.open({ policy: POLICY, tools: { 'web.read': () => new Promise(() => {}) } })
  const ana = await stage.agent('clerk')
  void ana.call('web.read', { page: 'long' })
  await expect.poll(() => stage.callsTo('web.read').length).toBe(1)
  const [running] = stage.parts.runningCalls.all
  await stage.transact(({ store }) => store.pieces.add(running.call.id, 0, Buffer.from('long-line')))
  stage.parts.runningCalls.remove(running)
  await stage.restart()
  expect(stage.parts.store.event(running.call.id).outcome.status).toBe('unknown')
  expect(stage.parts.store.connection.all('SELECT * FROM pieces')).toEqual([])
})

test('no piece is written once the result is known to hold a secret', async () => {
  const { stage, ana, readLong } = await open(() =>
    stage.parts.secrets.learn(ana.scope.request, ['é€😀79999']),
  )
  await readLong()
  expect(foundIn([stage.parts.deployment.data.path], ['é€😀79998', 'é€😀79999'])).toEqual(['é€😀79998'])
})

test('a result that the disk has no room for leaves the room to other calls', async () => {
  const { stage, ana, left, keptFor, readLong } = await open()
  const { database } = stage.parts.store.connection
  database.pragma(`max_page_count = ${database.pragma('page_count', { simple: true }) + ROOM_PAGES}`)
  const { receipt, outcome } = await readLong()
  expect(outcome.status).toBe('unknown')
  expect(left()).toBe(0)
  expect(await ana.verdict('web.read', { page: 'short '.repeat(10_000) })).toBe('permit')

  database.pragma('max_page_count = 1000000')
  await stage.clock.advance(1000)
  expect(keptFor(receipt).includes(LONG)).toBe(true)
})

test.each([
  ['long', LONG],
  ['middling', randomBytes(450_000).toString('hex')],
])('no other call fails with the next try to record a %s result', async (_, text) => {
  const stage = await Stage.open({
    policy: POLICY,
    tools: { 'web.read': () => text, 'crm.list': () => 'short' },
  })
  const [ana, ben] = [await stage.agent('clerk'), await stage.agent('clerk', { principal: 'ben' })]
  const { database } = stage.parts.store.connection
  database.pragma(`max_page_count = ${database.pragma('page_count', { simple: true }) + ROOM_PAGES}`)
  expect((await ana.call('web.read')).outcome.status).toBe('unknown')

  const beside = ben.call('crm.list')
  // Its permit is then in the open batch.
  while (stage.parts.runningCalls.all.length < 2) await null
  await stage.clock.advance(1000)
  expect((await beside).outcome?.status).toBe('answered')
  expect(stage.callsTo('crm.list')).toHaveLength(1)
})

test('no other call fails with a piece, or a large outcome, that there is no room for', async () => {
  const { stage, readLong } = await open()
  const { database } = stage.parts.store.connection
  database.pragma(`max_page_count = ${database.pragma('page_count', { simple: true }) + ROOM_PAGES}`)
  const { store } = stage.parts
  const transact = store.transact.bind(store)
  const neighbours = []
  vi.spyOn(store, 'transact').mockImplementation((...asked) => {
    neighbours.push(transact(() => {}).catch(String))
    return transact(...asked)
  })
  expect((await readLong()).outcome.status).toBe('unknown')
  expect((await Promise.all(neighbours)).filter(Boolean)).toEqual([])
})

test('when the outcome is lost after its pieces, they are dropped and it is recorded later', async () => {
  const { stage, left, keptFor, readLong } = await open()
  vi.spyOn(stage.parts.attempts, 'noteOutcome').mockImplementationOnce(() => {
    throw new Error('The disk is full.')
  })
  const { receipt, outcome } = await readLong()
  expect(outcome.status).toBe('unknown')
  await stage.clock.advance(1000)
  expect(keptFor(receipt).includes(LONG)).toBe(true)
  expect(left()).toBe(0)
  expect((await Exported.of(stage)).verify()).toMatchObject({ erased: 0 })
})

test.each([
  ['a known secret with spaces', 'correct horse battery staple'],
  ['a token', `eyJhbGciOiJFZERTQSJ9.eyJ${'x'.repeat(20_000)}.${'s'.repeat(86)}`],
])('%s is found where the search of a large result pauses', async (_, secret) => {
  const text = `${'a '.repeat(64 * 1024 - 4)}${secret}${' b'.repeat(600_000)}`
  const stage = await Stage.open({ policy: POLICY, tools: { 'web.read': () => text } })
  const ana = await stage.agent('clerk')
  await stage.transact(({ secrets }) => secrets.learn(ana.scope.request, ['correct horse battery staple']))
  const { receipt } = await ana.call('web.read', { page: 'long' })
  const kept = stage.parts.store.evidence(stage.parts.store.event(receipt).outcome.seq)
  expect([kept.includes(secret), kept.includes('secret:')]).toEqual([false, true])
})
