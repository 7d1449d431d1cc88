import { labelsOf } from '../contracts/marks.js'
import type {
  CallRecord,
  Influence,
  MessageRecord,
  OutcomeRecord,
  StoredCall,
  StoredEvent,
} from './events.js'
import type { Feed } from './feed.js'
import { marksOf } from './influence.js'

/** What wide rules select calls by. A tenant has few shapes, however many calls it has. */
export interface Shape {
  tool: string
  /** With `effect` among them, where that is so. */
  does: readonly string[]
  labels: readonly string[]
}

export function shapeOf({ record, outcome }: StoredCall): Shape {
  const does = record.effect ? [...record.does, 'effect'] : record.does
  return { tool: record.tool, does, labels: labelsOf(marksOf(record, outcome)) }
}

export interface CallQuery {
  tenant: string
  principal?: string
  sinceTime: number
  wants(shape: Shape): boolean
  /** Keeps only the newest. */
  limit?: number
}

export interface Writer {
  request: string
  context: string
  /** Its last write in the range. */
  seq: number
}

/** What history has worked out from its events and evidence, and would work out again if it were lost. */
export interface Notes {
  get(id: string): unknown
  /** A value is never changed after it is put. */
  put(id: string, value: unknown): void
  remove(id: string): void
}

/** `events`, for an archive that finds one as quickly as many. */
export function eventsOneByOne(archive: Pick<Archive, 'event'>, seqs: readonly number[]): StoredEvent[] {
  return seqs.toSorted((first, second) => first - second).flatMap((seq) => archive.event(seq) ?? [])
}

/** Where history is kept. Lists come oldest first. What is added can be read at once. */
export interface Archive {
  /** Set when other nodes add to it too. */
  readonly fleet?: Feed
  /** Set when it outlasts a restart. */
  readonly notes?: Notes
  event(seq: number): StoredEvent | undefined
  events(seqs: readonly number[]): StoredEvent[]
  /** The first that came after `afterSeq`. */
  eventsOf(request: string, afterSeq?: number, limit?: number): StoredEvent[]
  calls(query: CallQuery): StoredCall[]
  /** JSON text; undefined when there is none, or it was erased. */
  evidence(seq: number): string | undefined
  influence(tenant: string, node: string): Influence | undefined
  /** The contexts that wrote at, above or beneath the key, after one event and no later than another. */
  writers(tenant: string, key: string, afterSeq: number, untilSeq: number): Writer[]

  addEvent(record: CallRecord | MessageRecord): void
  /** A denied or held call can be found by `event`, and by nothing else. */
  addRefusedCall(record: CallRecord): void
  addOutcome(call: CallRecord, outcome: OutcomeRecord): void
  setInfluence(tenant: string, node: string, influence: Influence): void
}
