import type { DataFolder } from '../deployment/data-folder.js'
import { endorsedPlaces, type Read } from '../monitor/door.js'
import type { Policy } from '../policy/program/compile.js'
import { openToRead } from '../records/open-store.js'
import { compileRecorded } from '../verify/replay/policies.js'

interface InForce {
  store: Read['store']
  policy: Policy
  endorsements: Pick<Read['endorsements'], 'placesOf'>
}

/** Reads a running server's SQLite store, and what it has in force, from another process. */
export async function readBesideServer<Result>(
  data: DataFolder,
  work: (inForce: InForce) => Promise<Result>,
): Promise<Result> {
  const store = openToRead(data)
  try {
    const [activated] = store.receipts({ kind: 'policy', newestFirst: true, limit: 1 })
    const { seq, policy: version } = JSON.parse(activated?.text ?? '')
    const policy = compileRecorded(JSON.parse(store.evidence(seq) ?? ''), version, seq)
    return await work({ store, policy, endorsements: { placesOf: endorsedPlaces(store, Date.now()) } })
  } finally {
    await store.close()
  }
}
