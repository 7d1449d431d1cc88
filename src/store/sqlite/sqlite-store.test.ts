import fs, { copyFileSync, mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { expect, onTestFinished, test, vi } from 'vitest'
import { sha256 } from '../../receipts/chain.js'
import { storeContract } from '../testing/contract.js'
import { Connection } from './connection.js'
import { clearLeftovers } from './leftovers.js'
import { FORMAT_VERSION } from './schema.js'
import { SqliteReader } from './sqlite-reader.js'
import { SqliteStore } from './sqlite-store.js'

const seal = () => ({ key: 'test', signature: '' })

function newFile() {
  const folder = mkdtempSync(join(tmpdir(), 'interlock-store-'))
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }))
  return join(folder, 'interlock.db')
}

const addStop = (store) =>
  store.transact(() =>
    store.addReceipt({
      kind: 'stop',
      stop: { kind: 'tool', name: 'a.b' },
      by: 'test',
      seq: store.nextSeq(),
      time: store.lastTime(),
    }),
  )

storeContract('SQLite', () => {
  const file = newFile()
  return { open: (seal) => new SqliteStore(file, seal), read: () => new SqliteReader(file) }
})

test('a store of format 1 opens, and its chain goes on', async () => {
  const file = newFile()
  copyFileSync(new URL('../../../test/fixtures/stores/format-1/interlock.db', import.meta.url), file)
  const store = new SqliteStore(file, seal)
  expect(store.documents('stop').list('all')).toMatchObject([{ kind: 'agent', name: 'ops' }])
  expect(store.evidence(1)).toBe('{"reason":"A drill."}')
  await addStop(store)
  const [added, last] = store.receipts({ newestFirst: true, limit: 2 })
  expect(JSON.parse(added.text)).toMatchObject({ index: 3, prev: sha256(last.text) })
  await store.close()
})

test('a store of a newer format is refused, and left as it is', () => {
  const file = newFile()
  new Sqlite(file).exec(`PRAGMA user_version = ${FORMAT_VERSION + 1}`).close()
  const before = readFileSync(file)
  expect(() => new SqliteStore(file, seal)).toThrow('Upgrade Interlock')
  expect(() => new SqliteReader(file)).toThrow('Upgrade Interlock')
  expect(readFileSync(file)).toEqual(before)
})

test("another program's lock makes it unavailable until it is gone", async () => {
  const file = newFile()
  const store = new SqliteStore(file, seal)
  const other = new Sqlite(file).exec('BEGIN IMMEDIATE')
  await expect(addStop(store)).rejects.toMatchObject({ code: 'unavailable' })
  other.close()
  await addStop(store)
  expect(store.receipts({ limit: 10 })).toHaveLength(1)
  await store.close()
})

/** Keeps each sync waiting until the test ends it. */
function heldSyncs() {
  const held = []
  const spy = vi.spyOn(fs, 'fdatasync').mockImplementation((file, end) => held.push({ file, end }))
  onTestFinished(() => spy.mockRestore())
  return async (number) => {
    await vi.waitUntil(() => held[number], { timeout: 30_000, interval: 1 })
    return held[number]
  }
}

test('nothing settles or shows before a sync of the log that began after its commit', async () => {
  const file = newFile()
  const store = new SqliteStore(file, seal)
  const sync = heldSyncs()
  const settled = []
  const first = addStop(store).then(() => settled.push('first'))
  expect(fs.fstatSync((await sync(0)).file).ino).toBe(fs.statSync(`${file}-wal`).ino)
  const second = addStop(store).then(() => settled.push('second'))
  const reading = store.transact(() => store.nextSeq(), undefined, 'alone').then(() => settled.push('read'))
  await new Promise(setImmediate)
  expect([settled, store.receipts({ limit: 10 })]).toEqual([[], []])

  ;(await sync(0)).end(null)
  await first
  expect([settled, store.receipts({ limit: 10 }).length]).toEqual([['first'], 1])
  ;(await sync(1)).end(null)
  await Promise.all([second, reading])
  expect([settled, store.receipts({ limit: 10 }).length]).toEqual([['first', 'second', 'read'], 2])
  await store.close()
})

