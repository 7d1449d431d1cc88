import { existsSync } from 'node:fs'
import { formatDuration } from '../../../base/duration.js'
import type { DataFolder } from '../../../deployment/data-folder.js'
import { CLOCK_TOLERANCE_MS } from '../../../monitor/door.js'
import { withReader } from '../../../records/reader.js'
import { type Finding, warning } from './finding.js'

const MINUTE_MS = 60_000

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
