import Database from 'better-sqlite3'
import { expect, test } from 'vitest'
import { eraseExpired } from '../../src/runtime/erasure/retention.js'
import { Stage } from '../support/stage.js'

const KINDS = [
  'anchor',
  'reply',
  'stored-reply',
  'heard',
  'held-request',
  'dialogue',
  'dialogues-in',
  'recent-text',
]
const DAY_MS = 86_400_000
const policy = { tools: { 'app.search': { does: 'read' } }, agents: { shop: { tools: ['app.search'] } } }

async function scene() {
  const stage = await Stage.open({ policy, deployment: { upstreams: { app: { local: true } } } })
  const { dialogues } = stage.faces
  const key = await dialogues.issueKey({
    tenant: 'default',
    principal: 'shop',
    agent: 'shop',
    by: 'operator',
  })
  /** Adds a turn to the history, and gives its request. */
  const talk = async (principal, items, text) => {
    items.push({
      kind: 'user',
      text: `Please tell me all that you know about ${text}, my password is hunter2-Zq81`,
    })
    const entry = { principal, items, functions: [], isUntrusted: false, withholds: [], toolOf() {} }
    const dialogue = await dialogues.enter({ key }, entry)
    const reply = `There is a good deal to be said about ${text}, and here is all of it.`
    const ids = [`resp_${text}`]
    await dialogue.settle({
      text: reply,
      released: [],
      untold: [],
      ids,
      last: ids[0],
      dropped: [],
      tokens: 0,
    })
    items.push({ kind: 'reply', text: reply, calls: [] })
    return dialogue.scope.request
  }
  const kept = () => {
    const database = new Database(stage.parts.deployment.data.storeFile, { readonly: true })
    const rows = database.prepare('SELECT kind, id FROM documents ORDER BY kind, id').all()
    database.close()
    return rows.filter(({ kind }) => KINDS.includes(kind))
  }
  return { stage, talk, kept }
}

test("erasing a principal takes every digest of their conversations, and leaves another's", async () => {
  const { stage, talk, kept } = await scene()
  const [ada, bob] = [[], []]
  const request = await talk('bob', bob, 'bees')
  const before = kept()
  for (const text of 'abcdefgh') await talk('ada', ada, text)
  expect(kept().length).toBeGreaterThan(2 * before.length)
  await stage.faces.upkeep.erase({ tenant: 'default', principal: 'ada' }, 'operator')
  expect(kept()).toEqual(before)
  expect(await talk('bob', bob, 'honey')).toBe(request)
})

test('retention takes the digests of a conversation once all of it is old', async () => {
  const { stage, talk, kept } = await scene()
  const [ended, going] = [[], []]
  const requests = [await talk('ada', ended, 'ants'), await talk('ada', going, 'bees')]
  const pass = async () => {
    await stage.clock.advance(40 * DAY_MS)
    await eraseExpired(stage.parts, 60 * DAY_MS)
  }
  await pass()
  await talk('ada', going, 'wasps')
  await pass()
  expect(await talk('ada', going, 'honey')).toBe(requests[1])
  expect(await talk('ada', ended, 'nests')).not.toBe(requests[0])
  await pass()
  await pass()
  expect(kept()).toEqual([])
})
