import type { CallRecord } from '../../history/events.js'
import type { Parts } from '../parts.js'
import { recordOutcome } from './outcomes.js'
import { awaitReport, runningCallOf } from './reports.js'

/**
 * Takes up the calls that were running when a lone server last stopped. A call to an upstream may or may not have
 * run. A local call can still be reported.
 */
export async function recoverRunningCalls(parts: Parts): Promise<void> {
  const { store, ledger, runningCalls } = parts
  const local: CallRecord[] = []
  const reason = 'Interlock stopped while the call was under way.'
  await store.transact(() => {
    for (const record of store.runningCalls()) {
      if (record.local) local.push(record)
      else recordOutcome(parts, ledger.history.restore({ record }), { status: 'unknown', reason })
    }
  })
  const recovered = local.map((record) => Object.assign(runningCallOf(parts, record), { isRecovered: true }))
  await Promise.all(recovered.map((running) => awaitReport(parts, runningCalls.add(running))))
}
