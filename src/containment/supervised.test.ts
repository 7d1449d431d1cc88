import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { expect, test } from 'vitest'
import { Supervised } from './supervised.js'

// The runner fails on an uncaught exception, which would end a server.
test.skipIf(process.platform === 'win32')(
  'a sandbox may die while a command is being written to',
  async () => {
    for (let round = 0; round < 10; round++) {
      const child = spawn('sleep', ['60'], { stdio: 'pipe' })
      const supervised = new Supervised(child)
      const stream = supervised.open().resume()
      const closed = new Promise((done) => stream.once('close', done))
      await once(child, 'spawn')
      child.kill('SIGKILL')
      stream.write('input')
      // Its death and the write are then seen in one turn.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10)
      await Promise.all([supervised.ended, closed])
      await expect.poll(() => supervised.reason, { interval: 1 }).toBe('its first process ended')
    }
  },
)
