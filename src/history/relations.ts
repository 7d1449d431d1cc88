import type { BaseRelation, Clock, ComputedRelation, Value } from '../datalog/syntax.js'
import type { Call } from './call.js'
import type { Message } from './message.js'

/** What the relations that are answered on demand need to know. */
export interface Moment extends Clock {
  running: ReadonlyMap<number, Call>
  flows(from: Call, to: Call): boolean
}

export const recordOf = (event: Value) => (event as Call | Message).record

/** Relations `name(Call, Text)`, each with the texts that it holds for a call. */
export const CALL_ATTRIBUTES: Record<string, (call: Call) => readonly string[]> = {
  tool: (call) => [call.tool],
  does: (call) => (call.effect ? [...call.does, 'effect'] : call.does),
  agent: (call) => [call.agent],
  task: (call) => [call.task],
  request: (call) => [call.request],
  principal: (call) => [call.principal],
  target: (call) => [...new Set(call.target)],
  reads: (call) => call.reads,
  writes: (call) => call.writes,
  label: (call) => call.labels,
}

export const BASE_RELATIONS: BaseRelation[] = [
  { name: 'call', columns: ['call'] },
  /** The call's outcome is recorded; the second column is its tool. */
  { name: 'answered', columns: ['call', 'string'] },
  { name: 'message', columns: ['message'] },
  ...Object.keys(CALL_ATTRIBUTES).map((name) => ({ name, columns: ['call', 'string'] })),
]

export const COMPUTED_RELATIONS: ComputedRelation<Moment>[] = [
  {
    name: 'running',
    columns: ['call'],
    inputs: [],
    volatile: true,
    rows: ([call], { running }) => {
      if (call === undefined) return Array.from(running.values(), (each) => [each])
      return running.has(recordOf(call).seq) ? [[call]] : []
    },
  },
  {
    name: 'before',
    columns: ['any', 'any'],
    inputs: [0, 1],
    volatile: false,
    rows: (pair) =>
      recordOf(pair[0] as Value).seq < recordOf(pair[1] as Value).seq ? [pair as Value[]] : [],
  },
  {
    name: 'flows',
    columns: ['call', 'call'],
    inputs: [0, 1],
    volatile: true,
    rows: (pair, moment) => (moment.flows(pair[0] as Call, pair[1] as Call) ? [pair as Value[]] : []),
  },
]
