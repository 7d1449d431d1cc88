import { randomBytes } from 'node:crypto'
import { copyFileSync, readFileSync, statSync } from 'node:fs'
import Sqlite from 'better-sqlite3'
import { expect, onTestFinished, test } from 'vitest'
import { SqliteStore } from '../../src/store/sqlite/sqlite-store.js'
import { Exported } from '../receipts/logs.js'
import { Project } from '../support/project.js'
import { Stage } from '../support/stage.js'
import { erase, filesUnder, POLICY, packedIn } from './support.js'

const noise = (bytes) => randomBytes(bytes / 2).toString('hex')
const storeOf = (stage) => stage.parts.deployment.data.storeFile
const filesOf = (stage) => filesUnder(stage.parts.deployment.data.path)
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0)

test.each([
  ['result', 20_000, 1],
  ['result that is stored in pieces', 1_100_000, 9],
])(
  'an equal %s is kept once for each principal, compressed, and goes with them',
  async (_, bytes, bodies) => {
    const page = `é😀${noise(bytes)}`
    const stage = await Stage.open({ policy: POLICY, tools: { 'web.read': () => page } })
    const before = packedIn(storeOf(stage)).length
    const packed = () => packedIn(storeOf(stage)).slice(before)
    const read = async (principal) => {
      const agent = await stage.agent('clerk', { principal })
      for (const page of ['a', 'b', 'c']) await agent.call('web.read', { page })
    }
    await read('ana')
    expect(packed()).toHaveLength(bodies)
    expect(sum(packed().map(({ length }) => length))).toBeLessThan(bytes * 0.6)
    await read('ben')
    expect(packed()).toHaveLength(2 * bodies)

    await erase(stage, 'ana')
    expect(packed()).toHaveLength(bodies)
    expect((await Exported.of(stage)).replay()).toMatchObject({ replayed: 3, notReplayable: 3 })

    const samples = packed().map((each) => each.subarray(100, 132))
    const isOnDisk = (sample) => filesOf(stage).some((file) => readFileSync(file).includes(sample))
    expect(samples.some(isOnDisk)).toBe(true)
    await erase(stage, 'ben')
    expect(samples.some(isOnDisk)).toBe(false)
  },
)

test('evidence outlasts the erasure of an earlier receipt that had the same', async () => {
  const page = noise(20_000)
  const stage = await Stage.open({ policy: POLICY, tools: { 'web.read': () => page } })
  const agent = await stage.agent('clerk')
  const [first, second] = [
    await agent.call('web.read', { page: 'a' }),
    await agent.call('web.read', { page: 'b' }),
  ]
  await stage.transact(({ store }) => store.eraseEvidence(first.receipt + 1))
  expect(stage.parts.store.evidence(first.receipt + 1)).toBeUndefined()
  expect(stage.parts.store.evidence(second.receipt + 1)).toContain(page)
})

test('erasure gives the space back', async () => {
  const stage = await Stage.open({ policy: POLICY, tools: { 'web.read': () => noise(200_000) } })
  const size = () => sum(filesOf(stage).map((file) => statSync(file).size))
  const agent = await stage.agent('clerk', { principal: 'ana' })
  for (let page = 0; page < 40; page++) await agent.call('web.read', { page: String(page) })
  expect(size()).toBeGreaterThan(4_000_000)
  await erase(stage, 'ana')
  expect(size()).toBeLessThan(500_000)
})

test('a store of format 1 gives back what was free in it, and what is erased later', async () => {
  const project = new Project({})
  onTestFinished(() => project.close())
  const file = project.path('interlock.db')
  copyFileSync(new URL('../fixtures/stores/format-1/interlock.db', import.meta.url), file)
  const fill =
    "INSERT INTO evidence VALUES (100, '', hex(randomblob(1e6)), NULL), (101, '', hex(randomblob(1e6)), NULL)"
  new Sqlite(file).exec(`${fill}; DELETE FROM evidence WHERE seq = 100`).close()
  expect(statSync(file).size).toBeGreaterThan(4_000_000)

  const store = new SqliteStore(file, () => ({ key: 'test', signature: '' }))
  expect(store.evidence(101)).toHaveLength(2_000_000)
  expect(statSync(file).size).toBeLessThan(2_300_000)
  await store.transact(() => store.eraseEvidence(101))
  await store.purge()
  expect(statSync(file).size).toBeLessThan(300_000)
  await store.close()
})
