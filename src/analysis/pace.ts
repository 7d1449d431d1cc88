import { setTimeout as sleep } from 'node:timers/promises'
import type { StoredEvent } from '../history/events.js'
import type { Read } from '../monitor/door.js'

const STRETCH_MS = 1.5
/** A call takes several turns of the event loop, and would wait for a stretch in each if the pause were one turn. */
const PAUSE_MS = 1
const PAGE_EVENTS = 64

let pauseAtMs = 0

/** Long work in the server awaits this between its steps, so that calls are served meanwhile. */
export async function pace(): Promise<void> {
  if (performance.now() < pauseAtMs) return
  await sleep(PAUSE_MS)
  pauseAtMs = performance.now() + STRETCH_MS
}

/** Visits a request's events before a receipt, oldest first, a page at a time. */
export async function forEachEvent(
  { store }: Pick<Read, 'store'>,
  request: string,
  beforeSeq: number,
  visit: (event: StoredEvent) => void,
): Promise<void> {
  for (let afterSeq: number | undefined = 0; afterSeq !== undefined && afterSeq < beforeSeq; ) {
    await pace()
    const page: StoredEvent[] = store.eventsOf(request, afterSeq, PAGE_EVENTS)
    for (const event of page) if (event.record.seq < beforeSeq) visit(event)
    afterSeq = page[PAGE_EVENTS - 1]?.record.seq
  }
}
