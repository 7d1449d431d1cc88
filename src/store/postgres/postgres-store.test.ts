import { setTimeout as sleep } from 'node:timers/promises'
import { expect, onTestFinished, test } from 'vitest'
import { postgresForFile } from '../../../test/support/postgres.js'
import { SEGMENT_RECEIPTS } from '../search/indexer.js'
import { search } from '../search/search.js'
import { storeContract } from '../testing/contract.js'
import { MAX_UNSENT_BYTES } from './mailbox.js'
import { PostgresReader } from './postgres-reader.js'
import { PostgresStore } from './postgres-store.js'

const PATIENT = { timeout: 20_000 }
const postgres = postgresForFile()

storeContract('PostgreSQL', async () => {
  const url = await postgres.newDatabase()
  return { open: (seal) => PostgresStore.open(url, seal), read: () => PostgresReader.open(url) }
})

async function open(url) {
  const store = await PostgresStore.open(url, () => ({ key: 'test', signature: '' }))
  onTestFinished(() => store.close())
  return store
}

const claimOf = (principal, more?) => () => ({ tenant: 'acme', principal, ...more })

test('two stores lose no update under one claim', async () => {
  const url = await postgres.newDatabase()
  const stores = await Promise.all([open(url), open(url)])
  const add = async (store) => {
    const counts = store.documents('count')
    for (let turn = 0; turn < 20; turn++)
      await store.transact(() => counts.put('n', (counts.get('n') ?? 0) + 1), claimOf('ana'))
  }
  await Promise.all([...stores, ...stores].map(add))
  expect(stores[0].documents('count').get('n')).toBe(80)
})

test('two nodes that index at once agree, and miss no receipt that was committed late', async () => {
  const url = await postgres.newDatabase()
  const stores = await Promise.all([open(url), open(url)])
  const add = (store, principal, count) =>
    store.transact(() => {
      for (let n = 0; n < count; n++)
        store.addReceipt({ kind: 'renewal', principal, seq: store.nextSeq(), time: 1 })
    }, claimOf(principal))
  // A lock on its row keeps the first receipt's commit waiting, while later numbers are committed.
  const other = await postgres.connect(url)
  await add(stores[0], 'late', 1)
  await other.query("BEGIN; SELECT FROM interlock.marks WHERE key LIKE '%late' FOR UPDATE")
  const late = add(stores[0], 'late', 1)
  const blocked = async () => (await other.query('SELECT FROM pg_locks WHERE NOT granted')).rowCount
  await expect.poll(blocked, PATIENT).toBe(1)
  await add(stores[1], 'early', SEGMENT_RECEIPTS + 100)
  const indexing = Promise.all(stores.map(({ indexer }) => indexer.catchUp()))
  await Promise.race([indexing, sleep(500)])
  await other.query('COMMIT')
  await Promise.all([late, indexing])

  expect((await other.query('SELECT FROM interlock.search_segments')).rowCount).toBe(1)
  const found = []
  for await (const step of search(stores[1].searchIndex, { principal: 'late' })) found.push(...step.found)
  expect(found).toHaveLength(2)
})

test.each([
  ['its principal', 'principal acme\\nana', '', {}],
  ['a write above what it reads', 'within acme\\n=file/a write', '_shared', { reads: ['file/a/b'] }],
  ['a read above what it writes', 'within acme\\n>file/a read', '_shared', { writes: ['file/a/b'] }],
  ['a call in the tenant that it consults', 'tenant acme', '_shared', { wholeTenant: true }],
])('a transaction waits for %s, and stalls no other in its batch', async (_, key, mode, more) => {
  const url = await postgres.newDatabase()
  const store = await open(url)
  const other = await postgres.connect(url)
  await other.query(`SELECT pg_advisory_lock${mode}(hashtextextended($1, 0))`, [key])
  const ran = []
  const blocked = store.transact(() => ran.push('ana'), claimOf('ana', more))
  await store.transact(() => ran.push('ben'), claimOf('ben', { reads: ['file/c'], writes: ['file/d'] }))
  expect(ran).toEqual(['ben'])
  await other.end()
  await blocked
  expect(ran).toEqual(['ben', 'ana'])
})

test('text that PostgreSQL cannot hold or index is kept apart, and found again', async () => {
  const store = await open(await postgres.newDatabase())
  const long = Array.from({ length: 3000 }, (_, index) => index).join('')
  const names = ['a\0b', 'a\ud800', 'a\ud801', `${long}/x`, `${long}/y`, '{"\\,}', 'NULL']
  const notes = store.documents('note')
  await store.transact(() => {
    for (const [index, name] of names.entries()) {
      notes.put(name, name, name)
      const who = { tenant: 'acme', principal: name, request: name, context: name }
      store.addEvent({ kind: 'call', ...who, seq: index + 1, time: 1, does: [], marks: [], writes: [name] })
    }
  })
  for (const name of names) {
    expect([notes.get(name), ...notes.list(name)]).toEqual([name, name])
    expect(store.writers('acme', name, 0, 99)).toMatchObject([{ context: name }])
  }
  expect(store.writers('acme', long, 0, 99)).toHaveLength(2)
})

test('letters arrive once and in order, with or without a notification', async () => {
  const url = await postgres.newDatabase()
  const [sender, recipient] = await Promise.all([open(url), open(url)])
  const received = []
  recipient.onLetter((letter) => received.push(letter.toString()))
  const sent = Array.from({ length: 50 }, (_, index) => String(index))
  await Promise.all(sent.map((text) => sender.post(recipient.node, Buffer.from(text))))
  await expect.poll(() => received, PATIENT).toEqual(sent)
  const unannounced = "INSERT INTO interlock.letters (node, body) VALUES ($1, 'last')"
  await (await postgres.connect(url)).query(unannounced, [recipient.node])
  await expect.poll(() => received, PATIENT).toEqual([...sent, 'last'])
})

test('large letters are refused while too much waits to be sent, and small ones still go', async () => {
  const store = await open(await postgres.newDatabase())
  const post = (bytes) =>
    store.post('nobody', Buffer.alloc(bytes)).then(
      () => 'sent',
      ({ code }) => code,
    )
  const half = MAX_UNSENT_BYTES / 2
  expect(await Promise.all([half, half, half, 100].map(post))).toEqual([
    'sent',
    'sent',
    'unavailable',
    'sent',
  ])
  expect(await post(half)).toBe('sent')
})

test('a store of a newer format is refused', async () => {
  const url = await postgres.newDatabase()
  await open(url)
  await (await postgres.connect(url)).query('UPDATE interlock.format SET version = version + 1')
  await expect(open(url)).rejects.toThrow('Upgrade Interlock')
  await expect(PostgresReader.open(url)).rejects.toThrow('Upgrade Interlock')
})