test('a transaction that begins while the store closes is committed', async () => {
  const file = newFile()
  const store = new SqliteStore(file, seal)
  const sync = heldSyncs()
  const second = addStop(store).then(() => addStop(store))
  const closed = store.close()
  ;(await sync(0)).end(null)
  await new Promise(setImmediate)
  await new Promise(setImmediate)
  const { end } = await sync(1)
  vi.restoreAllMocks()
  end(null)
  await closed
  const reader = new SqliteReader(file)
  expect(await reader.receipts({ limit: 10 })).toHaveLength(2)
  await Promise.all([second, reader.close()])
})

test('a failed sync fails its commit and every later one, until the store is opened again', async () => {
  const file = newFile()
  const store = new SqliteStore(file, seal)
  const sync = heldSyncs()
  const first = addStop(store)
  const { end } = await sync(0)
  const second = addStop(store)
  end(new Error('EIO: i/o error'))
  const refusal = { code: 'unavailable', message: expect.stringMatching(/EIO.*restart Interlock/) }
  await Promise.all(
    [first, second, addStop(store)].map((each) => expect(each).rejects.toMatchObject(refusal)),
  )
  await store.close()
  vi.restoreAllMocks()
  const reopened = new SqliteStore(file, seal)
  await addStop(reopened)
  await reopened.close()
})

test('a reader syncs the log before it gives the position that a checkpoint would sign', async () => {
  const file = newFile()
  const store = new SqliteStore(file, seal)
  await addStop(store)
  const synced = []
  const spy = vi.spyOn(fs, 'fdatasyncSync').mockImplementation((log) => synced.push(fs.fstatSync(log).ino))
  onTestFinished(() => spy.mockRestore())
  const reader = new SqliteReader(file)
  await reader.positions()
  expect(synced).toEqual([fs.statSync(`${file}-wal`).ino])
  await Promise.all([reader.close(), store.close()])
})

test("SQLite's own syncs go through to the drive, on macOS too", () => {
  const { database } = new Connection(newFile())
  onTestFinished(() => void database.close())
  expect(['synchronous', 'fullfsync'].map((name) => database.pragma(name, { simple: true }))).toEqual([1, 1])
})

test('no copy of erased evidence is left where rows were moved between pages', async () => {
  const file = newFile()
  const store = new SqliteStore(file, seal)
  const seqs = Array.from({ length: 3000 }, (_, index) => index + 1)
  const isKept = (seq) => seq % 7 === 0
  const textOf = (seq) => (isKept(seq) ? 'kept ' : 'erased-word ').repeat(1 + ((seq * 37) % 90))
  await store.transact(() => {
    for (const seq of seqs)
      store.addReceipt({ kind: 'policy', seq, time: 0 }, { salt: '', text: textOf(seq) })
  })
  await store.transact(() => seqs.map((seq) => isKept(seq) || store.eraseEvidence(seq)))
  await store.purge()
  expect(readFileSync(file).includes('erased-word')).toBe(false)
  expect(store.connection.database.pragma('integrity_check', { simple: true })).toBe('ok')
  expect(seqs.filter(isKept).every((seq) => store.evidence(seq) === textOf(seq))).toBe(true)
  await store.close()
})

test('no page is cleared in a file so large that an overflow page could pass for a leaf', () => {
  const file = fs.openSync(newFile(), 'w+')
  onTestFinished(() => fs.closeSync(file))
  // With pages this small, the file need not be large.
  const pageBytes = 1
  fs.ftruncateSync(file, 0x0a000000 * pageBytes)
  expect(() => clearLeftovers(file, pageBytes, 0, 1)).toThrow('too large to clear')
})
