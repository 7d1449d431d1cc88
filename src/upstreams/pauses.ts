// Work on a large result shares the thread with every other call.
import { performance } from 'node:perf_hooks'
import { setTimeout as sleep } from 'node:timers/promises'

/** Long enough for a small call to take every step of the path. */
const PAUSE_MS = 3
const MAX_PAUSES = 8
/** Less work than this in a pause is no call's. */
const IDLE_WORK_MS = 0.3

export const letOthersPass = (ms = PAUSE_MS) => sleep(ms)

/** Around a step that cannot be cut up, such as parsing, so that no other call waits for two of them. */
export async function waitForLull(): Promise<void> {
  for (let pauses = 0; pauses < MAX_PAUSES; pauses++) {
    const before = performance.eventLoopUtilization()
    await letOthersPass()
    if (performance.eventLoopUtilization(before).active < IDLE_WORK_MS) return
  }
}
