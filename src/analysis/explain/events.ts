import type { CallRecord, MessageRecord } from '../../history/events.js'
import type { Read } from '../../monitor/door.js'
import type { Receipt, ReceiptBody } from '../../receipts/receipt.js'
import { targetsOf } from '../search/rows.js'

/** How many of a request's messages an explanation looks back on. */
const RECENT_EVENTS = 200

export type EventRecord = CallRecord | MessageRecord

export interface EventSummary {
  seq: number
  time: number
  kind: 'call' | 'message'
  tool?: string
  /** Who made the call or sent the message. For input from outside, such as a trigger, who received it. */
  agent: string
  request: string
  /** The agents that delegated to that agent, the first one first. */
  delegatedBy: string[]
  /** Of a message: an agent, a tool, `principal` or `trigger`; and the agent that received it. */
  from?: string
  to?: string
  targets?: string[]
}

export function summaryOf({ tasks }: Read, record: EventRecord): EventSummary {
  const { seq, time, kind, agent, request } = record
  const sender = kind === 'message' ? record.sender : undefined
  const delegatedBy = tasks.get(sender?.task ?? record.task).scope.chain.map((link) => link.agent)
  const common = { seq, time, kind, agent, request, delegatedBy }
  if (kind === 'call') return { ...common, tool: record.tool, targets: targetsOf(record) }
  return { ...common, agent: sender ? record.from : agent, from: record.from, to: agent }
}

export function receiptAt({ store }: Read, seq: number): Receipt | undefined {
  const [stored] = store.receipts({ afterSeq: seq - 1, beforeSeq: seq + 1, limit: 1 })
  return stored && (JSON.parse(stored.text) as Receipt)
}

/** The request's last receipts of one kind before the event, newest first. */
export function recentReceipts(
  { store }: Read,
  kind: ReceiptBody['kind'],
  { request, seq }: EventRecord,
): Receipt[] {
  return store
    .receipts({ kind, request, beforeSeq: seq, newestFirst: true, limit: RECENT_EVENTS })
    .map(({ text }) => JSON.parse(text) as Receipt)
}
