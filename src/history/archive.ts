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

/** Where history is kept. Lists come oldest first. What is added can be read at once. */
export interface Archive {
  /** Set when other nodes add to it too. */
  readonly sharing?: Feed
  event(seq: number): StoredEvent | undefined
  eventsOf(request: string): Iterable<StoredEvent>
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
