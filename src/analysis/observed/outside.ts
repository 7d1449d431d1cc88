import type { DataFolder } from '../../deployment/data-folder.js'
import { readBesideServer } from '../../runtime/beside-server.js'
import { type Filter, type ObservedSummary, summariseObserved } from './observed.js'

/** The summary of a running server's SQLite store, worked out in this process. */
export function summariseFromFile(
  data: DataFolder,
  observing: boolean,
  filter: Filter,
  onProgress: (part: number) => void,
): Promise<ObservedSummary> {
  return readBesideServer(data, ({ policy, ...read }) =>
    summariseObserved({ ...read, ledger: { policy, observing } }, filter, onProgress),
  )
}
