import { keysOverlap } from '../contracts/resources.js'
import { type Archive, type CallQuery, eventsOneByOne, shapeOf, type Writer } from './archive.js'
import type {
  CallRecord,
  Influence,
  MessageRecord,
  OutcomeRecord,
  StoredCall,
  StoredEvent,
} from './events.js'

/** An archive that lasts as long as the process, for judging recorded runs. */
export class MemoryArchive implements Archive {
  readonly #events = new Map<number, StoredEvent>()
  readonly #byRequest = new Map<string, StoredEvent[]>()
  readonly #calls: StoredCall[] = []
  readonly #evidence = new Map<number, string>()
  readonly #influence = new Map<string, Influence>()

  event(seq: number): StoredEvent | undefined {
    return this.#events.get(seq)
  }

  events(seqs: readonly number[]): StoredEvent[] {
    return eventsOneByOne(this, seqs)
  }

  eventsOf(request: string, afterSeq = 0, limit = Infinity): StoredEvent[] {
    const all = this.#byRequest.get(request) ?? []
    const start = all.findLastIndex(({ record }) => record.seq <= afterSeq) + 1
    return all.slice(start, start + limit)
  }

  calls({ tenant, principal, sinceTime, wants, limit = Infinity }: CallQuery): StoredCall[] {
    const inScope = ({ record }: StoredCall) =>
      record.tenant === tenant &&
      (principal ?? record.principal) === record.principal &&
      record.time >= sinceTime
    return this.#calls.filter((call) => inScope(call) && wants(shapeOf(call))).slice(-limit)
  }

  evidence(seq: number): string | undefined {
    return this.#evidence.get(seq)
  }

  influence(tenant: string, node: string): Influence | undefined {
    return this.#influence.get(`${tenant}\n${node}`)
  }

  writers(tenant: string, key: string, afterSeq: number, untilSeq: number): Writer[] {
    const writers = new Map<string, Writer>()
    for (const { record } of this.#calls) {
      const { request, context, seq } = record
      if (record.tenant !== tenant || seq <= afterSeq || seq > untilSeq) continue
      if (record.writes.some((written) => keysOverlap(written, key)))
        writers.set(context, { request, context, seq })
    }
    return [...writers.values()].sort((first, second) => first.seq - second.seq)
  }

  addEvent(record: CallRecord | MessageRecord): void {
    const event = { record } as StoredEvent
    this.#events.set(record.seq, event)
    const ofRequest = this.#byRequest.get(record.request) ?? []
    ofRequest.push(event)
    this.#byRequest.set(record.request, ofRequest)
    if (record.kind === 'call') this.#calls.push(event as StoredCall)
  }

  addRefusedCall(record: CallRecord): void {
    this.#events.set(record.seq, { record })
  }

  addOutcome(call: CallRecord, outcome: OutcomeRecord): void {
    const stored = this.#events.get(call.seq) as StoredCall
    stored.outcome = outcome
  }

  addEvidence(seq: number, text: string): void {
    this.#evidence.set(seq, text)
  }

  setInfluence(tenant: string, node: string, influence: Influence): void {
    this.#influence.set(`${tenant}\n${node}`, influence)
  }
}
