import { EventEmitter } from 'node:events'
import { expect, onTestFinished, test } from 'vitest'
import { SqliteStore } from '../../store/sqlite/sqlite-store.js'
import { Recurrence } from './recurrence.js'

test('the store keeps just the texts that count, and a restart knows the same', async () => {
  const store = new SqliteStore(':memory:', () => {})
  onTestFinished(() => store.close())
  const started = () =>
    new Recurrence({
      store,
      digestSecret: 'key',
      ledger: Object.assign(new EventEmitter(), { now: () => 0 }),
    })
  const textOf = (name, words) => Array.from({ length: words }, (_, at) => `${name}w${at}`).join(' ')
  const running = started()
  const add = (name, words) =>
    store.transact(() => running.addForeign('pat', textOf(name, words), { conversation: name }))
  const known = (recurrence, names) =>
    names.flatMap((name) =>
      recurrence.divide('pat', 'user', textOf(name, 9)).sources.map((each) => each.conversation),
    )
  const stored = () => store.documents('recent-text').list('pat').length

  for (let count = 0; count < 1030; count++) await add(`short${count}`, 9)
  expect([stored(), known(started(), ['short5', 'short6', 'short1029'])]).toEqual([
    1024,
    ['short6', 'short1029'],
  ])
  for (let count = 0; count < 6; count++) await add(`long${count}`, 90_000)
  expect(stored()).toBe(4)
  for (const each of [running, started()])
    expect(known(each, ['short1029', 'long1', 'long2', 'long5'])).toEqual(['long2', 'long5'])
})
