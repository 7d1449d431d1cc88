// Runs the keeper's work for the server. It is a process of its own because it changes its working folder (see
// `enter`), and because a scan of many files would otherwise stop every other call.
import { parse } from 'node:path'
import { codeOf, type ErrorCode, InterlockError, messageOf } from '../base/errors.js'
import { Keeper } from './keeper.js'
import type { Work } from './scan.js'

const SLICE_MS = 50

export type Job = 'keep' | 'end' | 'settle' | 'list' | 'find' | 'undo' | 'forget'
export type Reply = { id: number; result?: unknown; error?: { code: ErrorCode; message: string } }

const [folder = '', limits = ''] = process.argv.slice(2)
process.on('uncaughtException', (error) => {
  console.error(`The snapshots in ${folder} failed: ${messageOf(error)}`)
  process.exit(1)
})
const keeper = new Keeper(folder, JSON.parse(limits))

function advance(id: number, work: Work<unknown>): void {
  let reply: Reply | undefined
  try {
    for (const until = performance.now() + SLICE_MS; !reply && performance.now() < until; ) {
      const { done, value } = work.next()
      if (done) reply = { id, result: value }
    }
    // Nothing is answered before it is durable.
    keeper.commit()
  } catch (error) {
    // SQLite may have rolled back, so what is in memory can no longer be trusted.
    if (codeOf(error).startsWith('SQLITE')) throw error
    const code = error instanceof InterlockError ? error.code : 'unavailable'
    reply = { id, error: { code, message: messageOf(error) } }
  }
  // A working folder could not be removed on Windows, nor unmounted anywhere.
  process.chdir(parse(folder).root)
  if (!reply) return void setImmediate(advance, id, work)
  if (process.connected) process.send?.(reply)
}

function* workOf(job: Job, input: never): Work<unknown> {
  const work = keeper[job](input)
  return work && (yield* work)
}

process.on('message', ({ id, job, input }: { id: number; job: Job; input: never }) => {
  advance(id, workOf(job, input))
})
process.on('disconnect', () => {
  keeper.close()
  process.exit(0)
})
// Ctrl-C reaches the whole group, and the server ends this process once it has no more need of it.
process.on('SIGINT', () => {})
