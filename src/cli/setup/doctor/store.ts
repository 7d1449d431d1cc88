import { existsSync, statfsSync } from 'node:fs'
import { formatDuration } from '../../../base/duration.js'
import type { DataFolder } from '../../../deployment/data-folder.js'
import { CLOCK_TOLERANCE_MS } from '../../../monitor/door.js'
import { withReader } from '../../../records/reader.js'
import { cannotWriteStore } from '../health.js'
import { type Finding, failure, warning } from './finding.js'

const MINUTE_MS = 60_000
const LEAST_FREE_BYTES = 1024 * 1024

/** A nearly full disk still takes the server's small probe, and not a call. */
export async function checkRoom(data: DataFolder): Promise<Finding[]> {
  if (!existsSync(data.path)) return []
  const { bavail, bsize } = statfsSync(data.path)
  if (bavail * bsize < LEAST_FREE_BYTES) {
    const says = `The disk of ${data.path} is full, so calls are denied.`
    return [failure('Store', says, 'Free some space. Interlock then goes on by itself.')]
  }
  const url = data.address()?.url
  return url && (await cannotWriteStore(url))
    ? [failure('Store', 'The server cannot write it, so every call is denied.', "The server's log says why.")]
    : []
}

export async function checkClock(data: DataFolder): Promise<Finding[]> {
  if (!existsSync(data.keyFolder('decider'))) return []
  const [last] = await withReader(data, async (reader) => reader.receipts({ newestFirst: true, limit: 1 }))
  const time: number = last ? JSON.parse(last.text).time : 0
  const aheadMs = time - Date.now()
  if (aheadMs <= CLOCK_TOLERANCE_MS) return []
  const ahead = formatDuration(Math.round(aheadMs / MINUTE_MS) * MINUTE_MS)
  return [
    warning(
      'Clock',
      `The last receipt is dated ${new Date(time).toISOString()}, which is ${ahead} ahead of this machine's clock.`,
      'If the clock is wrong, set it. If it was wrong before, everything still expires on time, but new receipts are dated as far ahead.',
    ),
  ]
}
