import { type Archive, type CallQuery, eventsOneByOne } from '../../history/archive.js'
import type { Influence, StoredCall, StoredEvent } from '../../history/events.js'
import { mayHaveRun } from '../../history/events.js'
import { History, type ViewPlans } from '../../history/history.js'
import type { Read } from '../../monitor/door.js'
import type { Receipt } from '../../receipts/receipt.js'

/** An archive as it stood before one event. It already holds whatever is added to it. */
class ArchiveBefore implements Archive {
  seq = 0

  constructor(private readonly whole: Read['store']) {}

  event(seq: number): StoredEvent | undefined {
    const event = this.whole.event(seq)
    return event && this.#cut([event])[0]
  }

  events(seqs: readonly number[]): StoredEvent[] {
    return eventsOneByOne(this, seqs)
  }

  eventsOf(request: string, afterSeq?: number, limit?: number): StoredEvent[] {
    return this.#cut(this.whole.eventsOf(request, afterSeq, limit))
  }

  calls(query: CallQuery): StoredCall[] {
    return this.#cut(this.whole.calls(query))
  }

  evidence(seq: number): string | undefined {
    return this.whole.evidence(seq)
  }

  influence(tenant: string, node: string): Influence | undefined {
    const { untrusted = this.seq, marks = {} } = this.whole.influence(tenant, node) ?? {}
    const earlier = Object.entries(marks).filter(([, seq]) => seq < this.seq)
    if (untrusted >= this.seq && earlier.length === 0) return undefined
    return { untrusted: untrusted < this.seq ? untrusted : undefined, marks: Object.fromEntries(earlier) }
  }

  writers(tenant: string, key: string, afterSeq: number, untilSeq: number) {
    return this.whole.writers(tenant, key, afterSeq, Math.min(untilSeq, this.seq - 1))
  }

  addEvent(): void {}
  addRefusedCall(): void {}
  addOutcome(): void {}
  setInfluence(): void {}

  #cut<Event extends StoredEvent>(events: Event[]): Event[] {
    return events
      .filter(({ record }) => record.seq < this.seq)
      .map((event) => ((event.outcome?.seq ?? 0) < this.seq ? event : { ...event, outcome: undefined }))
  }
}

/** History as each call met it, for a reader who goes through the receipts in order. Its caches bound its memory. */
export class Past {
  readonly #archive: ArchiveBefore
  readonly #history: History

  constructor(
    private readonly whole: Read['store'],
    plans: ViewPlans,
  ) {
    this.#archive = new ArchiveBefore(whole)
    this.#history = new History(this.#archive, plans)
  }

  before({ seq }: Receipt): History {
    this.#archive.seq = seq
    return this.#history
  }

  pass(receipt: Receipt): void {
    const history = this.before(receipt)
    if (receipt.kind === 'outcome') {
      const stored = this.whole.event(receipt.call)
      const resultText = () => this.whole.evidence(receipt.seq)
      if (stored?.record.kind === 'call')
        history.replayOutcome(stored.record, receipt, resultText, () => stored)
    } else if (receipt.kind === 'message' || (receipt.kind === 'decision' && mayHaveRun(receipt))) {
      const record = this.whole.event(receipt.seq)?.record
      if (record?.kind === 'message') history.addMessage(record)
      else if (record) history.addCall(history.restore({ record }))
    }
  }
}
