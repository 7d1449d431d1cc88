import { messageOf } from '../../base/errors.js'
import type { Parts } from '../../monitor/parts.js'
import { Shelf } from './shelf.js'

const POLL_MS = 1000
const RETRY_MS = 30_000

/** Takes up each bundle that is published through another node. Returns the way to stop. */
export function followBundles(parts: Parts, reload: () => Promise<unknown>): () => void {
  const { store, ledger, log, deployment } = parts
  if (!deployment.settings.publishers) return () => {}
  const shelf = new Shelf(store)
  let failed = { version: 0, at: 0 }
  let isStopped = false

  const poll = async () => {
    let version = 0
    try {
      const newest = shelf.newest()
      version = newest?.version ?? 0
      const isDue = version !== failed.version || ledger.now() - failed.at >= RETRY_MS
      if (newest && newest.policy !== ledger.policy.version && isDue) await reload()
    } catch (error) {
      if (version > 0)
        log(`Bundle ${version} cannot be used here, so the old policy stays in force. ${messageOf(error)}`)
      failed = { version, at: ledger.now() }
    }
    if (!isStopped) cancel = ledger.clock.after(POLL_MS, poll)
  }
  let cancel = ledger.clock.after(POLL_MS, poll)
  return () => {
    isStopped = true
    cancel()
  }
}
