import { Database } from '../database.js'
import { parseProgram } from '../parse.js'
import { compileProgram } from '../program.js'
import type { BaseRelation, Clock, ComputedRelation, Expression, Row, Span, Value } from '../syntax.js'

export interface Event {
  id: string
  at: number
  args?: object
}

export const counters = { evaluations: 0, timeOf: 0 }

export function clockAt(now: number): Clock {
  return {
    now,
    timeOf(value) {
      counters.timeOf++
      return (value as Event).at
    },
  }
}

/** JavaScript stands in for the host's language. A marker comment sets `type:NAME`, `volatile` or `mistake`. */
export function javascript(text: string, span: Span): Expression {
  const inputs = [...new Set(text.match(/\b[A-Z]\d?\b/g))]
  let compiled: (...values: Value[]) => unknown
  return {
    text,
    inputs,
    check: (types) => ({
      type: /type:(\w+)/.exec(text)?.[1] ?? 'any',
      volatile: text.includes('volatile'),
      mistakes: text.includes('mistake') ? [{ message: `Checked with ${types.join(', ')}.`, span }] : [],
    }),
    evaluate(values) {
      counters.evaluations++
      compiled ??= new Function(...inputs, `return (${text})`) as typeof compiled
      return compiled(...values)
    },
  }
}

const BASE: BaseRelation[] = [
  { name: 'call', columns: ['event'] },
  { name: 'tool', columns: ['event', 'string'] },
  { name: 'amount', columns: ['event', 'number'] },
  { name: 'value', columns: ['event', 'any'] },
  { name: 'node', columns: ['number'] },
  { name: 'edge', columns: ['number', 'number'] },
  { name: 'triple', columns: ['number', 'number', 'number'] },
]

export const COMPUTED: ComputedRelation<Clock>[] = [
  // It repeats a row and ignores its second column, as a host may.
  {
    name: 'near',
    columns: ['number', 'number'],
    inputs: [0],
    volatile: false,
    rows: ([from]) => [1, -1, 1].map((offset) => [from as number, (from as number) + offset]),
  },
  { name: 'now', columns: ['number'], inputs: [], volatile: true, rows: (_, host) => [[host.now]] },
]

export function compile(text: string, goalType = 'number', goals = ['goal']) {
  const { clauses, mistakes } = parseProgram('rules.dl', text, javascript)
  const compiled = compileProgram({ clauses, base: BASE, computed: COMPUTED, goals, goalType })
  return { clauses, program: compiled.program, mistakes: mistakes.length > 0 ? mistakes : compiled.mistakes }
}

export function open(text: string, goalType?: string): Database<Clock> {
  const { program, mistakes } = compile(text, goalType)
  if (mistakes.length > 0) throw new Error(mistakes.map(({ message }) => message).join('\n'))
  return new Database(program)
}

/** Every row that is offered, in order. */
export function offered(database: Database<Clock>, first: Value, now = 0, goal = 'goal'): Row[] {
  const rows: Row[] = []
  database.find(goal, first, clockAt(now), (row) => rows.push(row) < 0)
  return rows
}

export function distinctLines(rows: Iterable<Row>): string[] {
  return [...new Set([...rows].map((row) => row.join()))].sort()
}
