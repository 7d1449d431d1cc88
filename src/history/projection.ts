import type { Archive } from './archive.js'
import { Call } from './call.js'
import { COST, type Effort } from './effort.js'
import type { OutcomeRecord, StoredEvent } from './events.js'
import type { EvidenceReader } from './evidence.js'
import { Message } from './message.js'

const PAGE_EVENTS = 128

/** What every part of one `History` reads from. */
export interface Shelf {
  archive: Archive
  evidence: EvidenceReader
  effort: Effort
}

/** Something that is worked out from events, taken in the order in which they came. */
export abstract class Projection {
  readonly running = new Map<number, Call>()
  /** The last event that it took in. */
  mark = 0
  eventCount = 0

  /** In events, which take about 2 KB each. */
  get weight(): number {
    return this.eventCount
  }

  addCall(call: Call): void {
    this.mark = call.id
    this.eventCount++
    this.running.set(call.id, call)
  }

  /** For one of its running calls, whose `outcome` has just been set. */
  addOutcome(call: Call): void {
    this.running.delete(call.id)
    this.mark = call.outcome?.seq ?? this.mark
  }

  addMessage(message: Message): void {
    this.mark = message.id
    this.eventCount++
  }

  /** Its own object for a call, with the outcome set. One that was loaded while the call ran has a copy. */
  settle(seq: number, outcome: OutcomeRecord): Call | undefined {
    const call = this.running.get(seq)
    return call && Object.assign(call, { outcome })
  }

  /** Takes in stored events, with the outcomes that came no later than `untilSeq`. */
  load(events: Iterable<StoredEvent>, evidence: EvidenceReader, untilSeq = Infinity): this {
    const waiting: { seq: number; outcome: OutcomeRecord }[] = []
    const settleUpTo = (lastSeq: number) => {
      waiting.sort((first, second) => second.outcome.seq - first.outcome.seq)
      for (let next = waiting.at(-1); next && next.outcome.seq <= lastSeq; next = waiting.at(-1)) {
        waiting.pop()
        this.addOutcome(this.settle(next.seq, next.outcome) as Call)
      }
    }
    for (const { record, outcome } of events) {
      if (record.seq > untilSeq) break
      if (!this.running.has(record.seq)) {
        settleUpTo(record.seq)
        if (record.kind === 'message') this.addMessage(new Message(record, evidence))
        else this.addCall(new Call(record, evidence))
      }
      if (outcome) waiting.push({ seq: record.seq, outcome })
    }
    settleUpTo(untilSeq)
    return this
  }

  /** Takes in what the request has had since `mark`, a page at a time. */
  catchUp(request: string, { archive, evidence, effort }: Shelf, untilSeq = Infinity): void {
    while (this.mark < untilSeq) {
      effort.pause()
      const page = archive.eventsOf(request, this.mark, PAGE_EVENTS)
      const endSeq = Math.min(page[PAGE_EVENTS - 1]?.record.seq ?? Infinity, untilSeq)
      this.load([...archive.events([...this.running.keys()]), ...page], evidence, endSeq)
      effort.spend(page.length * COST.event)
      if (endSeq === untilSeq) return
    }
  }
}
