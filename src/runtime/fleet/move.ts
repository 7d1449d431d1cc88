import { existsSync, renameSync } from 'node:fs'
import { InterlockError } from '../../base/errors.js'
import type { Deployment } from '../../deployment/deployment.js'
import { lockOrFindServer } from '../../deployment/folder-lock.js'
import { noteSharedStore, postgresAddressOf } from '../../records/open-store.js'
import { copyFromSqlite, type Moved } from '../../store/postgres/from-sqlite.js'
import { Connection } from '../../store/sqlite/connection.js'

/** Moves the data folder's store to the PostgreSQL database that the configuration names. The file is put aside. */
export async function moveToPostgres(deployment: Deployment): Promise<Moved & { kept: string }> {
  const { data } = deployment
  const url = postgresAddressOf(deployment)
  if (!existsSync(data.storeFile))
    throw new InterlockError('invalid', `There is no store at ${data.storeFile}.`)
  const lock = await lockOrFindServer(data)
  if ('server' in lock)
    throw new InterlockError('refused', `Stop the server first (process ${lock.server.pid}).`)
  try {
    // This brings its format up to date, and takes in the journal of a crash.
    new Connection(data.storeFile).database.close()
    const moved = await copyFromSqlite(data.storeFile, url)
    const kept = `${data.storeFile}.moved`
    noteSharedStore(deployment)
    renameSync(data.storeFile, kept)
    return { ...moved, kept }
  } finally {
    lock.unlock()
  }
}
