import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { InterlockError } from '../base/errors.js'
import { DataFolder } from '../deployment/data-folder.js'
import { SqliteReader } from '../store/sqlite/sqlite-reader.js'
import { sharedStoreConfigOf } from './open-store.js'
import { refuseWithin } from './own-folder.js'
import { RECORDING_FILE, readRecording, writeRecording } from './recording.js'

/** Makes a data folder that a server can start on, from one that a server may be using. */
export async function backUp(data: DataFolder, path: string): Promise<{ receipts: number }> {
  if (sharedStoreConfigOf(data) !== undefined)
    throw new InterlockError(
      'invalid',
      `The store is in PostgreSQL. Copy ${data.path}, and then back the database up with pg_dump.`,
    )
  refuseWithin(data, path)
  if (existsSync(path) && readdirSync(path).length > 0)
    throw new InterlockError('invalid', `${path} is not empty. A backup goes into a new folder.`)
  const backup = new DataFolder(path)
  // The checkpoints must not be ahead of the store, and the keys must not be behind it.
  const recording = readRecording(data)
  const source = new SqliteReader(data.storeFile)
  try {
    backup.create()
    source.copyTo(backup.storeFile)
  } finally {
    await source.close()
  }
  writeRecording(backup, recording)
  const isLeftOut = (name: string) =>
    [basename(data.storeFile), basename(data.snapshotsFolder), RECORDING_FILE, 'server.'].some((start) =>
      name.startsWith(start),
    )
  copyFiles(data.path, path, isLeftOut)

  const copy = new SqliteReader(backup.storeFile)
  const positions = await copy.positions().finally(() => copy.close())
  return { receipts: positions.reduce((sum, { head }) => sum + head.size, 0) }
}

function copyFiles(from: string, to: string, isLeftOut?: (name: string) => boolean): void {
  mkdirSync(to, { recursive: true, mode: 0o700 })
  for (const name of readdirSync(from)) {
    if (isLeftOut?.(name) || name.endsWith('.tmp')) continue
    // Links are followed: a key may be kept elsewhere, and the backup needs it.
    const source = join(from, name)
    const found = statSync(source)
    if (found.isDirectory()) copyFiles(source, join(to, name))
    else if (found.isFile()) writeFileSync(join(to, name), readFileSync(source), { mode: 0o600, flush: true })
  }
}
