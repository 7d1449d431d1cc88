import { setTimeout as sleep } from 'node:timers/promises'
import Sqlite from 'better-sqlite3'
import { InterlockError } from '../base/errors.js'
import type { DataFolder, ServerAddress } from './data-folder.js'

const PATIENCE_MS = 60_000
const POLL_MS = 25

/** It is an SQLite lock because the system releases that even after `kill -9`. */
function tryLock(folder: DataFolder): (() => void) | undefined {
  const lock = new Sqlite(folder.lockFile, { timeout: 0 })
  try {
    lock.pragma('journal_mode = MEMORY')
    // This weaker lock shows that no server lives, and readers do not see it. A dead server's address is removed
    // under it, since readers trust whatever address stands beside the full lock.
    lock.exec('BEGIN IMMEDIATE')
    folder.announce(undefined)
    lock.exec('ROLLBACK; BEGIN EXCLUSIVE')
    return () => lock.close()
  } catch (error) {
    lock.close()
    if (error instanceof Sqlite.SqliteError && error.code === 'SQLITE_BUSY') return undefined
    throw error
  }
}

/** Takes the data folder for this process, or finds the server that has it. It waits out a command or a start. */
export async function lockOrFindServer(
  folder: DataFolder,
): Promise<{ unlock: () => void } | { server: ServerAddress }> {
  folder.create()
  for (let waitedMs = 0; waitedMs < PATIENCE_MS; waitedMs += POLL_MS) {
    const unlock = tryLock(folder)
    if (unlock) return { unlock }
    const server = folder.address()
    if (server) return { server }
    await sleep(POLL_MS)
  }
  throw new InterlockError(
    'unavailable',
    `Another Interlock has had ${folder.path} for a minute, and is not serving.`,
  )
}
