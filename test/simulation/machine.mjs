// The real monitor on the real store, with a disk that fails, power that goes and a clock that jumps.

import fs from 'node:fs'
import { recoverRunningCalls } from '../../dist/monitor/call/recovery.js'
import { doorTo } from '../../dist/monitor/door.js'
import { Ledger } from '../../dist/monitor/ledger.js'
import { Monitor } from '../../dist/monitor/monitor.js'
import { assemble } from '../../dist/monitor/parts.js'
import { seal } from '../../dist/receipts/chain.js'
import { keepDeadlines } from '../../dist/runtime/hold-deadlines.js'
import { SqliteStore } from '../../dist/store/sqlite/sqlite-store.js'

const never = () => new Promise(() => {})
export const turn = () => new Promise(setImmediate)

/** Stands for the store's log, whose syncs take some turns of the event loop in place of the disk's own time. */
const LOG = { path: ':memory:-wal', descriptor: -1, syncTurns: 3 }
let syncing
const { openSync, closeSync, fdatasync } = fs
Object.assign(fs, {
  openSync: (path, ...rest) => (path === LOG.path ? LOG.descriptor : openSync(path, ...rest)),
  closeSync: (file) => (file === LOG.descriptor ? undefined : closeSync(file)),
  fdatasync(file, done) {
    if (file !== LOG.descriptor) return fdatasync(file, done)
    syncing = (async () => {
      for (let turns = 0; turns < LOG.syncTurns; turns++) await turn()
      syncing = undefined
      done(null)
    })()
  },
})

/** As on a real machine, timers follow the time that has passed, whatever the clock is set to. */
class Clock {
  #passedMs = 0
  #offsetMs = Date.parse('2030-01-07T09:00:00Z')
  timers = new Set()

  now = () => this.#offsetMs + this.#passedMs

  after(ms, work) {
    const timer = { atMs: this.#passedMs + ms, work }
    this.timers.add(timer)
    return () => this.timers.delete(timer)
  }

  pass(ms) {
    this.#passedMs += ms
    const due = [...this.timers].filter(({ atMs }) => atMs <= this.#passedMs)
    for (const timer of due.sort((a, b) => a.atMs - b.atMs)) if (this.timers.delete(timer)) timer.work()
  }

  jump(ms) {
    this.#offsetMs += ms
  }
}

export class Machine {
  clock = new Clock()
  /** How many of the next commits fail. */
  failingCommits = 0
  /** Whether the next commit is the last thing that this process does. */
  diesAtCommit = false
  #process

  /** `sabotage` breaks the monitor on purpose. With `hasSlowDisk`, calls go on between a commit and its sync. */
  constructor(rig, sabotage, hasSlowDisk) {
    this.rig = rig
    this.sabotage = sabotage
    this.policy = rig.policies[0]
    const sealOrFail = (head) => {
      if (this.failingCommits > 0) {
        this.failingCommits--
        throw new Error('The disk is full.')
      }
      if (this.diesAtCommit) this.#process.isAlive = false
      return seal(head, rig.foundation.keys.decider.current)
    }
    this.store = new SqliteStore(':memory:', sealOrFail, { isScratch: !hasSlowDisk })
  }

  get isAlive() {
    return this.#process.isAlive
  }

  async start() {
    this.failingCommits = 0
    this.diesAtCommit = false
    this.#process = { isAlive: true }
    const store = this.#storeOf(this.#process)
    const ledger = new Ledger(store, this.clock, this.policy, false, this.rig.secrets)
    this.parts = assemble({ ...this.rig.foundation, ledger, log: () => {} }, 'urn:interlock:simulation')
    this.monitor = new Monitor(this.parts)
    this.door = doorTo(this.monitor)
    this.calls = this.door.calls
    await ledger.activate(this.policy)
    await recoverRunningCalls(this.parts)
    keepDeadlines(ledger, this.parts.holds)
    this.sabotage?.(this.parts, this.door)
  }

  /** Loses all that is in memory or not committed. */
  async crash() {
    this.#process.isAlive = false
    this.clock.timers.clear()
    const spoilBatch = () => {
      this.store.documents('crash').put('crash', true)
      throw new Error('The power has gone.')
    }
    await this.store.transact(spoilBatch).catch(() => {})
    await this.synced()
  }

  async synced() {
    while (syncing) await syncing
  }

  /** A process that has died hears nothing more from the store, and writes nothing. */
  #storeOf(process) {
    const { store } = this
    const transact = (work) =>
      process.isAlive ? store.transact(work).finally(() => process.isAlive || never()) : never()
    const replaced = {
      transact,
      // The store's own timer for these runs on real time, which no seed replays.
      eventually: (work) => void transact(work).catch(() => {}),
      onDiscard: (listener) => store.onDiscard(() => process.isAlive && listener()),
    }
    return new Proxy(replaced, {
      get(_, name) {
        if (typeof store[name] !== 'function') return store[name]
        replaced[name] ??= store[name].bind(store)
        return replaced[name]
      },
    })
  }
}
