import type { DataFolder } from '../deployment/data-folder.js'
import type { LogReader } from '../store/log-reader.js'
import { SqliteReader } from '../store/sqlite/sqlite-reader.js'
import { postgresAddressOf, sharedStoreConfigOf } from './open-store.js'

async function openReader(data: DataFolder): Promise<LogReader> {
  const config = sharedStoreConfigOf(data)
  if (config === undefined) return new SqliteReader(data.storeFile)
  const { Deployment } = await import('../deployment/deployment.js')
  const { PostgresReader } = await import('../store/postgres/postgres-reader.js')
  return PostgresReader.open(postgresAddressOf(new Deployment(config, data.path)))
}

/** Reads a deployment's log directly, whether or not its server runs. */
export async function withReader<Result>(
  data: DataFolder,
  work: (reader: LogReader) => Promise<Result>,
): Promise<Result> {
  const reader = await openReader(data)
  try {
    return await work(reader)
  } finally {
    await reader.close()
  }
}
