import type { LogReader } from '../../store/log-reader.js'
import { SqliteReader } from '../../store/sqlite/sqlite-reader.js'
import type { DataFolder } from '../data-folder.js'

/** Reads a deployment's log directly, whether or not its server runs. */
export async function withReader<Result>(
  data: DataFolder,
  work: (reader: LogReader) => Promise<Result>,
): Promise<Result> {
  const reader = new SqliteReader(data.storeFile)
  try {
    return await work(reader)
  } finally {
    await reader.close()
  }
}
